#include <gmock/gmock.h>

#include <map>

#include "routing/analysis/permutation_conflict.h"
#include "routing/analysis/route_map.h"
#include "routing/analysis/turn_flows.h"
#include "tests/routing/routed.h"

namespace flitsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Mapping transpose(std::uint32_t side) {
  std::vector<std::uint32_t> map(std::size_t{side} * side);
  for (std::uint32_t node = 0; node < map.size(); ++node)
    map[node] = node % side * side + node / side;
  return Mapping(map);
}

double uniform_bound(const Routed& network, int ports = 1) {
  const std::uint32_t nodes = network.topology().graph.nodes();
  return nodes / network.load(AllPairs(nodes), ports).peak;
}

TEST(ChannelLoad, GivesTheKnownBounds) {
  EXPECT_NEAR(uniform_bound({"mesh dims=8,8", "xy"}), 4.0 / 8, 1e-9);
  EXPECT_NEAR(uniform_bound({"torus dims=12,12", "dimension_order"}), 8.0 / 12, 1e-9);
  EXPECT_NEAR(uniform_bound({"mesh dims=8,8 duplex=half", "xy"}), 2.0 / 8, 1e-9);
  EXPECT_NEAR(Routed("mesh dims=8,8", "xy").load(transpose(8)).peak, 7, 1e-9);
  EXPECT_NEAR(Routed("mesh dims=8,8", "o1turn").load(transpose(8)).peak, 3.5, 1e-9);
}

TEST(ChannelLoad, CountsThePorts) {
  const Routed cube("hypercube dimension=3", "ecube");
  EXPECT_NEAR(uniform_bound(cube), 1, 1e-9);
  EXPECT_NEAR(uniform_bound(cube, 0), 2, 1e-9);
  const ChannelLoad hotspot = cube.load(Mapping({7, 7, 7, 7, 7, 7, 7, 7}));
  EXPECT_NEAR(hotspot.peak, 7, 1e-9);
  EXPECT_THAT(hotspot.busiest, HasSubstr("ejection port of 7"));
}

TEST(ChannelLoad, CountsEachLinksOwnSpeed) {
  const Routed mesh("mesh dims=2,2", "xy");
  const Timing timing{.base = {.tw = Tick{2}}, .links = {{.tw = Tick{2}}, {.tw = Tick{10}}}};
  const Mapping flow({3});
  EXPECT_DOUBLE_EQ(channel_load({mesh.topology(), mesh.routing(), flow, timing}).peak, 5);
  EXPECT_DOUBLE_EQ(channel_load({mesh.topology(), mesh.routing(), flow, timing, 1, true}).peak, 10);
}

TEST(ChannelLoad, IsInexactOnlyWhereCongestionSteers) {
  const Routed mesh("mesh dims=4,4", "west_first");
  EXPECT_FALSE(mesh.load(Mapping({5})).exact);
  EXPECT_TRUE(mesh.load(Mapping({3})).exact);

  const Routed buses("bus nodes=6 buses=2", "direct");
  EXPECT_TRUE(buses.load(AllPairs(6)).exact);
  EXPECT_NEAR(buses.load(AllPairs(6)).peak, 6 * 5 / 2.0, 1e-9);
}

/// Hides that a routing has phases, and lets a test change its hops.
class Altered final : public Routing {
 public:
  using Change = void (*)(Candidate&);
  Altered(const Routing& inner, Change change) : inner_(inner), change_(change) {}

  void route(const Header& header, Candidates& out) const override {
    inner_.route(header, out);
    for (Candidate& hop : out.all()) change_(hop);
  }
  std::uint64_t starts(Node from, Node to) const override { return inner_.starts(from, to); }
  RouteState start(Node from, Node to, std::uint64_t which) const override {
    return inner_.start(from, to, which);
  }
  Choice choice() const override { return inner_.choice(); }
  bool has_escape() const override { return inner_.has_escape(); }
  int vc_classes() const override { return inner_.vc_classes(); }

 private:
  const Routing& inner_;
  Change change_;
};

TEST(ChannelLoad, OfTwoPhasesTakenApartEqualsThatOfTheWholeWalk) {
  for (const char* routing : {"valiant", "valiant base=o1turn"}) {
    const Routed network("mesh dims=4,3", routing);
    const Altered whole(network.routing(), [](Candidate&) {});
    const Timing timing{.base = {.tw = Tick{3}}, .links = {{.tw = Tick{3}}, {.tw = Tick{4}}}};
    for (const Mapping& demand :
         {Mapping({11, 10, 7, 8, 6, 3, 2, 1, 9, 4, 5, 0}), Mapping({5}), Mapping({5, 5, 5, 5})}) {
      const ChannelLoad apart =
          channel_load({network.topology(), network.routing(), demand, timing});
      const ChannelLoad walked = channel_load({network.topology(), whole, demand, timing});
      EXPECT_THAT(apart.channels, testing::Pointwise(testing::DoubleNear(1e-9), walked.channels));
      EXPECT_NEAR(apart.peak, walked.peak, 1e-9);
    }
  }
}

