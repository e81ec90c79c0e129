#include "routing/tables/layers.h"

#include <algorithm>

#include "routing/analysis/search.h"

namespace flitsim {

Layers::Layers(const RouterGraph& routers) : Layers(routers, Vertex{0}, false) {
  restricts_ = false;
  drops_.fill(std::vector<std::uint8_t>(routers.arcs.size()));
}

Layers::Layers(const RouterGraph& routers, Vertex root, bool hosts_last) {
  const auto is_last = [&](Vertex at) { return hosts_last && routers.is_host[at.index]; };
  // The root cannot reach itself: that would be down and then up. A host needs to.
  if (routers.is_host[root.index] && routers.graph.degree(root) > 0) {
    root = routers.graph.neighbor(root, Port{0});
  }
  std::vector<ChannelSpec> ordered = routers.graph.specs();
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
  if (ranks[0] == ranks[1]) period_ = 2;

  drops_.fill(std::vector<std::uint8_t>(routers.arcs.size(), kPeriod));
  for (unsigned phase = 0; phase < kPeriod; ++phase) {
    const auto rank = [&](Vertex at) { return std::pair(is_last(at), ranks[phase / 2][at.index]); };
    const bool ascends = phase % 2 == 1;
    std::vector<Vertex>& order = orders_[phase];
    for (Vertex at; at.index < graph.vertices(); ++at.index) order.push_back(at);
    std::ranges::sort(order, {}, rank);
    if (!ascends) std::ranges::reverse(order);
    for (const Vertex at : order) {
      for (Port port; port.index < routers.graph.degree(at); ++port.index) {
        const Channel arc = routers.graph.channel(at, port);
        const Vertex next = routers.graph.target(arc);
        if ((rank(next) < rank(at)) != ascends) continue;
        links_[phase].push_back({at, next, arc, routers.arcs[arc.index].speed});
        for (std::uint8_t later = 0; later < kPeriod; ++later) {
          std::uint8_t& drop = drops_[(phase + later) % kPeriod][arc.index];
          drop = std::min(drop, later);
        }
      }
    }
  }
}

}  // namespace flitsim
