#pragma once

#include <cstdint>
#include <memory>

#include "core/topology/topology.h"

namespace flitsim {

/// The view of a network in which each node of `outer` has become a copy of `inner`.
///
/// Vertices go: the nodes by cluster, the inner switches by cluster, the outer switches. A gateway
/// keeps its ports in `inner`, and its ports in `outer` follow.
struct Clusters {
  std::shared_ptr<const Topology> outer;
  std::shared_ptr<const Topology> inner;
  /// The node of `inner` that has the outer links.
  Node gateway;

  /// A vertex of `outer`, and one of `inner`. An outer switch counts as a gateway.
  struct Position {
    Vertex outer;
    Vertex inner;
  };

  std::uint32_t nodes() const { return outer->graph.nodes() * inner->graph.nodes(); }
  std::uint32_t inner_switches() const { return inner->graph.vertices() - inner->graph.nodes(); }

  Vertex vertex(Position at) const {
    const std::uint32_t size = inner->graph.nodes();
    if (!outer->graph.is_node(at.outer)) {
      return Vertex{outer->graph.nodes() * (inner->graph.vertices() - 1) + at.outer.index};
    }
    if (at.inner.index < size) return Vertex{at.outer.index * size + at.inner.index};
    return Vertex{nodes() + at.outer.index * inner_switches() + at.inner.index - size};
  }

  Position position(Vertex at) const {
    const std::uint32_t size = inner->graph.nodes();
    if (at.index < nodes()) return {Vertex{at.index / size}, Vertex{at.index % size}};
    const std::uint32_t in_clusters = outer->graph.nodes() * inner->graph.vertices();
    if (at.index >= in_clusters)
      return {Vertex{at.index - in_clusters + outer->graph.nodes()}, gateway};
    const std::uint32_t rank = at.index - nodes();
    return {Vertex{rank / inner_switches()}, Vertex{size + rank % inner_switches()}};
  }
};

}  // namespace flitsim
