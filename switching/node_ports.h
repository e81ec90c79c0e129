#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "switching/network.h"

namespace flitsim {

/// Each node's injection ports, and as many ejection ports. With `kAllPorts` those are enough for
/// the links that leave it and for those that reach it. Linear in the links.
inline std::vector<std::uint32_t> ports_by_node(const NetworkSetup& setup) {
  const Graph& graph = *setup.graph;
  std::vector<std::uint32_t> ports(graph.nodes(), static_cast<std::uint32_t>(setup.ports));
  if (setup.ports != kAllPorts) return ports;
  for (std::uint32_t channel = 0; channel < graph.channels(); ++channel) {
    const Vertex to = graph.target(Channel{channel});
    if (graph.is_node(to)) ++ports[to.index];
  }
  for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
    ports[node] = std::max({ports[node], graph.degree(Node{node}), 1U});
  }
  return ports;
}

}  // namespace flitsim
