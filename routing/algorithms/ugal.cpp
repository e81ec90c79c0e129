#include "core/registry.h"
#include "core/topology/attachment.h"
#include "routing/algorithms/dragonfly_routing.h"
#include "routing/algorithms/require_view.h"
#include "routing/algorithms/two_phase.h"

namespace flitsim {
namespace {

constexpr Option kThreshold{
    "threshold", Option::Type::integer, Option::kOptional,
    "by how much the detour's hops times queued flits must be the smaller; 0 if not given"};
constexpr std::int64_t kMostThreshold = 1'000'000'000;

std::unique_ptr<Routing> make_ugal(Options& options, const Routing::Context& context) {
  const Topology& topology = context.topology;
  const std::int64_t threshold =
      options.has(kThreshold) ? read_integer(options[kThreshold], 0, kMostThreshold) : 0;
  if (const auto* dragonfly = topology.view<Dragonfly>()) {
    if (options.has(kOverlapVcs)) options[kOverlapVcs].reject("no overlap_vcs on a dragonfly");
    return make_group_ugal(*dragonfly, threshold);
  }
  const auto* attachment = topology.view<Attachment>();
  if (topology.view<HyperX>() == nullptr && (attachment == nullptr || !attachment->hyperx)) {
    refuse_topology(topology, "ugal", "a dragonfly or a HyperX", options.place());
  }
  return make_two_phase(Lattice::require(topology, "ugal", options.place()), Detour::by_queues,
                        options, threshold);
}

}  // namespace

void register_ugal(Registry& registry) {
  registry.add<Routing>(
      {"ugal",
       "on a dragonfly or HyperX: minimal or Valiant, by the queues at the first router",
       {kThreshold, kOverlapVcs},
       {"ugal_l"}},
      make_ugal);
}

}  // namespace flitsim
