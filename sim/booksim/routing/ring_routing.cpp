#include "core/topology/grid.h"
#include "sim/booksim/routing/functions.h"

namespace flitsim::booksim {
namespace {

/// Dimension order on a torus, perhaps by way of a random router. A packet picks its direction and
/// its half of the VCs as it enters each ring, tossing a coin where either would do.
class RingRouting final : public Routing {
 public:
  RingRouting(const Grid& grid, const Graph& graph, bool balanced, bool detours)
      : grid_(grid), graph_(graph), balanced_(balanced), detours_(detours) {}

  void route(const Header& header, Candidates& out) const override {
    const bool first_phase = (header.state & kDetour) != 0;
    const Vertex goal = first_phase ? Vertex{header.state & kVia} : header.destination;
    const std::uint32_t dimension =
        grid_.first_difference(grid_.point(header.at), grid_.point(goal));
    const RouteState way = (header.state & kInRing) != 0 ? header.state & (kDown | kUpper)
                                                         : enter_ring(header, goal, dimension);
    const Port port = grid_.port(header.at, {dimension, (way & kDown) != 0});
    const Vertex next = graph_.neighbor(header.at, port);

    RouteState state = header.state & ~(kInRing | kDown | kUpper);
    if (grid_.coordinate(next, dimension) != grid_.coordinate(goal, dimension))
      state |= kInRing | way;
    if (next == goal) state &= ~(kDetour | kVia);
    const int vc_class = ((way & kUpper) != 0 ? 1 : 0) + (detours_ && !first_phase ? 2 : 0);
    out.add({.port = port, .vc_class = static_cast<std::uint8_t>(vc_class), .state = state});
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override {
    return std::uint64_t{detours_ ? grid_.nodes() : 1} << coins();
  }
  RouteState start(Node source, Node /*destination*/, std::uint64_t which) const override {
    const RouteState tossed = (which % (RouteState{1} << coins())) << kCoinShift;
    const std::uint64_t via = which >> coins();
    return detours_ && via != source.index ? tossed | kDetour | via : tossed;
  }

  bool leaves_own_switch() const override { return detours_; }
  int vc_classes() const override { return detours_ ? 4 : 2; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    if (!detours_) return half_of(vc_class, vcs);
    const int quarter = vcs / 2 / 2;
    return first_vcs(vcs - vcs / 2 - quarter)
           << static_cast<unsigned>(vc_class % 2 * (vcs / 2) + vc_class / 2 * quarter);
  }

 private:
  static constexpr RouteState kVia = (RouteState{1} << 24U) - 1;
  static constexpr RouteState kInRing = RouteState{1} << 24U;
  static constexpr RouteState kDown = kInRing << 1U;
  static constexpr RouteState kUpper = kInRing << 2U;
  static constexpr unsigned kCoinShift = 27;

  /// One for each dimension's direction, and if balanced one more for its VCs.
  unsigned coins() const { return grid_.dimensions() * (balanced_ ? 2 : 1); }

  RouteState enter_ring(const Header& header, Vertex goal, std::uint32_t dimension) const {
    const auto coin = [&](std::uint32_t which) {
      return (header.state >> (kCoinShift + which) & 1U) != 0;
    };
    const std::uint32_t extent = grid_.extent(dimension);
    const std::uint32_t here = grid_.coordinate(header.at, dimension);
    const std::uint32_t there = grid_.coordinate(goal, dimension);
    const std::uint32_t round_trip_up = 2 * ((there + extent - here) % extent);
    const bool down = round_trip_up == extent ? coin(dimension) : round_trip_up > extent;

    bool upper = there < here;
    if (balanced_) {
      const std::uint32_t middle = (extent - 1) / 2;
      const bool wraps = (there < here) != down;
      upper =
          wraps || ((here <= middle) == (there <= middle) && coin(grid_.dimensions() + dimension));
    }
    return (down ? kDown : 0) | (upper ? kUpper : 0);
  }

  const Grid& grid_;
  const Graph& graph_;
  bool balanced_;
  bool detours_;
};

}  // namespace

std::unique_ptr<Routing> make_ring_routing(const Grid& torus, const Graph& graph, bool balanced,
                                           bool detours) {
  return std::make_unique<RingRouting>(torus, graph, balanced, detours);
}

}  // namespace flitsim::booksim
