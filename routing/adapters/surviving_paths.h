#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/divisor.h"
#include "routing/adapters/adapt.h"
#include "routing/analysis/route_map.h"
#include "routing/tables/lazy_rows.h"

namespace flitsim {

/// An algorithm without those of its paths that have a failed link. It looks ahead, so a packet
/// never takes a hop after which all of them have one. A random choice keeps the odds of the paths
/// that are left. A pair that has none left goes on until the error that names the link.
class SurvivingPaths final : public RoutingWrapper {
 public:
  /// The routing is blind to parallel and failed links.
  SurvivingPaths(std::unique_ptr<Routing> routing, const Topology& topology);

  void route(const Header& header, Candidates& out) const override;
  std::uint64_t starts(Node source, Node destination) const override {
    return inner().starts(source, destination);
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override;
  bool deterministic() const override { return inner().deterministic(); }
  bool knows_links() const override { return true; }

  /// Whether the pair has no path left.
  bool is_cut(Node source, Node destination) const {
    return cut_from(destination)[source.index / group_];
  }
  /// The same by group of sources.
  const std::vector<bool>& cut_from(Node destination) const { return row_for(destination).cut; }
  /// So many consecutive nodes have the same paths between their switches.
  std::uint32_t group() const { return group_; }

  using TurnVisitor = std::function<void(const RouteMap::Hop& in, const RouteMap::Hop& out)>;
  /// By channel, how many pairs of groups use it. Also visits any two hops that follow each other.
  std::vector<double> load(const TurnVisitor& visit = nullptr) const;

 private:
  using Key = std::pair<Vertex, RouteState>;
  struct Row {
    /// In order. The chance that a packet from there meets no failure, if that is below 1 and any
    /// choice leads there.
    std::vector<std::pair<Key, double>> chances;
    /// By vertex: whether `chances` has it.
    std::vector<bool> listed;
    /// By group of sources.
    std::vector<bool> cut;

    double chance(const Key& key) const;
  };

  /// All the paths to one destination, whole or not.
  struct Paths {
    /// A stop's `injected` is the number of starts that have it as their first stop.
    RouteMap map;
    /// The stops that have any.
    std::vector<RouteMap::StopId> entries = {};
    /// By stop.
    std::vector<double> chances = {};

    double chance(RouteMap::StopId stop) const {
      return stop == RouteMap::kArrived ? 1 : chances[stop];
    }
  };

  SurvivingPaths(std::uint32_t group, std::unique_ptr<Routing>& routing, const Topology& topology);
  const Row& row_for(Node destination) const;
  void walk(Node destination, Paths& paths) const;
  Row make_row(Node destination, const Paths& paths) const;
  void drop_failed(Vertex at, std::size_t first, Candidates& out) const;

  const Topology& topology_;
  const Graph& graph_;
  Divisor group_;
  /// By group of destinations.
  LazyRows<Row> rows_;
};

}  // namespace flitsim