/// On a hypercube: random shortest hops, with random weights and states, and some offered twice.
/// Many destinations share each answer, and many do not.
class Erratic final : public Routing {
 public:
  explicit Erratic(std::uint64_t seed) : seed_(seed) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t differing = header.at.index ^ header.destination.index;
    Random random(seed_, header.at.index + (16 * (header.state % 3)), Purpose::route);
    for (std::uint64_t left = 1 + random.below(3); left > 0; --left) {
      auto port = static_cast<std::uint32_t>(random.below(4));
      while ((differing >> port & 1U) == 0) port = (port + 1) % 4;
      out.add({.port = Port{port},
               .vc_class = static_cast<std::uint8_t>(random.below(2)),
               .weight = static_cast<std::uint16_t>(1 + (random.below(4) / 3)),
               .state = random.below(3) << (20 * random.below(3))});
    }
  }
  std::uint64_t starts(Node from, Node /*to*/) const override { return 1 + (from.index % 2); }
  RouteState start(Node /*from*/, Node /*to*/, std::uint64_t which) const override {
    return 5 * which;
  }
  Choice choice() const override { return Choice::oblivious; }
  int vc_classes() const override { return 2; }

 private:
  std::uint64_t seed_;
};

/// Follows every path by itself.
struct PathByPath {
  using Kinds = std::vector<std::uint32_t>;

  void follow(const Header& header, std::uint32_t from, Kinds kinds, double flow) {
    if (header.arrived()) {
      turns[{from, graph.channels() + header.at.index}] += flow;
      paths[kinds] += flow;
      return;
    }
    Candidates hops;
    routing.route(header, hops);
    double total = 0;
    for (const Candidate& hop : hops.all()) total += hop.weight;
    kinds.emplace_back();
    for (const Candidate& hop : hops.all()) {
      const Channel channel = graph.channel(header.at, hop.port);
      const double part = flow * hop.weight / total;
      turns[{from, channel.index}] += part;
      classes[{channel.index, hop.vc_class}] += part;
      kinds.back() = kind_of[channel.index];
      follow({graph.target(channel), header.destination, hop.state}, channel.index, kinds, part);
    }
  }

  const Graph& graph;
  const Routing& routing;
  Kinds kind_of;
  std::map<Kinds, double> turns = {};
  std::map<Kinds, double> classes = {};
  std::map<Kinds, double> paths = {};
};

TEST(TurnFlows, EqualTheSumsOverAllPaths) {
  const Routed cube("hypercube dimension=4", "ecube");
  const Graph& graph = cube.topology().graph;
  const Timing timing{.base = {.tw = Tick{1}}, .links = std::vector(4, LinkTiming{.tw = Tick{1}})};
  for (std::uint32_t seed = 0; seed < 6; ++seed) {
    const Erratic routing(seed);
    PathByPath sums{graph, routing, PathByPath::Kinds(graph.channels())};
    for (std::uint32_t id = 0; id < graph.channels(); ++id)
      sums.kind_of[id] = id % (1 + (seed % 3));
    for (std::uint32_t pair = 0; pair < 256; ++pair) {
      const Node from{pair / 16};
      const Node to{pair % 16};
      const std::uint64_t starts = from == to ? 1 : routing.starts(from, to);
      for (std::uint64_t which = 0; which < starts; ++which) {
        sums.follow({from, to, routing.start(from, to, which)}, graph.channels() + from.index, {},
                    1 / static_cast<double>(starts));
      }
    }
    const TurnFlows flows = turn_flows({cube.topology(), routing, AllPairs(16), timing},
                                       sums.kind_of, false, [](std::size_t) {});
    for (const auto& turn : flows.turns) sums.turns[{turn.from, turn.to}] -= turn.flow;
    for (const auto& used : flows.vc_classes)
      sums.classes[{used.channel.index, used.vc_class}] -= used.flow;
    for (const auto& path : flows.paths) sums.paths[path.kinds] -= path.flow;
    for (const auto& left : {sums.turns, sums.classes, sums.paths})
      EXPECT_THAT(left, testing::Each(testing::Pair(testing::_, testing::DoubleNear(0, 1e-9))));
  }
}

TEST(TurnFlows, KnowTheSizeOfTheFlowsOfAPermutation) {
  const Routed line("line nodes=5", "dimension_order");
  const Timing timing{.base = {.tw = Tick{2}}, .links = {{.tw = Tick{2}}}};
  const std::vector<std::uint32_t> kinds(line.topology().graph.channels());
  const TurnFlows flows = turn_flows({line.topology(), line.routing(), Mapping({3, 4}), timing},
                                     kinds, false, [](std::size_t) {});
  EXPECT_EQ(std::ranges::max(flows.turns, {}, &TurnFlows::Turn::flow).flow, 1);
  for (const TurnFlows::Turn& turn : flows.turns)
    EXPECT_EQ(turn.own_pair, turn.from < kinds.size() ? 0.5 : 0);
}

