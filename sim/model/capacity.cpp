#include "sim/model/capacity.h"

#include "routing/analysis/channel_load.h"
#include "sim/config/keys.h"
#include "sim/model/load_bound.h"
#include "sim/model/load_unit.h"

namespace flitsim {
namespace {

constexpr double kMostSteps = 3e7;

}  // namespace

std::optional<double> capacity(const Config& config, const Registry& registry) {
  Config uniform{parse_yaml("traffic: {type: uniform, include_self: true, load: 0.01}", "capacity"),
                 config.directory};
  for (const Option& key : {key::kSeed, key::kTopology, key::kTiming, key::kFraming}) {
    if (const Value* given = config.root.find(key.name)) uniform.root.set(key.name, *given);
  }
  if (const Value* router = config.root.find(key::kRouter.name)) {
    const Value* ports = router->find(key::kPorts.name);
    if (ports != nullptr) merge_at(uniform.root, "router.ports", *ports, registry);
  }
  try {
    const Scenario scenario(uniform, registry);
    const LoadSetup setup{.topology = scenario.topology(),
                          .routing = scenario.routing(),
                          .demand = *scenario.traffic(),
                          .timing = scenario.timing(),
                          .ports = scenario.network().ports,
                          .even_splits = true};
    if (channel_load_cost(setup) > kMostSteps) return std::nullopt;
    return throughput(load_bound(scenario, channel_load(setup)), scenario);
  } catch (const InputError&) {
    // Not every node of a network need reach every other.
    return std::nullopt;
  }
}

}  // namespace flitsim
