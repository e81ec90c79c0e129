#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "routing/tables/layers.h"
#include "routing/tables/router_graph.h"

namespace flitsim {

/// Paths to one router, as a graph without cycles.
struct PathGraph {
  /// The first state.
  static constexpr std::uint32_t kArrived = 0;

  /// A router, and the highest phase that a packet there may still use.
  struct State {
    Vertex router;
    int phase = 0;
  };
  struct Step {
    std::uint32_t from = kArrived;
    std::uint32_t to = kArrived;
    Channel arc;
  };

  std::vector<State> states;
  /// All the steps from a state come before any that leads to it.
  std::vector<Step> steps;
};

/// Whether a search also finds the dearer ways that need a lower phase.
enum class DearerWays : std::uint8_t { found, skipped };

/// The cheapest paths from every router to one, within a number of phases and over links that are
/// no slower than a given speed. Paths of as many links whose costs are within 1% count as equal.
class CheapestPaths {
 public:
  /// A way from a router. It has another only if that is dearer, and needs a lower phase.
  struct Label {
    std::int64_t cost = 0;
    Vertex router;
    int phase = 0;
    /// The way has a state for each phase up to this one. Above it a packet has a cheaper way or,
    /// if this is the cheapest, no more paths to gain.
    int highest_phase = 0;
    std::uint32_t first_state = PathGraph::kArrived;
    std::uint32_t links = 0;
    std::uint32_t dearer = RouterGraph::kNone;

    std::uint32_t state(int in_phase) const {
      return first_state + static_cast<std::uint32_t>(std::min(in_phase, highest_phase) - phase);
    }
  };

  CheapestPaths(const RouterGraph& routers, const Layers& layers, int phases, Vertex target,
                std::uint8_t speed, DearerWays dearer);

  /// Null if there is none. The target has one only if it is a host, which sends to itself through
  /// a switch.
  const Label* cheapest(Vertex router) const {
    const std::uint32_t label = ways_[router.index].cheapest;
    return label == RouterGraph::kNone ? nullptr : &labels_[label];
  }
  /// Of the way that needs the lowest. The router has a way. 0 if dearer ones are skipped.
  int lowest_phase(Vertex router) const { return ways_[router.index].lowest_phase; }
  std::uint32_t states() const { return states_; }
  PathGraph graph() const;

 private:
  struct Ways {
    std::uint32_t cheapest = RouterGraph::kNone;
    std::uint32_t dearest = RouterGraph::kNone;
    int lowest_phase = std::numeric_limits<int>::max();
  };
  /// An arc, and a way on from its end. Every step is one of these.
  struct Extension {
    Channel arc;
    Vertex from;
    std::uint32_t rest = 0;
    /// The lowest that the two need.
    int phase = 0;
  };

  void search();
  void settle(Vertex router, std::int64_t cost, int phase, std::uint32_t links);
  std::size_t extend(std::uint32_t label, std::size_t count);
  void number_states();
  bool is_cheapest(std::uint32_t label) const;
  bool continues(const Label& way, const Extension& by) const;

  const RouterGraph& routers_;
  const Layers& layers_;
  int phases_;
  Vertex target_;
  std::uint8_t speed_;
  DearerWays dearer_;
  /// By cost. The first is that of having arrived.
  std::vector<Label> labels_;
  /// By router.
  std::vector<Ways> ways_;
  /// In order of `rest`.
  std::vector<Extension> extensions_;
  std::uint32_t states_ = 0;
};

/// A message's time is the sum of its links' costs plus a term for the slowest of them. So the
/// fastest paths are the cheapest for one of the speeds, and each source picks its own.
class FastestPaths {
 public:
  FastestPaths(const RouterGraph& routers, const Layers& layers, int phases,
               RouterGraph::End target, DearerWays dearer = DearerWays::found);

  /// The slowest speed that the fastest paths from there use.
  std::uint8_t speed_for(RouterGraph::End source) const {
    return has_one_speed() ? target_.speed : compare_speeds(source);
  }
  bool has_one_speed() const { return target_.speed + 1U == routers_.speeds.size(); }
  /// From the target's own speed on.
  const CheapestPaths& at(std::size_t speed) const { return by_speed_[speed - target_.speed]; }

 private:
  std::uint8_t compare_speeds(RouterGraph::End source) const;

  const RouterGraph& routers_;
  RouterGraph::End target_;
  std::vector<CheapestPaths> by_speed_;
};

}  // namespace flitsim
