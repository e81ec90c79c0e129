#include <bit>

#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

std::unique_ptr<Plan> build(Options& /*options*/, const Plan::Context& context) {
  context.require({Op::shift});
  const Collective& collective = context.collective;
  const Rank ranks = collective.ranks();
  const Rank shift = collective.shift;
  const auto step_of = [=, blocks = collective.blocks](Rank rank, Rank, Step& out) {
    out.send((rank + shift) % ranks, out.range(blocks, 0));
    out.receive(wrapped(rank - shift, ranks), out.range(blocks, 0));
  };
  // Adding the shift leaves its trailing zeros alone, and for some rank flips all other bits.
  const auto formula = [shift](const FormTerms& t) {
    const Term gamma("gamma", std::countr_zero(static_cast<std::uint64_t>(shift)));
    return t.ts + t.m * t.tw + t.th * (log2(t.p) - gamma);
  };
  return std::make_unique<Plan>(
      Plan{make_schedule(ranks, shift == 0 ? 0 : 1, step_of), collective.blocks,
           form_if(collective.layout.is_hypercube() && shift != 0, collective, formula, true)});
}

}  // namespace

void register_direct_shift(Registry& registry) {
  registry.add<Plan>({"direct", "a shift in one message from each rank"}, build);
}

}  // namespace flitsim
