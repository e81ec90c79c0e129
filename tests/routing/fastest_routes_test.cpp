// Computed routes on random graphs of hosts and switches, with unequal links and failures.

#include <gmock/gmock.h>

#include <limits>
#include <numeric>
#include <set>

#include "core/random.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "routing/tables/table_plan.h"
#include "tests/routing/routed.h"

namespace flitsim {
namespace {

constexpr std::uint64_t kSeeds = 150;
constexpr int kAmpleVcs = 16;
constexpr double kNever = std::numeric_limits<double>::infinity();

/// The hosts passed through, then the time.
using Cost = std::pair<int, double>;

/// A ring through the switches and some of the hosts, which then have to relay, and more links at
/// random. Times are small whole numbers, so that different ones are more than 1% apart.
Topology random_network(std::uint64_t seed) {
  Random random(seed, 0, Purpose::data);
  const auto nodes = static_cast<std::uint32_t>(2 + random.below(7));
  const auto switches = static_cast<std::uint32_t>(2 + random.below(7));
  std::vector<LinkClass> classes;
  for (std::uint64_t count = 1 + random.below(4); count > 0; --count) {
    classes.push_back({"local", Duration{static_cast<std::int64_t>(random.below(4))},
                       Duration{static_cast<std::int64_t>(1 + random.below(2))}});
  }
  std::vector<ChannelSpec> channels;
  const auto link = [&](Vertex from, Vertex to, bool two_way, bool failed) {
    if (from == to) return;
    const auto link_class = static_cast<std::uint32_t>(random.below(classes.size()));
    channels.push_back({from, to, link_class, kNoMedium, failed});
    if (two_way) channels.push_back({to, from, link_class, kNoMedium, failed});
  };
  const auto any_switch = [&] { return Vertex{nodes + random.below(switches)}; };
  std::vector<Vertex> ring;
  for (Vertex at; at.index < nodes + switches; ++at.index) {
    if (at.index >= nodes || (seed % 2 == 0 && random.below(3) == 0)) {
      ring.push_back(at);
      continue;
    }
    link(at, any_switch(), true, false);
    while (random.below(3) == 0) link(at, any_switch(), true, random.below(4) == 0);
  }
  random.shuffle(ring);
  const bool two_way = seed % 3 != 0;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    link(ring[i], ring[(i + 1) % ring.size()], two_way, false);
  }
  for (std::uint64_t more = random.below(std::uint64_t{2} * switches); more > 0; --more) {
    const Vertex from = any_switch();
    link(from, any_switch(), two_way, more % 4 == 0);
  }
  Topology topology(Graph(nodes, switches, channels));
  topology.link_classes = classes;
  return topology;
}

/// A short message, a long one, and one that is stored at each hop.
RouteTiming timing_for(std::uint64_t seed) {
  return std::array<RouteTiming, 3>{
      {{}, {.words = 20}, {.words = 2, .stored_words = 2}}}[seed / 6 % 3];
}

/// The textbook time of a path, as it grows.
struct Walk {
  Walk after(const Topology& topology, const RouteTiming& timing, Channel channel) const {
    const Graph& graph = topology.graph;
    const LinkClass& link = topology.link_classes[graph.link_class(channel)];
    const Vertex from = graph.source(channel);
    const double tw = link.tw.value_or(Duration{}).approximate();
    return {hosts + (graph.is_node(from) && graph.hangs_off_switch(from) && slowest > 0 ? 1 : 0),
            sum + link.th.value_or(Duration{}).approximate() + timing.stored_words * tw,
            std::max(slowest, tw)};
  }
  Cost cost(const RouteTiming& timing) const {
    return {hosts, sum + (timing.words - timing.stored_words) * slowest};
  }

