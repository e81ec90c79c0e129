#include "routing/algorithms/ring_partition.h"

#include <utility>

#include "core/topology/grid.h"

namespace flitsim {
namespace {

/// A packet picks its direction and its half of the VCs as it enters each ring. From the lowest
/// bit, the state has the router to go by, those choices, and the coins that were tossed for it.
class PartitionedRings final : public VcHalves {
 public:
  PartitionedRings(const Grid& grid, const Graph& graph, bool balanced, bool detours,
                   const Options& options)
      : VcHalves(options), grid_(grid), graph_(graph), balanced_(balanced), detours_(detours) {}

  void route(const Header& header, Candidates& out) const override {
    const Vertex goal = goal_of(header);
    const std::uint32_t dimension =
        grid_.first_difference(grid_.point(header.at), grid_.point(goal));
    if (grid_.is_ring(dimension)) {
      const RouteState way = (header.state & kInRing) != 0
                                 ? header.state & (kDown | kUpper)
                                 : enter_ring(header, dimension, coin(header, dimension));
      add(header, dimension, grid_.port(header.at, {dimension, (way & kDown) != 0}), way, out);
      return;
    }
    // A ring of two routers has a link for each way round, or one for both.
    const Vertex other = graph_.neighbor(header.at, grid_.port(header.at, {dimension}));
    bool down = false;
    for (Port port; port.index < graph_.degree(header.at); ++port.index) {
      if (graph_.neighbor(header.at, port) != other) continue;
      add(header, dimension, port, enter_ring(header, dimension, std::exchange(down, true)), out);
    }
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override {
    return std::uint64_t{detours_ ? grid_.nodes() : 1} << coins();
  }
  RouteState start(Node source, Node /*destination*/, std::uint64_t which) const override {
    const RouteState tossed = (which % (RouteState{1} << coins())) << kCoinShift;
    const std::uint64_t via = which >> coins();
    return detours_ && via != source.index ? tossed | kDetour | via : tossed;
  }

  Choice choice() const override { return Choice::oblivious; }
  bool leaves_own_switch() const override { return detours_; }
  int vc_classes() const override { return detours_ ? 4 : 2; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    if (!detours_) return VcHalves::vcs_of(vc_class, vcs);
    if (!overlaps()) return Routing::vcs_of(vc_class, vcs);  // NOLINT(bugprone-parent-virtual-call)
    const VcMask half = VcHalves::vcs_of(vc_class % 2, vcs);
    const auto quarter = static_cast<unsigned>(vcs / 2 / 2);
    return half & (vc_class < 2 ? half >> quarter : half << quarter);
  }

 private:
  static constexpr RouteState kVia = (RouteState{1} << 24U) - 1;
  static constexpr RouteState kInRing = RouteState{1} << 24U;
  static constexpr RouteState kDown = kInRing << 1U;
  static constexpr RouteState kUpper = kInRing << 2U;
  static constexpr unsigned kCoinShift = 27;

  /// One for each dimension's direction, and if balanced one more for its VCs.
  unsigned coins() const { return grid_.dimensions() * (balanced_ ? 2 : 1); }

  static bool coin(const Header& header, std::uint32_t which) {
    return (header.state >> (kCoinShift + which) & 1U) != 0;
  }
  static Vertex goal_of(const Header& header) {
    return (header.state & kDetour) != 0 ? Vertex{header.state & kVia} : header.destination;
  }

  void add(const Header& header, std::uint32_t dimension, Port port, RouteState way,
           Candidates& out) const {
    const Vertex goal = goal_of(header);
    const Vertex next = graph_.neighbor(header.at, port);
    RouteState state = header.state & ~(kInRing | kDown | kUpper);
    if (grid_.coordinate(next, dimension) != grid_.coordinate(goal, dimension)) {
      state |= kInRing | way;
    }
    if (next == goal) state &= ~(kDetour | kVia);
    const bool second_phase = detours_ && (header.state & kDetour) == 0;
    const int vc_class = ((way & kUpper) != 0 ? 1 : 0) + (second_phase ? 2 : 0);
    out.add({.port = port, .vc_class = static_cast<std::uint8_t>(vc_class), .state = state});
  }

  RouteState enter_ring(const Header& header, std::uint32_t dimension, bool down_on_tie) const {
    const std::uint32_t extent = grid_.extent(dimension);
    const std::uint32_t here = grid_.coordinate(header.at, dimension);
    const std::uint32_t there = grid_.coordinate(goal_of(header), dimension);
    const std::uint32_t round_trip_up = 2 * ((there + extent - here) % extent);
    const bool down = round_trip_up == extent ? down_on_tie : round_trip_up > extent;

    bool upper = there < here;
    if (balanced_) {
      const std::uint32_t middle = (extent - 1) / 2;
      const bool wraps = (there < here) != down;
      upper = wraps || ((here <= middle) == (there <= middle) &&
                        coin(header, grid_.dimensions() + dimension));
    }
    return (down ? kDown : 0) | (upper ? kUpper : 0);
  }

  const Grid& grid_;
  const Graph& graph_;
  bool balanced_;
  bool detours_;
};

}  // namespace

std::unique_ptr<Routing> make_ring_partition(const Topology& topology, RingPartition partition,
                                             bool detours, const Options& options) {
  const auto* grid = topology.view<Grid>();
  if (grid == nullptr || grid->wrap() != Grid::Wrap::both_ways) {
    throw InputError(
        options.place(),
        "partitioning the VCs of rings needs a two-way torus, but the topology is the " +
            topology.description);
  }
  return std::make_unique<PartitionedRings>(*grid, topology.graph,
                                            partition == RingPartition::balanced, detours, options);
}

}  // namespace flitsim
