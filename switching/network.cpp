#include "switching/network.h"

#include <algorithm>

#include "switching/router.h"

namespace flitsim {

bool NetworkSetup::has_priorities() const {
  return oldest_first || std::ranges::any_of(classes, [&](const TrafficClass& other) {
           return other.priority != classes.front().priority;
         });
}

std::unique_ptr<Network> make_network(const NetworkSetup& setup, Workload& workload,
                                      Observer& observer) {
  return setup.router->make(setup, workload, observer);
}

std::uint64_t estimate_memory(const NetworkSetup& setup) { return setup.router->memory(setup); }

Tick router_latency(const NetworkSetup& setup) { return setup.router->latency(setup); }

}  // namespace flitsim
