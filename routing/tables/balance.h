#pragma once

#include <span>
#include <vector>

#include "routing/tables/fastest_paths.h"

namespace flitsim {

/// Finds a toll for each arc, such that the busiest links carry about as little as they can when
/// every packet takes a path in proportion to exp(-tolls). Links that are alike get the same toll.
class Balancer {
 public:
  Balancer(const RouterGraph& routers, const Graph& whole)
      : routers_(routers), whole_(whole), fixed_(routers.arcs.size()) {}

  /// Adds the paths to one router, and by state how much traffic starts there. Returns how many of
  /// the steps that traffic takes.
  std::size_t add(const PathGraph& paths, std::vector<float> injected);
  /// Adds other traffic, by channel of `whole`.
  void add_background(std::span<const double> words, double scale);
  std::vector<float> find_tolls(double most_rounds) const;

  /// Of the paths that were added in this position: the states at which traffic has a choice, and
  /// those that follow. Tolls change nothing in the rest.
  const PathGraph& choices(std::size_t position) const { return traffic_[position].paths; }

 private:
  struct LoadedPaths {
    PathGraph paths;
    std::vector<float> injected;
  };

  /// By arc, the time for which it is busy, or its medium is.
  std::vector<double> busy_under(std::span<const float> tolls) const;
  double tw(std::size_t arc) const { return routers_.speeds[routers_.arcs[arc].speed].tw; }

  const RouterGraph& routers_;
  const Graph& whole_;
  std::vector<LoadedPaths> traffic_;
  /// By arc, the words that cross it whatever the tolls.
  std::vector<double> fixed_;
};

}  // namespace flitsim