  int hosts = 0;
  double sum = 0;
  double slowest = 0;
};

/// By vertex, over every path from the source that no other beats in every respect.
std::vector<Cost> least_costs(const Topology& topology, const RouteTiming& timing, Node source) {
  const Graph& graph = topology.graph;
  std::vector<Cost> least(graph.vertices(), {0xffff, kNever});
  std::vector<std::vector<Walk>> known(graph.vertices());
  std::vector<std::pair<Vertex, Walk>> open = {{source, {}}};
  for (std::size_t done = 0; done < open.size(); ++done) {
    const auto [at, walk] = open[done];
    for (Port port; port.index < graph.degree(at); ++port.index) {
      const Channel channel = graph.channel(at, port);
      const Walk longer = walk.after(topology, timing, channel);
      const auto beats = [&longer](const Walk& other) {
        return other.hosts <= longer.hosts && other.sum <= longer.sum &&
               other.slowest <= longer.slowest;
      };
      const Vertex next = graph.target(channel);
      if (graph.failed(channel) || std::ranges::any_of(known[next.index], beats)) continue;
      known[next.index].push_back(longer);
      least[next.index] = std::min(least[next.index], longer.cost(timing));
      open.emplace_back(next, longer);
    }
  }
  return least;
}

/// Of every path that the routing allows, but for those that take an escape.
std::set<Cost> costs_of(const Routed& network, const RouteTiming& timing, Node source, Node to) {
  RouteMap map(network.topology(), network.routing());
  map.reset(to);
  std::set<Cost> costs;
  std::vector<std::pair<RouteMap::StopId, Walk>> open = {{map.enter(source, 0), {}}};
  while (!open.empty()) {
    const auto [stop, walk] = open.back();
    open.pop_back();
    if (stop == RouteMap::kArrived) {
      costs.insert(walk.cost(timing));
      continue;
    }
    for (const RouteMap::Hop& hop : map.hops(stop)) {
      if (!hop.escape)
        open.emplace_back(hop.to, walk.after(network.topology(), timing, hop.channel));
    }
  }
  return costs;
}

template <class Visitor>
void for_each_pair(const Graph& graph, Visitor visit) {
  for (Node source; source.index < graph.nodes(); ++source.index) {
    for (Node to; to.index < graph.nodes(); ++to.index) {
      if (to != source) visit(source, to);
    }
  }
}

TEST(FastestRoutes, AreTheFastestOfThoseThroughTheFewestHosts) {
  int relayed = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Topology topology = random_network(seed);
    const RouteTiming timing = timing_for(seed);
    for (const char* routing : {"table", "adaptive"}) {
      const Routed network(topology, routing, kAmpleVcs, timing);
      std::vector<std::vector<Cost>> least;
      for (Node node; node.index < topology.graph.nodes(); ++node.index) {
        least.push_back(least_costs(topology, timing, node));
      }
      for_each_pair(topology.graph, [&](Node source, Node to) {
        const Cost best = least[source.index][to.index];
        relayed += best.first;
        EXPECT_EQ(costs_of(network, timing, source, to), std::set{best}) << routing << seed;
      });
    }
  }
  EXPECT_GT(relayed, 0);
}

TEST(FastestRoutes, ServeEveryPairWithoutDeadlockOnAnyNumberOfVcs) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Topology topology = random_network(seed);
    const int fewest = seed % 3 != 0 ? 1 : 2;
    for (const auto& [routing, vcs] : {std::pair("table", 0),
                                       {"table", fewest},
                                       {"table spread=adaptive", 2},
                                       {"table spread=destination", 0},
                                       {"up_down", 0},
                                       {"adaptive", 0},
                                       {"adaptive", fewest + 1}}) {
      const DeadlockProof proof = Routed(topology, routing, vcs, timing_for(seed)).prove();
      EXPECT_TRUE(proof.deadlock_free() && proof.all_routed) << routing << vcs << " " << seed;
    }
  }
}

TEST(FastestRoutes, AvoidHostsOnOneVcToo) {
  for (std::uint64_t seed = 1; seed < kSeeds; seed += 6) {
    const Routed network(random_network(seed), "table", 1, {});
    for_each_pair(network.topology().graph, [&](Node source, Node to) {
      EXPECT_EQ(costs_of(network, {}, source, to).rbegin()->first, 0) << seed;
    });
  }
}

