#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/demand.h"
#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// A pair for which some choice among the candidates loops, or meets a gap or a failed link.
struct Unreachable {
  Node source;
  Node destination;
  /// A whole sentence, which names the pair and the router.
  std::string reason;
};

/// Up to `most` of the demand's pairs, by destination. Any pair may be a phase of a two-phase
/// routing, so for that it lists the pairs that a phase cannot serve.
std::vector<Unreachable> find_unreachable(const Topology& topology, const Routing& routing,
                                          const Demand& demand, std::size_t most);

/// Throws an InputError, at `place`, unless every pair of the demand is routed.
void require_routes(const Topology& topology, const Routing& routing, const Demand& demand,
                    const Place& place = {});

/// What the routing does with one pair.
struct Trace {
  struct Step {
    Channel channel;
    std::uint8_t vc_class = 0;
  };
  /// From the first start, by the first candidate at each router that is not an escape.
  std::vector<Step> steps;
  /// Whether the routing may take other links than these.
  bool has_alternatives = false;
};

/// Throws an InputError if the pair is unreachable.
Trace trace_route(const Topology& topology, const Routing& routing, Node source, Node destination);

}  // namespace flitsim
