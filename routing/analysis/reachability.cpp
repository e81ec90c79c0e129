#include "routing/analysis/reachability.h"

#include <fmt/core.h>

#include <algorithm>

#include "routing/analysis/route_map.h"

namespace flitsim {
namespace {

std::string explain(const Topology& topology, Node source, Node destination,
                    const std::string& fault) {
  return fmt::format("a message from {} cannot reach {}: {}", describe(source, topology),
                     describe(destination, topology), fault);
}

}  // namespace

std::vector<Unreachable> find_unreachable(const Topology& topology, const Routing& routing,
                                          const Demand& demand, std::size_t most) {
  const std::uint32_t nodes = topology.graph.nodes();
  if (const Routing* phase = routing.each_of_two_phases()) {
    return find_unreachable(topology, *phase, AllPairs(topology), most);
  }
  std::vector<Unreachable> found;
  RouteMap map(topology, routing);
  std::vector<Node> last_asked(nodes, Node{nodes});
  for (Node destination; destination.index < nodes && found.size() < most; ++destination.index) {
    map.reset(destination);
    map.enter_all(demand);
    if (map.all_arrive()) continue;
    demand.senders_to(destination, [&](Node source, double /*amount*/) {
      if (found.size() == most) return;
      if (std::exchange(last_asked[source.index], destination) == destination) return;
      for (std::uint64_t which = 0, count = map.starts(source); which < count; ++which) {
        const RouteMap::StopId first = map.enter(source, which);
        if (map.arrives(first)) continue;
        found.push_back(
            {source, destination, explain(topology, source, destination, map.explain(first))});
        return;
      }
    });
  }
  return found;
}

void require_routes(const Topology& topology, const Routing& routing, const Demand& demand,
                    const Place& place) {
  const std::vector<Unreachable> found = find_unreachable(topology, routing, demand, 1);
  if (!found.empty()) throw InputError(place, found.front().reason);
}

Trace trace_route(const Topology& topology, const Routing& routing, Node source, Node destination) {
  RouteMap map(topology, routing);
  map.reset(destination);
  RouteMap::StopId at = map.enter(source, 0);
  if (!map.arrives(at)) throw InputError(explain(topology, source, destination, map.explain(at)));
  Trace trace{.has_alternatives = map.starts(source) > 1};
  while (at != RouteMap::kArrived) {
    const std::span<const RouteMap::Hop> hops = map.hops(at);
    const RouteMap::Hop& taken = *std::ranges::min_element(hops, {}, &RouteMap::Hop::escape);
    trace.steps.push_back({taken.channel, taken.vc_class});
    for (const RouteMap::Hop& hop : hops) trace.has_alternatives |= hop.channel != taken.channel;
    at = taken.to;
  }
  return trace;
}

}  // namespace flitsim
