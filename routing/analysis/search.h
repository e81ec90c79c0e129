#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/topology/graph.h"

namespace flitsim {

inline constexpr std::uint32_t kOutOfReach = std::numeric_limits<std::uint32_t>::max();

/// The working channels alone, reversed or not. In place of a link class each has the number of
/// the channel that it stands for.
Graph working_graph(const Graph& graph, bool reversed);

/// Each vertex's position in a breadth-first search from `root`, and then from each vertex that is
/// still unvisited.
std::vector<std::uint32_t> breadth_first_ranks(const Graph& graph, Vertex root);

/// Each vertex's position in an order in which every channel leads onwards, if there is one.
std::optional<std::vector<std::uint32_t>> topological_ranks(const Graph& graph);

/// Fills in the links from `root` to each vertex, or `kOutOfReach`.
void find_distances(const Graph& graph, Vertex root, std::span<std::uint32_t> distances);

}  // namespace flitsim
