#pragma once

#include <span>
#include <vector>

#include "routing/tables/fastest_paths.h"

namespace flitsim {

/// The paths to one router, and by state how much traffic starts there.
struct LoadedPaths {
  PathGraph paths;
  std::vector<float> injected;

  /// Drops the states that no traffic reaches, and `paths.starts`.
  void drop_idle_states();
};

/// A toll for each arc, such that the busiest links carry about as little as they can when every
/// packet takes a path in proportion to exp(-tolls). Links that are alike get the same toll.
/// `background` is other traffic, by channel of `whole`, or empty.
std::vector<float> balance_load(const RouterGraph& routers, const Graph& whole,
                                std::span<const LoadedPaths> traffic,
                                std::span<const double> background);

}  // namespace flitsim