TEST(FastestRoutes, DoNotDependOnNumbering) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Topology topology = random_network(seed);
    const Graph& graph = topology.graph;
    Random random(seed, 1, Purpose::data);
    std::vector<std::uint32_t> numbers(graph.vertices());
    std::iota(numbers.begin(), numbers.end(), 0);
    random.shuffle(numbers);
    std::ranges::stable_partition(numbers,
                                  [&graph](std::uint32_t at) { return at < graph.nodes(); });
    std::vector<ChannelSpec> channels = graph.specs();
    random.shuffle(channels);
    for (ChannelSpec& channel : channels) {
      channel.from.index = numbers[channel.from.index];
      channel.to.index = numbers[channel.to.index];
    }
    Topology renumbered = topology;
    renumbered.graph = Graph(graph.nodes(), graph.vertices() - graph.nodes(), channels);

    const Routed first(topology, "table", kAmpleVcs, timing_for(seed));
    const Routed second(renumbered, "table", kAmpleVcs, timing_for(seed));
    for_each_pair(graph, [&](Node source, Node to) {
      std::vector<Routed::Path> paths = first.paths(source.index, to.index);
      for (Routed::Path& path : paths) {
        for (std::uint32_t& at : path) at = numbers[at];
      }
      std::ranges::sort(paths);
      EXPECT_EQ(paths, second.paths(numbers[source.index], numbers[to.index])) << seed;
    });
  }
}

/// Two nodes, each linked to two switches.
Topology two_rails(const LinkClass& first, const LinkClass& second) {
  std::vector<ChannelSpec> channels;
  for (std::uint32_t link = 0; link < 4; ++link) {
    channels.push_back({Vertex{link % 2}, Vertex{2 + link / 2}, link / 2});
    channels.push_back({Vertex{2 + link / 2}, Vertex{link % 2}, link / 2});
  }
  Topology topology(Graph(2, 2, channels));
  topology.link_classes = {first, second};
  return topology;
}

TEST(FastestRoutes, TradeLatencyAgainstBandwidthByTheMessage) {
  const Topology rails =
      two_rails({"near", Duration{1}, Duration{4}}, {"far", Duration{50}, Duration{1}});
  EXPECT_THAT(Routed(rails, "table", 0, {.words = 32}).paths(0, 1),
              testing::ElementsAre(Routed::Path{0, 2, 1}));
  EXPECT_THAT(Routed(rails, "table", 0, {.words = 33}).paths(0, 1),
              testing::ElementsAre(Routed::Path{0, 3, 1}));
}

TEST(FastestRoutes, ShareCablesOfNearlyOneLength) {
  const Topology rails = two_rails({"short", Duration{500}}, {"long", Duration{503}});
  EXPECT_EQ(Routed(rails, "table", 0, {}).paths(0, 1).size(), 2);
}

// A packet with phases to spare can reach a state that no source's own paths pass through.
TEST(FastestRoutes, HaveAWorthInEveryState) {
  int states = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const TablePlan plan(random_network(seed), {}, {.vcs = 3, .spread = Spread::Kind::adaptive},
                         {});
    const RouterGraph& routers = plan.routers;
    if (routers.has_equal_costs) continue;
    PackedPaths paths = plan.search(0).by_speed.back();
    if (paths.empty()) continue;
    PathWeights weights(std::vector(routers.arcs.size(), 5.0F));
    paths.weigh(routers, plan.layers, weights);
    const PackedPaths::Lane lane(paths, 0);
    for (Vertex at; at.index < routers.graph.vertices(); ++at.index) {
      for (int phase = 0; phase < plan.phases; ++phase) {
        const std::uint8_t* state =
            lane.state(PackedPaths::place(routers.exits(at).first, at), phase);
        lane.for_each_port(state, routers.graph.degree(at), [&](std::uint32_t /*port*/) {
          ++states;
          EXPECT_LT(static_cast<std::int16_t>(lane.worth(state)), 0) << "seed " << seed;
        });
      }
    }
  }
  EXPECT_GT(states, 500);
}

TEST(FastestRoutes, AreKeptBySwitchAndNotByNode) {
  const Routed large("fat_tree arity=28 levels=3", "table spread=adaptive");
  EXPECT_EQ(large.paths(0, 21'951).size(), 28 * 28);
}

}  // namespace
}  // namespace flitsim
