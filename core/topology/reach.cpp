#include "core/topology/reach.h"

#include <fmt/core.h>

#include <boost/graph/breadth_first_search.hpp>
#include <vector>

#include "core/topology/boost_graph.h"

namespace flitsim {

std::optional<std::pair<Node, Node>> find_cut_pair(const Living& living, std::uint32_t vertices,
                                                   std::span<const ChannelSpec> channels) {
  std::vector<ChannelSpec> working(channels.begin(), channels.end());
  std::erase_if(working, [](const ChannelSpec& channel) { return channel.failed; });
  // All nodes reach each other if they can all be reached from one, forwards and backwards.
  const Node root = living.at(0);
  for (const bool forwards : {true, false}) {
    const Graph graph(vertices, 0, working);
    std::vector<boost::default_color_type> colors(vertices, boost::white_color);
    boost::queue<std::uint32_t> queue;
    boost::breadth_first_visit(boost_graph(graph), root.index, queue, boost::default_bfs_visitor(),
                               colors.data());
    for (std::uint32_t position = 0; position < living.count(); ++position) {
      const Node node = living.at(position);
      if (colors[node.index] != boost::white_color) continue;
      return forwards ? std::pair(root, node) : std::pair(node, root);
    }
    for (ChannelSpec& channel : working) std::swap(channel.from, channel.to);
  }
  return std::nullopt;
}

void require_connected(const Topology& topology, std::string_view cause, const Place& place) {
  const Graph& graph = topology.graph;
  if (const auto pair = find_cut_pair(Living(topology), graph.vertices(), graph.specs())) {
    throw CutNetwork(place,
                     fmt::format("{}: node {} cannot reach node {}", cause,
                                 describe(pair->first, topology), describe(pair->second, topology)),
                     *pair);
  }
}

}  // namespace flitsim
