#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// The part of a network in which paths are chosen: its working channels, without the nodes that
/// have one link to a switch. All such nodes of a switch share their routes, which makes a table
/// smaller by the square of their number.
struct RouterGraph {
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();
  /// Beyond this many different `tw`, similar ones count as the same.
  static constexpr std::size_t kMostSpeeds = 16;

  /// A channel of `graph`.
  struct Arc {
    /// In the whole network.
    Channel channel;
    Port port;
    /// A position in `speeds`.
    std::uint8_t speed = 0;
    /// What it adds to a path's time, and `relay_cost` if it leaves a host. Always above 0, so that
    /// the fewest links win a tie.
    std::int64_t cost = 0;
  };
  /// Where a path starts or ends, and the speed of the link between there and the node.
  struct End {
    Vertex router;
    std::uint8_t speed = 0;
    friend auto operator<=>(const End&, const End&) = default;
  };
  /// How a node with no router of its own reaches its switch, and is reached.
  struct Access {
    End entry;
    End exit;
    Port up;
    Port down;
  };
  struct Speed {
    double tw = 0;
    /// What a message takes beyond its links' costs, if this is the slowest of them.
    double cost = 0;
  };

  RouterGraph(const Topology& topology, const RouteTiming& timing);

  /// The arcs that leave a router, which are numbered in a row. A copy stays in registers.
  struct Exits {
    std::uint32_t first = 0;
    std::span<const Vertex> ends;
  };
  Exits exits(Vertex router) const {
    const std::uint32_t first = graph.channel(router, Port{0}).index;
    return {first, {ends.data() + first, graph.degree(router)}};
  }

  bool is_router(Vertex vertex) const { return router_of[vertex.index] != kNone; }
  /// These take a vertex of the whole network.
  End entry(Vertex vertex) const {
    return is_router(vertex) ? End{Vertex{router_of[vertex.index]}} : access[vertex.index].entry;
  }
  End exit(Node node) const { return is_router(node) ? entry(node) : access[node.index].exit; }
  /// Whether a path of this cost passes through a host.
  bool relays(Vertex start, std::int64_t cost) const {
    return cost >= relay_cost && (!is_host[start.index] || cost >= 2 * relay_cost);
  }

  /// Among the routers. `incoming` is its reverse, with the arcs' numbers as link classes.
  Graph graph{0, 0, {}};
  Graph incoming{0, 0, {}};
  std::vector<Arc> arcs;
  /// By arc, the router that it leads to.
  std::vector<Vertex> ends;
  /// By router: whether it is a node that hangs off switches, and so should not relay.
  std::vector<bool> is_host;
  /// By vertex of the whole network, or `kNone`.
  std::vector<std::uint32_t> router_of;
  /// By node.
  std::vector<Access> access;
  /// The fastest first.
  std::vector<Speed> speeds;
  /// More than any path without a host costs.
  std::int64_t relay_cost = 0;
  /// Whether every arc has the same cost, and no router is a host.
  bool has_equal_costs = true;
  /// Whether every arc has an opposite.
  bool two_way = true;
};

}  // namespace flitsim
