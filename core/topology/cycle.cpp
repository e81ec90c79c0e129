#include "core/topology/cycle.h"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#include <optional>
#include <utility>

#include "core/topology/boost_graph.h"

namespace flitsim {
namespace {

using Edge = BoostGraph::edge_descriptor;

/// Sorting the lists in place would save memory, but miss the cache at every edge.
BoostGraph graph_of(const EdgeList& edges) {
  const auto edge_at = [&edges](std::size_t index) {
    return boost::make_transform_iterator(
        boost::make_counting_iterator(index),
        [&edges](std::size_t i) { return std::pair(edges.from[i], edges.to[i]); });
  };
  return {boost::edges_are_unsorted_multi_pass, edge_at(0), edge_at(edges.from.size()),
          edges.vertices};
}

/// Notes the target of the first back edge, which lies on a cycle.
struct CycleSpotter : boost::default_dfs_visitor {
  std::optional<std::uint32_t>* spotted;

  void back_edge(Edge edge, const BoostGraph& graph) const {
    if (!*spotted) *spotted = target(edge, graph);
  }
};

/// Notes each vertex's parent. The root's is the nearest vertex with an edge back to it.
struct ParentRecorder : boost::default_bfs_visitor {
  std::vector<std::uint32_t>* parents;

  void examine_edge(Edge edge, const BoostGraph& graph) const {
    std::uint32_t& parent = (*parents)[target(edge, graph)];
    if (parent == BoostGraph::null_vertex()) parent = source(edge, graph);
  }
};

/// The vertices of a shortest path of one edge or more, without its end. There must be one.
std::vector<std::uint32_t> shortest_path(const BoostGraph& graph, std::uint32_t from,
                                         std::uint32_t to) {
  std::vector<boost::default_color_type> colors(num_vertices(graph));
  std::vector<std::uint32_t> parents(num_vertices(graph), BoostGraph::null_vertex());
  boost::queue<std::uint32_t> queue;
  boost::breadth_first_search(graph, from, queue, ParentRecorder{{}, &parents}, colors.data());
  std::vector<std::uint32_t> path;
  for (std::uint32_t at = parents[to]; at != from; at = parents[at]) path.push_back(at);
  path.push_back(from);
  std::ranges::reverse(path);
  return path;
}

}  // namespace

std::vector<std::uint32_t> find_cycle(EdgeList edges) {
  if (edges.from.empty()) return {};
  const BoostGraph graph = graph_of(std::exchange(edges, {}));
  std::vector<boost::default_color_type> colors(num_vertices(graph));
  std::optional<std::uint32_t> root;
  boost::depth_first_search(graph, CycleSpotter{{}, &root}, colors.data());
  return root ? shortest_path(graph, *root, *root) : std::vector<std::uint32_t>();
}

/// An edge is on a cycle if both its ends are in one strongly connected component.
std::vector<std::uint32_t> find_cycle(const EdgeList& edges, EdgeList harmless) {
  for (std::size_t i = 0; i < edges.from.size(); ++i) harmless.add(edges.from[i], edges.to[i]);
  harmless.vertices = edges.vertices;
  const BoostGraph graph = graph_of(std::exchange(harmless, {}));
  std::vector<std::uint32_t> components(edges.vertices);
  boost::strong_components(graph, components.data());
  for (std::size_t i = 0; i < edges.from.size(); ++i) {
    if (components[edges.from[i]] != components[edges.to[i]]) continue;
    std::vector<std::uint32_t> cycle = shortest_path(graph, edges.to[i], edges.from[i]);
    if (edges.from[i] != edges.to[i]) cycle.push_back(edges.from[i]);
    return cycle;
  }
  return {};
}

}  // namespace flitsim
