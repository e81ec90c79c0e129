#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kSpokes{"spokes", Option::Type::integer, Option::kRequired,
                         "the nodes on the rim, at least 3"};

std::unique_ptr<Topology> make_wheel(Options& options, const Setting& /*setting*/) {
  const std::uint32_t spokes = read_count(options[kSpokes], 3);
  Wiring wiring("wheel of " + std::to_string(spokes) + " spokes", options.place(),
                /*nodes=*/spokes + 1, /*switches=*/0, /*channels=*/4.0 * spokes);
  const std::uint32_t hub = spokes;
  for (std::uint32_t node = 0; node < spokes; ++node) {
    wiring.link(node, (node + 1) % spokes);
    wiring.link(node, hub);
  }
  // The computed table routes any graph without deadlock.
  return wiring.finish("table");
}

}  // namespace

void register_wheel(Registry& registry) {
  registry.add<Topology>({"wheel", "a ring with a hub, which is the last node", {kSpokes}},
                         make_wheel);
}

}  // namespace flitsim
