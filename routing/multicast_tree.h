#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/topology/graph.h"
#include "routing/routing.h"

namespace flitsim {

/// The routes from one source to several nodes, merged so that no vertex is entered twice. Routes
/// that part and meet again, as on an even torus, would otherwise put two copies on one link.
class MulticastTree {
 public:
  MulticastTree(const Graph& graph, const Routing& routing, Node source,
                std::span<const Node> group);

  /// No longer than the member's own route.
  std::vector<Channel> path_to(Node member) const;

 private:
  struct Branch {
    Vertex parent;
    Channel channel;
    std::uint32_t depth = 0;
  };

  Node source_;
  /// By vertex: the last hop of the shortest route that passes it.
  std::unordered_map<std::uint32_t, Branch> branches_;
};

}  // namespace flitsim
