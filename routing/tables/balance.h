#pragma once

#include <span>
#include <utility>
#include <vector>

#include "routing/tables/path_weights.h"
#include "routing/tables/router_graph.h"

namespace flitsim {

/// Finds a toll for each arc, such that the busiest links carry about as little as they can when
/// every packet takes a path in proportion to exp(-tolls). Links that are alike get the same toll.
class Balancer {
 public:
  Balancer(const RouterGraph& routers, const Graph& whole)
      : routers_(routers), whole_(whole), background_(routers.arcs.size()) {}

  void add(PathGraph paths, std::vector<PathGraph::Source> sources) {
    traffic_.push_back({std::move(paths), std::move(sources)});
  }
  /// Adds other traffic, by channel of `whole`.
  void add_background(std::span<const double> words, double scale);
  std::vector<float> find_tolls(double most_rounds) const;

 private:
  struct LoadedPaths {
    PathGraph paths;
    std::vector<PathGraph::Source> sources;
  };

  /// By arc, the time for which it is busy, or its medium is.
  std::vector<double> busy_under(std::span<const float> tolls) const;
  double tw(std::size_t arc) const { return routers_.speeds[routers_.arcs[arc].speed].tw; }

  const RouterGraph& routers_;
  const Graph& whole_;
  std::vector<LoadedPaths> traffic_;
  /// By arc, the words of the other traffic.
  std::vector<double> background_;
};

}  // namespace flitsim
