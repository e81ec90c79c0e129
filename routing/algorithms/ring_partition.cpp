#include "routing/algorithms/ring_partition.h"

#include <utility>

#include "core/branchless.h"
#include "core/topology/grid.h"
#include "routing/algorithms/ring_hop.h"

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
    const Vertex goal =
        (header.state & kDetour) != 0 ? Vertex{header.state & kVia} : header.destination;
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(goal);
    const Grid::Axis& axis = grid_.first_difference(at, to);
    if (axis.extent == 2) [[unlikely]] {
      add_each_link(header, {axis, at, to}, out);
      return;
    }
    const Leg leg{axis, at, to};
    const RouteState way = choose((header.state & kInRing) != 0, header.state & (kDown | kUpper),
                                  enter_ring(header, leg, coin(header, axis.dimension)));
    out.add(hop(header, leg, axis.full_port((way & kDown) != 0), way));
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

  /// What is left of the way along one ring.
  struct Leg {
    Leg(const Grid::Axis& along, Grid::Point at, Grid::Point to)
        : axis(along),
          here(along.of(at)),
          there(along.of(to)),
          up(hops_up(here, there, along.extent)),
          is_last(((at ^ to) & ~along.mask) == 0) {}

    const Grid::Axis& axis;
    std::uint32_t here;
    std::uint32_t there;
    std::uint32_t up;
    bool is_last;
  };

  /// One for each dimension's direction, and if balanced one more for its VCs.
  unsigned coins() const { return grid_.dimensions() * (balanced_ ? 2 : 1); }

  static bool coin(const Header& header, std::uint32_t which) {
    return (header.state >> (kCoinShift + which) & 1U) != 0;
  }

  /// A ring of two routers has a link for each way round, or one for both.
  [[gnu::noinline]] void add_each_link(const Header& header, const Leg& leg,
                                       Candidates& out) const {
    const Vertex other = graph_.neighbor(header.at, leg.axis.full_port(false));
    bool down = false;
    for (Port port; port.index < graph_.degree(header.at); ++port.index) {
      if (graph_.neighbor(header.at, port) != other) continue;
      out.add(hop(header, leg, port, enter_ring(header, leg, std::exchange(down, true))));
    }
  }

  [[gnu::always_inline]] Candidate hop(const Header& header, const Leg& leg, Port port,
                                       RouteState way) const {
    const bool leaves = leg.up == choose((way & kDown) != 0, leg.axis.extent - 1, 1U);
    RouteState state = header.state & ~(kInRing | kDown | kUpper);
    state |= (kInRing | way) * RouteState{!leaves};
    auto vc_class = static_cast<std::uint8_t>(way / kUpper);
    if (detours_) {
      if (leaves & leg.is_last) state &= ~(kDetour | kVia);
      if ((header.state & kDetour) == 0) vc_class += 2;
    }
    return {.port = port, .vc_class = vc_class, .state = state};
  }

  [[gnu::always_inline]] RouteState enter_ring(const Header& header, const Leg& leg,
                                               bool down_on_tie) const {
    const bool down = 2 * leg.up + std::uint32_t{down_on_tie} > leg.axis.extent;
    bool upper = leg.there < leg.here;
    if (balanced_) {
      const std::uint32_t middle = (leg.axis.extent - 1) / 2;
      const bool wraps = upper != down;
      upper = wraps || ((leg.here <= middle) == (leg.there <= middle) &&
                        coin(header, grid_.dimensions() + leg.axis.dimension));
    }
    return kDown * RouteState{down} | kUpper * RouteState{upper};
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
