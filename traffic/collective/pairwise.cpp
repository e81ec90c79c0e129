#include <bit>

#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// In step i a rank's partner is rank XOR i, which E-cube routing serves without conflict. Where
/// the ranks are not a power of 2 it sends i ranks up instead.
std::unique_ptr<Plan> build_pairwise(Options& /*options*/, const Plan::Context& context) {
  context.require({Op::all_to_all});
  const Collective& collective = context.collective;
  const Rank ranks = collective.ranks();
  const bool by_xor = std::has_single_bit(static_cast<std::uint64_t>(ranks));
  const auto step_of = [=, blocks = collective.blocks](Rank rank, Rank step, Step& out) {
    const Rank to = by_xor ? rank ^ (step + 1) : (rank + step + 1) % ranks;
    const Rank from = by_xor ? to : wrapped(rank - step - 1, ranks);
    out.send(to, out.range(blocks, (rank * ranks) + to));
    out.receive(from, out.range(blocks, (from * ranks) + rank));
  };
  const auto formula = [](const FormTerms& t) {
    return (t.ts + t.m * t.tw) * (t.p - 1) + t.th * t.p * log2(t.p) / 2;
  };
  return std::make_unique<Plan>(
      Plan{make_schedule(ranks, ranks - 1, step_of), collective.blocks,
           form_if(collective.layout.is_hypercube(), collective, formula, true)});
}

}  // namespace

void register_pairwise(Registry& registry) {
  registry.add<Plan>({"pairwise", "each block goes straight to its rank, in p - 1 steps"},
                     build_pairwise);
}

}  // namespace flitsim
