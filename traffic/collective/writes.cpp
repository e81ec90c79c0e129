#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

constexpr Option kWritesPerBlock{"chunks", Option::Type::integer, "1",
                                 "the writes into which each block is cut"};
constexpr Option kSetup{"setup", Option::Type::integer, "0",
                        "the work, in units of tc, of turning to the next destination"};
constexpr std::int64_t kMostSetup = 1'000'000'000;
constexpr std::int64_t kMostWritesPerRank = 1 << 16;

/// The loop that a kernel runs on a chip with remote writes. Every sender starts with rank 0, so
/// unlike those of `direct` their messages meet.
std::unique_ptr<Plan> build_writes(Options& options, const Plan::Context& context) {
  context.require({Op::broadcast, Op::scatter, Op::all_to_all});
  const Collective& collective = context.collective;
  const Rank ranks = collective.ranks();
  const std::int64_t chunks =
      read_integer(options[kWritesPerBlock], 1, std::max<Rank>(kMostWritesPerRank / ranks, 1));
  const std::int64_t setup = read_integer(options[kSetup], 0, kMostSetup);
  const bool from_all = collective.op == Op::all_to_all;
  const auto step_of = [=, root = collective.root, blocks = collective.blocks](Rank rank, Rank,
                                                                               Step& out) {
    const auto for_chunks = [&](Rank from, Rank to, const auto& post) {
      if (!from_all && (from != root || to == root)) return;
      const Block block = ((from * ranks) + to) % blocks.count();
      const BlockSizes pieces = BlockSizes::split(chunks, blocks.of(block));
      for (std::int64_t i = 0; i < chunks; ++i) post(out.block(block, pieces.of(i)));
    };
    for (Rank to = 0; to < ranks && (from_all || rank == root); ++to) {
      if (setup > 0 && !out.operations.empty() && (from_all || to != root)) out.compute(setup);
      for_chunks(rank, to, [&](Cargo cargo) { out.send(to, std::move(cargo)); });
    }
    for (Rank from = from_all ? 0 : root; from < (from_all ? ranks : root + 1); ++from) {
      for_chunks(from, rank, [&](Cargo cargo) { out.receive(from, std::move(cargo)); });
    }
  };
  return std::make_unique<Plan>(Plan{.schedule = make_schedule(ranks, 1, step_of),
                                     .blocks = collective.blocks,
                                     .one_sided = true});
}

}  // namespace

void register_writes(Registry& registry) {
  registry.add<Plan>({"writes",
                      "a sender writes all of a block to rank 0, then to rank 1, and so on",
                      {kWritesPerBlock, kSetup}},
                     build_writes);
}

}  // namespace flitsim
