#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "routing/analysis/channel_load.h"
#include "routing/analysis/route_map.h"

namespace flitsim {

/// How a demand flows to one destination, in words or in words per tick.
struct RouteFlows {
  /// A routing through a uniform intermediate node is walked phase by phase.
  enum class Part : std::uint8_t {
    whole,
    /// From every source to the intermediate node `destination`.
    first_phase,
    /// From every intermediate node.
    second_phase,
    /// The packets whose intermediate node is one of their ends. The phases hold their links, but
    /// lack the ejection port of those with only a first phase, and the injection port of the rest.
    single_phase
  };

  static constexpr RouteMap::StopId kSplits = RouteMap::kArrived - 1;

  Part part = Part::whole;
  Node destination;
  /// From `RouteMap::survey`. All its routes arrive.
  RouteMap map;
  RouteMap::Entered entered = {};
  /// Every stop, each before all that it leads to.
  std::vector<RouteMap::StopId> forwards = {};
  /// By stop: where its one hop leads, or `kSplits`. Most passes need no more of most stops.
  std::vector<RouteMap::StopId> next = {};
  /// By stop: all that leaves it.
  std::vector<double> leaving = {};
  /// By `Stop::first_hop` onwards: each hop's share of what leaves its stop.
  std::vector<double> shares = {};
};

/// Calls `visit` for each destination that is sent anything, and for each part. Gives up and
/// returns false where congestion decides between routers, unless the setup has `even_splits`.
/// Throws an InputError if a pair of the demand is unreachable.
bool walk_flows(const LoadSetup& setup, const std::function<void(const RouteFlows&)>& visit);

/// About how many routing steps that takes. Linear in the nodes.
double walk_cost(const LoadSetup& setup);

/// A demand that a function gives.
class FunctionDemand final : public Demand {
 public:
  explicit FunctionDemand(std::function<void(Node, const Visitor&)> senders)
      : senders_(std::move(senders)) {}
  void senders_to(Node destination, const Visitor& visit) const override {
    senders_(destination, visit);
  }

 private:
  std::function<void(Node, const Visitor&)> senders_;
};

/// The setup's demand in words, or words per tick. The setup outlives it.
FunctionDemand demand_in_words(const LoadSetup& setup);

}  // namespace flitsim
