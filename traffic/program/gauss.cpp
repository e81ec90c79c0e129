// Row k belongs to rank k mod p. Once divided by its pivot it is block k, of n - k words with the
// right-hand side.

#include <bit>

#include "core/read.h"
#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr Option kPivot{"pivot", Option::Type::text, "broadcast",
                        "how a pivot row travels: broadcast, or pipelined from rank to rank"};
constexpr double kGaussBytesPerRound = 1200;

/// Each rank passes the row on before it uses it, so several rows are under way at once.
SchedulePtr pass_on(Rank ranks, Block row, Words size) {
  const auto place_of = [=](Rank rank) { return wrapped(rank - row, ranks); };
  const auto step_of = [=](Rank rank, Rank step, Step& out) {
    if (place_of(rank) == step) out.send((rank + 1) % ranks, out.block(row, size));
    if (place_of(rank) == step + 1) out.receive(wrapped(rank - 1, ranks), out.block(row, size));
  };
  return make_schedule(ranks, ranks - 1, step_of, [=](Rank rank) {
    return StepRange{place_of(rank) - 1, place_of(rank) + 1};
  });
}

std::unique_ptr<Program> gauss(Options& options, const Problem& problem) {
  const bool pipelined = read_choice(options[kPivot], {"broadcast", "pipelined"}) == 1;
  const Rank ranks = problem.ranks();
  const std::int64_t size = problem.n(kMostCubic, kGaussBytesPerRound);
  std::vector<SchedulePtr> parts;
  // The critical path runs from each pivot's owner to the next, which has the most rows left.
  std::int64_t path_work = 0;
  std::int64_t path_hops = 0;
  std::int64_t serial_work = 0;
  for (Block row = 0; row < size; ++row) {
    const std::int64_t length = size - row;
    const Rank owner = row % ranks;
    const auto eliminate = [=](Rank rank, Rank, Step& out) {
      const std::int64_t below = divide_up(length - 1 - wrapped(rank - row - 1, ranks), ranks);
      if (below > 0) out.compute(2 * length * below, {row});
    };
    parts.push_back(computation(ranks, [=](Rank rank) { return rank == owner ? length : 0; }));
    parts.push_back(
        pipelined
            ? pass_on(ranks, row, Words{length})
            : carrying(row, problem.collective(Op::broadcast, problem.layout, Words{length}, owner)
                                .schedule));
    parts.push_back(make_schedule(ranks, 1, eliminate));
    serial_work += length + (2 * length * (length - 1));
    path_work += length + (2 * length * divide_up(length - 1, ranks));
    if (length > 1) path_hops += std::popcount<std::uint64_t>(owner ^ ((row + 1) % ranks));
  }

  const Term n("n", size);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * 2 * power(n, 3) / (3 * p) +
           (t.ts * n + t.tw * power(n, 2) / 2) * (pipelined ? 1 : log2(p));
  };
  const auto exact = [=](const TimeTerms& t) {
    return t.tc * Term("work", path_work) + (t.ts * n + t.tw * n * (n + 1) / 2 + t.th) * log2(p) +
           t.th * Term("hops", path_hops);
  };
  return std::make_unique<Program>(
      Program{sequence(ranks, std::move(parts)),
              {size, 1, static_cast<double>(serial_work), 3, textbook,
               power(p, 3) * (pipelined ? 1 : power(log2(p), 3))},
              problem.exact_if(!pipelined && problem.layout.is_hypercube(), exact),
              Words{size}});
}

}  // namespace

void register_gauss(Registry& registry) {
  registry.add<Program>({"gauss", "Gaussian elimination, with rows dealt out in turn", {kPivot}},
                        gauss);
}

}  // namespace flitsim
