#include "traffic/collective/layout.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/topology/topology.h"

namespace flitsim {
namespace {

/// The one neighbour that is not yet `below`.
std::optional<Vertex> parent(Vertex vertex, const Graph& graph, const std::vector<bool>& below) {
  std::optional<Vertex> found;
  for (Port port; port.index < graph.degree(vertex); ++port.index) {
    const Vertex neighbor = graph.neighbor(vertex, port);
    if (below[neighbor.index]) continue;
    if (found && *found != neighbor) return std::nullopt;
    found = neighbor;
  }
  return found;
}

bool pair_off_to_a_root(std::vector<Vertex> level, const Graph& graph) {
  if (!std::has_single_bit(level.size()) || graph.vertices() != (2 * level.size()) - 1)
    return false;
  std::vector<bool> below(graph.vertices());
  while (level.size() > 1) {
    for (const Vertex vertex : level) below[vertex.index] = true;
    std::vector<Vertex> parents;
    for (std::size_t i = 0; i < level.size(); i += 2) {
      const auto shared = parent(level[i], graph, below);
      if (!shared || graph.is_node(*shared) || shared != parent(level[i + 1], graph, below)) {
        return false;
      }
      parents.push_back(*shared);
    }
    level = std::move(parents);
  }
  return true;
}

template <class Test>
bool for_all_ranks(const std::vector<Node>& nodes, Test test) {
  for (std::uint32_t rank = 0; rank < nodes.size(); ++rank) {
    if (!test(rank)) return false;
  }
  return true;
}

}  // namespace

Layout::Layout(Rank count) : ranks(count) {
  if (count > 1) axes.push_back({count});
}

Layout::Layout(const std::vector<Node>& nodes, const Topology& topology)
    : Layout(static_cast<Rank>(nodes.size())) {
  const Graph& graph = topology.graph;
  is_ring = for_all_ranks(nodes, [&](std::uint32_t rank) {
    return graph.port_to(nodes[rank], nodes[(rank + 1) % nodes.size()]).has_value();
  });
  is_binary_tree = pair_off_to_a_root(nodes, graph);
  const auto* grid = topology.view<Grid>();
  if (grid == nullptr || grid->nodes() != nodes.size() || graph.vertices() != nodes.size()) return;
  is_gray_coded = std::ranges::all_of(grid->extents(), [](std::uint32_t k) { return k <= 2; }) &&
                  for_all_ranks(nodes, [&](std::uint32_t rank) {
                    return nodes[rank].index == (rank ^ (rank >> 1U));
                  });
  is_grid = for_all_ranks(nodes, [&](std::uint32_t rank) { return nodes[rank].index == rank; });
  if (!is_grid) return;
  axes.clear();
  for (std::uint32_t dimension = 0; dimension < grid->dimensions(); ++dimension) {
    const Rank size = grid->extent(dimension);
    if (size == 1) continue;
    axes.push_back(
        {size, grid->stride(dimension), size == 2 ? Grid::Wrap::both_ways : grid->wrap()});
  }
}

bool Layout::is_grid_of(bool (*test)(const RankAxis&)) const {
  return is_grid && std::ranges::all_of(axes, test);
}

}  // namespace flitsim
