#include "routing/tables/router_graph.h"

#include <algorithm>
#include <cmath>

#include "core/topology/reach.h"
#include "routing/analysis/search.h"

namespace flitsim {
namespace {

/// Costs are whole numbers, so that equal paths tie exactly. This is that of the longest link.
constexpr double kResolution = 1U << 24U;
/// More than rounding can take from a link.
constexpr std::int64_t kCostOfAHop = 4;

struct ClassCost {
  std::int64_t cost;
  std::uint8_t speed;
};

/// By link class. Fills in `speeds`.
std::vector<ClassCost> class_costs(const Topology& topology, const RouteTiming& timing,
                                   std::vector<RouterGraph::Speed>& speeds) {
  std::vector<double> hops;
  std::vector<double> words;
  for (const LinkClass& links : topology.link_classes) {
    words.push_back(links.tw ? links.tw->approximate() : timing.tw);
    hops.push_back((links.th ? links.th->approximate() : timing.th) + timing.switch_latency +
                   timing.stored_words * words.back());
  }
  const double longest = std::ranges::max(hops);
  const double unit = (longest > 0 ? longest : std::ranges::min(words)) / kResolution;

  std::vector<double> distinct = words;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  const std::size_t count = std::min(distinct.size(), RouterGraph::kMostSpeeds);
  for (std::size_t speed = 1; speed <= count; ++speed) {
    const double tw = distinct[speed * distinct.size() / count - 1];
    speeds.push_back({tw, (timing.words - timing.stored_words) * tw / unit});
  }
  std::vector<ClassCost> costs;
  for (std::size_t i = 0; i < hops.size(); ++i) {
    const auto speed = std::ranges::lower_bound(speeds, words[i], {}, &RouterGraph::Speed::tw);
    costs.push_back({std::llround(hops[i] / unit) + kCostOfAHop,
                     static_cast<std::uint8_t>(speed - speeds.begin())});
  }
  return costs;
}

std::vector<Vertex> neighbors(const Graph& graph, Vertex at) {
  std::vector<Vertex> all;
  for (Port port; port.index < graph.degree(at); ++port.index) {
    all.push_back(graph.neighbor(at, port));
  }
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

}  // namespace

RouterGraph::RouterGraph(const Topology& topology, const RouteTiming& timing)
    : router_of(topology.graph.vertices(), kNone), access(topology.graph.nodes()) {
  const Graph& whole = topology.graph;
  const Graph from = working_graph(whole, false);
  const Graph to = working_graph(whole, true);
  const auto only_link = [](const Graph& working, Node node) {
    return Channel{working.link_class(working.channel(node, Port{0}))};
  };
  const auto port_of = [&whole](Vertex at, Channel channel) {
    return Port{channel.index - whole.channel(at, Port{0}).index};
  };
  const bool relays_allowed = nodes_may_relay(topology);
  std::uint32_t routers = 0;
  for (Vertex at; at.index < whole.vertices(); ++at.index) {
    const bool host = whole.is_node(at) && whole.hangs_off_switch(at) && from.degree(at) > 0;
    if (host && from.degree(at) == 1 && to.degree(at) == 1 &&
        (!relays_allowed || from.neighbor(at, Port{0}) == to.neighbor(at, Port{0}))) {
      continue;
    }
    router_of[at.index] = routers++;
    is_host.push_back(host);
    has_equal_costs &= !host;
  }

  const std::vector<ClassCost> costs = class_costs(topology, timing, speeds);
  const auto end = [&](Vertex router, Channel link) {
    return End{Vertex{router_of[router.index]}, costs[whole.link_class(link)].speed};
  };
  relay_cost = 2 * static_cast<std::int64_t>(kResolution) * (routers + 1);
  std::vector<ChannelSpec> specs;
  for (Vertex at; at.index < whole.vertices(); ++at.index) {
    if (!is_router(at)) {
      const Channel up = only_link(from, at);
      const Channel down = only_link(to, at);
      const Vertex last = to.neighbor(at, Port{0});
      access[at.index] = {end(whole.target(up), up), end(last, down), port_of(at, up),
                          port_of(last, down)};
      continue;
    }
    const Vertex router{router_of[at.index]};
    for (Port port; port.index < whole.degree(at); ++port.index) {
      const Channel channel = whole.channel(at, port);
      if (whole.failed(channel) || !is_router(whole.target(channel))) continue;
      auto [cost, speed] = costs[whole.link_class(channel)];
      if (is_host[router.index]) cost += relay_cost;
      has_equal_costs &= arcs.empty() || cost == arcs.front().cost;
      specs.push_back({router, Vertex{router_of[whole.target(channel).index]}});
      ends.push_back(specs.back().to);
      arcs.push_back({channel, port, speed, cost});
    }
  }
  graph = Graph(routers, 0, specs);
  incoming = working_graph(graph, true);
  for (Vertex at; at.index < routers && two_way; ++at.index) {
    two_way = neighbors(graph, at) == neighbors(incoming, at);
  }
}

}  // namespace flitsim
