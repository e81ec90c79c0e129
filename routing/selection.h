#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/topology/graph.h"
#include "core/units.h"

namespace flitsim {

struct Setting;

/// One of a router's ports, as a selection policy sees it.
struct Offer {
  Port port;
  /// Free buffer slots beyond the port, over all its VCs.
  std::int64_t credits = 0;
  /// The other slots: those that hold a flit, or whose credit is still on its way.
  std::int64_t queued = 0;
  /// The last `Selection::report` that has arrived from the router beyond the port.
  std::int64_t congestion = 0;
};

/// Picks among the candidates of an adaptive routing. It keeps no state. A policy overrides `pick`,
/// or `choose` if it needs to know more than the offers.
class Selection {
 public:
  static constexpr std::string_view kKind = "selection";
  using Context = Setting;

  /// Where and when a head chooses.
  struct Situation {
    const Graph& graph;
    Vertex at;
    Node destination;
    Tick now;
  };

  virtual ~Selection() = default;

  /// A position in `offers`, which are the two or more candidates that the head could take right
  /// now, in the routing's order. `random` is 64 random bits that are fixed for this packet at this
  /// router.
  virtual std::size_t pick(std::span<const Offer> /*offers*/, std::uint64_t /*random*/) const {
    return 0;
  }
  virtual std::size_t choose(const Situation& /*situation*/, std::span<const Offer> offers,
                             std::uint64_t random) const {
    return pick(offers, random);
  }

  /// How many flit times pass between a router's reports to its neighbours. With 0 it makes none.
  /// A run with reports uses one thread, and simulates every flit.
  virtual std::int64_t report_interval() const { return 0; }
  /// What the router at the end of `incoming` tells the router at its start, given the state of all
  /// its own `ports`. The report arrives after that link's `credit_delay`. While credits stay the
  /// same, repeated reports must settle on constant values.
  virtual std::int64_t report(const Graph& /*graph*/, Channel /*incoming*/,
                              std::span<const Offer> /*ports*/) const {
    return 0;
  }
};

}  // namespace flitsim
