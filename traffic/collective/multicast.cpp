#include <utility>

#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

std::unique_ptr<Plan> build_multicast(Options& /*options*/, const Plan::Context& context) {
  context.require({Op::broadcast});
  const Collective& collective = context.collective;
  const Rank ranks = collective.ranks();
  const auto step_of = [ranks, root = collective.root, blocks = collective.blocks](Rank rank, Rank,
                                                                                   Step& out) {
    if (rank != root) {
      out.receive(root, out.range(blocks, 0));
      return;
    }
    std::vector<Rank> others;
    for (Rank other = 0; other < ranks; ++other) {
      if (other != root) others.push_back(other);
    }
    out.multicast(std::move(others), out.range(blocks, 0));
  };
  return std::make_unique<Plan>(Plan{.schedule = make_schedule(ranks, ranks > 1 ? 1 : 0, step_of),
                                     .blocks = collective.blocks,
                                     .has_multicast = true});
}

}  // namespace

void register_multicast(Registry& registry) {
  registry.add<Plan>({"multicast", "a broadcast in one message, which the network copies"},
                     build_multicast);
}

}  // namespace flitsim
