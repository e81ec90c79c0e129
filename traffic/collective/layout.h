#pragma once

#include <cstdint>
#include <vector>

#include "core/topology/grid.h"
#include "traffic/schedule/step.h"

namespace flitsim {

struct Topology;

/// `value` modulo `size`, never negative.
constexpr Rank wrapped(Rank value, Rank size) {
  // Most values are less than a turn out, and need no division.
  if (value < -size || value >= size) value %= size;
  return value < 0 ? value + size : value;
}

/// One dimension of a grid of ranks.
struct RankAxis {
  Rank size = 1;
  /// How far apart neighbours' ranks are.
  Rank stride = 1;
  /// An axis of size 2 counts as a ring.
  Grid::Wrap wrap = Grid::Wrap::both_ways;

  Rank position(Rank rank) const { return wrapped(stride == 1 ? rank : rank / stride, size); }
  /// The rank `by` places further round.
  Rank moved(Rank rank, Rank by) const {
    const Rank from = position(rank);
    return rank + ((wrapped(from + by, size) - from) * stride);
  }
};

/// How the ranks lie on the network, as far as algorithms and their closed forms care.
struct Layout {
  /// Ranks about whose places nothing is known. They count as one ring.
  explicit Layout(Rank count);
  /// Rank r is on `nodes[r]`. Linear in the links.
  Layout(const std::vector<Node>& nodes, const Topology& topology);

  /// Whether the axes are those of the network, and all satisfy `test`.
  bool is_grid_of(bool (*test)(const RankAxis&)) const;
  bool is_hypercube() const {
    return is_grid_of([](const RankAxis& axis) { return axis.size == 2; });
  }
  /// Rings and hypercubes too.
  bool is_torus() const {
    return is_grid_of([](const RankAxis& axis) { return axis.wrap != Grid::Wrap::none; });
  }

  Rank ranks = 1;
  /// Those longer than 1. Their sizes multiply to `ranks`.
  std::vector<RankAxis> axes;
  /// The ranks are the nodes of a grid, in order, and the axes are its dimensions.
  bool is_grid = false;
  /// The ranks are the leaves of a binary tree of switches, in order.
  bool is_binary_tree = false;
  /// The ranks are the nodes of a hypercube, in Gray code order.
  bool is_gray_coded = false;
  /// Each rank has a link to the next, and the last to the first.
  bool is_ring = false;
};

}  // namespace flitsim
