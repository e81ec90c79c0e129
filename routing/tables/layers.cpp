#include "routing/tables/layers.h"

#include <array>

#include "routing/analysis/search.h"

namespace flitsim {

Layers::Layers(const RouterGraph& routers, Vertex root, bool hosts_last) {
  const auto is_last = [&](Vertex at) { return hosts_last && routers.is_host[at.index]; };
  // The root cannot reach itself: that would be down and then up. A host needs to.
  if (routers.is_host[root.index] && routers.graph.degree(root) > 0) {
    root = routers.graph.neighbor(root, Port{0});
  }
  const std::vector<ChannelSpec> arcs = routers.graph.specs();
  std::vector<ChannelSpec> ordered = arcs;
  std::erase_if(ordered,
                [&](const ChannelSpec& arc) { return is_last(arc.from) || is_last(arc.to); });
  const Graph graph(routers.graph.vertices(), 0, ordered);

  std::array<std::vector<std::uint32_t>, 2> ranks;
  // Through one-way stages every path only descends.
  if (const auto stages = topological_ranks(graph)) {
    ranks = {*stages, *stages};
  } else {
    ranks[0] = breadth_first_ranks(graph, root);
    ranks[1] = routers.two_way ? ranks[0] : breadth_first_ranks(working_graph(graph, true), root);
  }
  for (const ChannelSpec& arc : arcs) {
    unsigned phases = 0;
    for (unsigned layer = 0; layer < 2; ++layer) {
      const auto rank = [&](Vertex at) { return std::pair(is_last(at), ranks[layer][at.index]); };
      phases |= 1U << (2 * layer + (rank(arc.to) < rank(arc.from) ? 1 : 0));
    }
    fits_.push_back(static_cast<std::uint8_t>(phases));
  }
}

}  // namespace flitsim
