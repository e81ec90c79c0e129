#include "routing/analysis/search.h"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/topological_sort.hpp>
#include <iterator>

#include "core/topology/boost_graph.h"

namespace flitsim {

Graph working_graph(const Graph& graph, bool reversed) {
  std::vector<ChannelSpec> working;
  std::uint32_t number = 0;
  for (const ChannelSpec& spec : graph.specs()) {
    if (!spec.failed) {
      working.push_back({reversed ? spec.to : spec.from, reversed ? spec.from : spec.to, number});
    }
    ++number;
  }
  return {graph.nodes(), graph.vertices() - graph.nodes(), working};
}

std::vector<std::uint32_t> breadth_first_ranks(const Graph& graph, Vertex root) {
  std::vector<std::uint32_t> ranks(graph.vertices());
  std::vector<boost::default_color_type> colors(graph.vertices(), boost::white_color);
  boost::queue<std::uint32_t> queue;
  std::uint32_t count = 0;
  const auto visitor =
      boost::make_bfs_visitor(boost::stamp_times(ranks.data(), count, boost::on_discover_vertex()));
  for (std::uint32_t offset = 0; offset < graph.vertices(); ++offset) {
    const std::uint32_t start = (root.index + offset) % graph.vertices();
    if (colors[start] != boost::white_color) continue;
    boost::breadth_first_visit(boost_graph(graph), start, queue, visitor, colors.data());
  }
  return ranks;
}

std::optional<std::vector<std::uint32_t>> topological_ranks(const Graph& graph) {
  std::vector<std::uint32_t> last_first;
  std::vector<boost::default_color_type> colors(graph.vertices());
  try {
    boost::topological_sort(boost_graph(graph), std::back_inserter(last_first),
                            boost::color_map(colors.data()));
  } catch (const boost::not_a_dag&) {
    return std::nullopt;
  }
  std::vector<std::uint32_t> ranks(graph.vertices());
  std::uint32_t rank = graph.vertices();
  for (const std::uint32_t vertex : last_first) ranks[vertex] = --rank;
  return ranks;
}

void find_distances(const Graph& graph, Vertex root, std::span<std::uint32_t> distances) {
  std::ranges::fill(distances, kOutOfReach);
  distances[root.index] = 0;
  std::vector<boost::default_color_type> colors(graph.vertices(), boost::white_color);
  boost::queue<std::uint32_t> queue;
  boost::breadth_first_visit(
      boost_graph(graph), root.index, queue,
      boost::make_bfs_visitor(boost::record_distances(distances.data(), boost::on_tree_edge())),
      colors.data());
}

}  // namespace flitsim
