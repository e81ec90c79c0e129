#include "routing/analysis/cycle.h"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <optional>

#include "core/topology/boost_graph.h"

namespace flitsim {
namespace {

using Edge = BoostGraph::edge_descriptor;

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

}  // namespace

std::vector<std::uint32_t> find_cycle(EdgeList edges) {
  if (edges.from.empty()) return {};
  const BoostGraph graph(boost::construct_inplace_from_sources_and_targets, edges.from, edges.to,
                         edges.vertices);
  std::vector<boost::default_color_type> colors(edges.vertices);
  std::optional<std::uint32_t> root;
  boost::depth_first_search(graph, CycleSpotter{{}, &root}, colors.data());
  if (!root) return {};

  std::vector<std::uint32_t> parents(edges.vertices, BoostGraph::null_vertex());
  boost::queue<std::uint32_t> queue;
  boost::breadth_first_search(graph, *root, queue, ParentRecorder{{}, &parents}, colors.data());
  std::vector<std::uint32_t> cycle;
  for (std::uint32_t at = parents[*root]; at != *root; at = parents[at]) cycle.push_back(at);
  cycle.push_back(*root);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace flitsim
