#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/topology/topology.h"
#include "routing/routing.h"

// BookSim's routing functions. They differ from flitsim's algorithms of the same names in their
// ties, detours and VCs, and those differences show in the results.

namespace flitsim {
class Grid;
struct SwitchTree;
}  // namespace flitsim

namespace flitsim::booksim {

struct Groups;

/// Routers with coordinates, numbered from 0, between which there is a dimension-order path.
struct Lattice {
  const Graph* graph = nullptr;
  /// The vertex of router 0.
  std::uint32_t first = 0;
  std::vector<std::uint32_t> extents;
  /// The first hop, with the lowest dimension first unless `reversed`.
  std::function<Port(std::uint32_t at, std::uint32_t to, bool reversed)> toward;

  std::uint32_t beyond(std::uint32_t at, Port port) const {
    return graph->neighbor(Vertex{first + at}, port).index - first;
  }
};

/// Where a two-phase route may go first.
enum class Detour : std::uint8_t {
  /// To any router.
  anywhere,
  /// The same, but it ends if it meets the destination.
  until_met,
  /// To one in the box that the source and the destination span.
  in_box,
  /// To one that differs from the source only where the destination does, if the queues favour it.
  by_queues
};

// These route from router to router.
std::unique_ptr<Routing> make_one_order(Lattice lattice);
std::unique_ptr<Routing> make_either_order(Lattice lattice, bool by_queues);
std::unique_ptr<Routing> make_two_phase(Lattice lattice, Detour detour);
std::unique_ptr<Routing> make_ring_routing(const Grid& torus, const Graph& graph, bool balanced,
                                           bool detours);
/// `escape` is dimension order. If `ranked`, its VCs are taken only when no other is free.
std::unique_ptr<Routing> make_min_adapt(std::unique_ptr<Routing> escape, const Grid& grid,
                                        bool ranked);
std::unique_ptr<Routing> make_shortest(const Topology& topology, const Place& place);

// These route from node to node.
std::unique_ptr<Routing> make_group_routing(const Groups& groups, int vcs, bool by_queues);
std::unique_ptr<Routing> make_better_of_two(const SwitchTree& tree);

/// The lower or the upper half of some VCs. The two share the middle one of an odd number.
inline VcMask half_of(int upper, int vcs) {
  return Routing::first_vcs(vcs - vcs / 2) << static_cast<unsigned>(upper * (vcs / 2));
}

}  // namespace flitsim::booksim
