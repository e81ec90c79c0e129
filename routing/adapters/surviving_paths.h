#pragma once

#include <memory>
#include <vector>

#include "routing/adapters/adapt.h"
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
    return row_for(destination).cut[source.index / group_];
  }
  /// So many consecutive nodes have the same paths between their switches.
  std::uint32_t group() const { return group_; }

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

  SurvivingPaths(std::uint32_t group, std::unique_ptr<Routing>& routing, const Topology& topology);
  const Row& row_for(Node destination) const;
  Row make_row(Node destination) const;
  void drop_failed(Vertex at, std::size_t first, Candidates& out) const;

  const Topology& topology_;
  const Graph& graph_;
  std::uint32_t group_;
  /// By group of destinations.
  LazyRows<Row> rows_;
};

}  // namespace flitsim