TEST(ChannelLoad, NamesALoopOfTheRouting) {
  const Routed ring("ring nodes=5", "dimension_order");
  const Altered circling(ring.routing(),
                         [](Candidate& hop) { hop = {.port = Port{1 - hop.port.index}}; });
  const Timing timing{.base = {.tw = Tick{1}}, .links = {{.tw = Tick{1}}}};
  EXPECT_THAT([&] { channel_load({ring.topology(), circling, Mapping({2}), timing}); },
              ThrowsMessage<InputError>(HasSubstr("the route loops")));
}

TEST(DeadlockProof, GivesTheCycleInOrder) {
  const Routed ring("ring nodes=4 unidirectional=true", "dimension_order dateline=false");
  const Graph& graph = ring.topology().graph;
  const DeadlockProof proof = ring.prove();
  ASSERT_EQ(proof.cycle.size(), 4);
  for (std::size_t at = 0; at < 4; ++at) {
    EXPECT_EQ(graph.target(proof.cycle[at].channel),
              graph.source(proof.cycle[(at + 1) % 4].channel));
  }
}

TEST(DeadlockProof, FailsWhenAnAlgorithmLosesItsVcClasses) {
  for (const char* routing : {"o1turn", "valiant", "adaptive"}) {
    const Routed network("mesh dims=3,3", routing);
    const Altered merged(network.routing(), [](Candidate& hop) { hop.vc_class = kAnyVc; });
    for (const bool whole_packets : {false, true}) {
      EXPECT_TRUE(network.prove(whole_packets).deadlock_free()) << routing;
      EXPECT_FALSE(
          prove_deadlock_freedom({network.topology(), merged, 2, whole_packets}).deadlock_free())
          << routing;
    }
  }
}

TEST(DeadlockProof, FailsWithoutTheEscape) {
  const Routed network("mesh dims=3,3", "adaptive");
  const Altered no_escape(network.routing(), [](Candidate& hop) { hop.escape = false; });
  const DeadlockProof proof = prove_deadlock_freedom({network.topology(), no_escape, 2});
  EXPECT_FALSE(proof.deadlock_free());
  EXPECT_TRUE(proof.adaptive);
}

// A worm for 3 holds the escape link 0 -> 1, takes the adaptive VC to 2 and waits for the escape
// link 2 -> 3, while a worm for 1 does the reverse. A whole packet holds nothing behind it.
TEST(DeadlockProof, CountsIndirectDependenciesOnlyForWorms) {
  const Routed network("complete nodes=4", "table", 0,
                       "node,dst,next,vc,escape\n"
                       "0,3,1,0,true\n1,3,2,1,false\n1,3,3,0,true\n2,3,3,0,true\n"
                       "2,1,3,0,true\n3,1,0,1,false\n3,1,1,0,true\n0,1,1,0,true\n");
  EXPECT_EQ(network.prove().cycle.size(), 2);
  EXPECT_TRUE(network.prove(true).deadlock_free());
}

TEST(DeadlockProof, HoldsForAdaptiveRoutingOnToriWithSpareVcs) {
  for (const char* topology :
       {"torus dims=4,5", "torus dims=6,3,2", "torus dims=3,4 unidirectional=true"}) {
    for (const int vcs : {3, 4, 64})
      EXPECT_TRUE(Routed(topology, "adaptive", vcs).prove().deadlock_free());
  }
}

TEST(DeadlockProof, TakesALargeTwoPhaseRoutingApart) {
  EXPECT_TRUE(Routed("torus dims=16,16", "valiant", 5).prove().deadlock_free());
}

TEST(DeadlockProof, RefusesANetworkPastItsLimit) {
  EXPECT_THAT([] { Routed("ring nodes=100000", "dimension_order").prove(); },
              ThrowsMessage<InputError>(HasSubstr("limited to")));
}

TEST(PermutationConflict, NamesTwoMessagesThatShareALinkOrMedium) {
  const auto conflict = [](const Routed& network, const Demand& demand) {
    return find_permutation_conflict(network.topology(), network.routing(), demand);
  };
  const Routed line("line nodes=4", "dimension_order");
  EXPECT_FALSE(conflict(line, Mapping({3, 3})));
  EXPECT_FALSE(conflict(line, AllPairs(4)));
  EXPECT_FALSE(conflict(line, Mapping({1, 0, 3, 2})).value().shared);
  EXPECT_TRUE(
      conflict({"line nodes=4 duplex=half", "dimension_order"}, Mapping({1, 0})).value().shared);

  const PermutationConflict blocked = conflict(line, Mapping({2, 3})).value();
  EXPECT_TRUE(blocked.certain);
  EXPECT_EQ(line.topology().graph.source(blocked.shared.value().channel), Vertex{1});
  EXPECT_EQ(blocked.shared->first_source, Node{0});
  EXPECT_EQ(blocked.shared->second_destination, Node{3});
  EXPECT_FALSE(conflict({"mesh dims=3,3", "o1turn"}, transpose(3)).value().certain);
}

}  // namespace
}  // namespace flitsim
