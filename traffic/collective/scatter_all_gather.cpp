#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

std::unique_ptr<Plan> build_scatter_all_gather(Options& /*options*/, const Plan::Context& context) {
  context.require({Op::broadcast});
  const Collective& collective = context.collective;
  const BlockSizes pieces = BlockSizes::split(collective.ranks(), collective.blocks.of(0));
  const auto part = [&](Op op) {
    return plan(collective.as(op, pieces), context.registry).schedule;
  };
  return std::make_unique<Plan>(
      Plan{sequence(collective.ranks(), {part(Op::scatter), part(Op::all_gather)}), pieces});
}

}  // namespace

void register_scatter_all_gather(Registry& registry) {
  registry.add<Plan>({"scatter_all_gather",
                      "a broadcast that scatters p pieces and then all-gathers them",
                      {},
                      {"scatter_then_all_gather", "van_de_geijn"}},
                     build_scatter_all_gather);
}

}  // namespace flitsim
