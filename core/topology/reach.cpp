#include "core/topology/reach.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <vector>

#include "core/topology/boost_graph.h"
#include "core/topology/families/multistage.h"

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

bool nodes_may_relay(const Topology& topology) { return topology.view<Multistage>() == nullptr; }

bool stages_join_all(const Living& living, std::uint32_t nodes, std::uint32_t vertices,
                     std::span<const ChannelSpec> channels) {
  // The sources that reach each vertex, 64 at a time.
  std::vector<std::uint64_t> reached(vertices);
  for (std::uint32_t first = 0; first < living.count(); first += 64) {
    const std::uint32_t count = std::min(64U, living.count() - first);
    std::ranges::fill(reached, 0);
    for (const ChannelSpec& channel : channels) {
      if (channel.failed) continue;
      if (channel.from.index >= nodes) {
        reached[channel.to.index] |= reached[channel.from.index];
      } else if (const std::uint32_t bit = living.position(channel.from) - first; bit < count) {
        reached[channel.to.index] |= std::uint64_t{1} << bit;
      }
    }
    for (std::uint32_t position = 0; position < living.count(); ++position) {
      if (reached[living.at(position).index] != ~std::uint64_t{0} >> (64 - count)) return false;
    }
  }
  return true;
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
