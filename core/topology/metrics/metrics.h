#pragma once

#include <cstdint>
#include <span>

#include "core/topology/links.h"
#include "core/topology/topology.h"

namespace flitsim {

/// Shortest paths between distinct nodes, in links.
struct Distances {
  std::uint32_t diameter = 0;
  double mean = 0;
  /// If not, they are from a sample of the sources, and the diameter is a lower bound.
  bool exact = true;
};

/// A cut that parts the nodes into halves. Switches fall on whichever side is cheaper.
struct Cut {
  double weight = 0;
  /// If not, a lighter cut may exist.
  bool exact = true;
};

struct Metrics {
  std::uint32_t links = 0;
  /// The links at a node or a working switch.
  std::uint32_t least_degree = 0;
  std::uint32_t most_degree = 0;
  /// Inputs times outputs, summed over the switches.
  std::int64_t crosspoints = 0;
  Distances distances;
  std::uint32_t connectivity = 0;
  Cut bisection;
  /// The same, with each link weighing its rate.
  Cut bandwidth;
};

/// `rates` is by link class. Failed links do not count.
Metrics measure(const Topology& topology, std::span<const double> rates);

/// Samples the sources if all of them would take more than about `most_steps`.
Distances measure_distances(const Graph& graph, double most_steps = 2e9);
/// The fewest links whose loss leaves some node unable to reach another.
std::uint32_t measure_connectivity(const Graph& graph, const Links& links);
/// `weights` is by link. A small graph is searched in full, and a large one is left to METIS.
Cut find_bisection(const Graph& graph, const Links& links, std::span<const double> weights);

}  // namespace flitsim
