// Clusters with several gateways, joined directly or by an interposer.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "routing/analysis/deadlock.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "sim/config/scenario.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Four chiplets of 4x4 nodes.
std::string chiplets(const std::string& options) {
  return "topology: {type: clusters, outer: {type: mesh, dims: [2, 2]}, "
         "inner: {type: mesh, dims: [4, 4]}, " +
         options + "}\n";
}

struct GatewayUse {
  /// By node of a chiplet, the pairs that leave chiplet 0 there, and those that enter it.
  std::map<std::uint32_t, int> leaving;
  std::map<std::uint32_t, int> entering;
  /// The mean length of the way out.
  double hops = 0;
};

GatewayUse use_of_gateways(const std::string& config) {
  const Scenario scenario = network_of(config);
  const Graph& graph = scenario.topology().graph;
  const auto inside = [&](Node from, Node to) {
    std::vector<std::uint32_t> nodes;
    for (const auto& step : trace_route(scenario.topology(), scenario.routing(), from, to).steps) {
      const Vertex end = from.index < 16 ? graph.source(step.channel) : graph.target(step.channel);
      if (end.index < 16) nodes.push_back(end.index);
    }
    return nodes;
  };
  GatewayUse use;
  for (Node own; own.index < 16; ++own.index) {
    for (Node other{16}; other.index < 64; ++other.index) {
      const std::vector<std::uint32_t> out = inside(own, other);
      ++use.leaving[out.back()];
      ++use.entering[inside(other, own).front()];
      use.hops += static_cast<double>(out.size() - 1) / (16 * 48);
    }
  }
  return use;
}

TEST(Chiplets, EachQuarterUsesItsOwnGateway) {
  for (const std::string joined : {"join: same", "interposer: true"}) {
    for (const std::string gateways : {"[5, 6, 9, 10]", "[[3, 3], [0, 0], [0, 3], [3, 0]]"}) {
      const GatewayUse use = use_of_gateways(chiplets(joined + ", gateways: " + gateways));
      EXPECT_NEAR(use.hops, 1, 1e-9);
      for (const auto& [gateway, pairs] : use.leaving) EXPECT_EQ(pairs, 4 * 48) << gateway;
      EXPECT_EQ(use.entering, use.leaving);
    }
  }
}

TEST(Chiplets, GatewaysInOneCornerShareTheLoadUnlessToldNotTo) {
  const std::string config = chiplets("interposer: true, gateways: [0, 1, 4]");
  const GatewayUse balanced = use_of_gateways(config);
  EXPECT_EQ(balanced.leaving, (std::map<std::uint32_t, int>{{0, 256}, {1, 256}, {4, 256}}));
  EXPECT_EQ(balanced.entering, balanced.leaving);
  const GatewayUse nearest = use_of_gateways(config + "routing: {balance: false}");
  EXPECT_EQ(nearest.leaving.at(0), 48);
  EXPECT_NEAR(nearest.hops, 33.0 / 16, 1e-9);
  // Gateway 0 has a third of the 16 nodes, and all but itself go one hop further to reach it.
  EXPECT_NEAR(balanced.hops, nearest.hops + (16.0 / 3 - 1) / 16, 1e-9);
}

TEST(Chiplets, AMemoryControllerUsesEveryGateway) {
  const std::string config =
      chiplets("gateways: [5, 6, 9, 10], interposer: true, links: {global: {tw: 4}}") +
      "traffic: {type: uniform, load: 0.01, size: 1, destinations: [0, 19, 44, 63], reply: {size: "
      "5}}\n";
  const Sandbox box;
  const Field spread = box.json("check", config);
  const Field nearest = box.json("check", config + "routing: {balance: false}");
  EXPECT_GT(spread["load.bound"].number(), 3 * nearest["load.bound"].number());
  EXPECT_EQ(spread["deadlock_free"], true);
  const Field one_vc = box.json("check", config + "router: {vcs: 1}");
  EXPECT_EQ(one_vc["load.bound"], nearest["load.bound"]);
  EXPECT_EQ(one_vc["deadlock_free"], true);
}

TEST(Chiplets, TakeOneVcWhereNoCycleCanForm) {
  const auto vcs = [](const std::string& config) { return network_of(config).network().vcs; };
  EXPECT_EQ(vcs(chiplets("gateways: [5, 6, 9, 10]")), 1);
  EXPECT_EQ(vcs(chiplets("gateways: [5, 6, 9, 10], interposer: true")), 1);
  EXPECT_EQ(vcs(chiplets("gateways: [0, 3, 12, 15], interposer: true")), 2);
  EXPECT_EQ(vcs(chiplets("gateway: 5")), 2);
  EXPECT_EQ(vcs(chiplets("gateway: 5") + "router: {vcs: 1}"), 1);
}

TEST(Chiplets, RandomPlacementsAreDeadlockFree) {
  std::mt19937 random(1);
  const auto any = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  int with_one_vc = 0;
  for (int trial = 0; trial < 80; ++trial) {
    std::vector<int> gateways(6);
    std::iota(gateways.begin(), gateways.end(), 0);
    for (std::size_t i = 1; i < gateways.size(); ++i)
      std::swap(gateways[i], gateways[random() % i]);
    gateways.resize(2 + random() % 3);
    const std::array parts{
        any({"line, nodes: 2", "mesh, dims: [2, 2]", "ring, nodes: 4", "crossbar, nodes: 3"}),
        any({"mesh, dims: [3, 2]", "mesh, dims: [2, 4]", "line, nodes: 6", "star, nodes: 6",
             "complete, nodes: 6", "crossbar, nodes: 6", "ring, nodes: 6, unidirectional: true"}),
        any({"false", "false", "true", "{type: line, nodes: 1}", "{type: torus, dims: [4, 2]}"}),
        any({"null", "null", "{balance: false}", "adaptive", "{outer: valiant}"})};
    const std::string config = fmt::format(
        "topology: {{type: clusters, outer: {{type: {}}}, inner: {{type: {}}}, interposer: {}, "
        "gateways: [{}]}}\nrouting: {}",
        parts[0], parts[1], parts[2], fmt::join(gateways, ", "), parts[3]);
    SCOPED_TRACE(config);
    const Scenario scenario = network_of(config);
    const int vcs = scenario.network().vcs;
    EXPECT_NO_THROW(
        require_routes(scenario.topology(), scenario.routing(), AllPairs(scenario.topology())));
    EXPECT_TRUE(
        prove_deadlock_freedom({scenario.topology(), scenario.routing(), vcs}).deadlock_free());
    with_one_vc += vcs == 1 ? 1 : 0;
  }
  EXPECT_GT(with_one_vc, 5);
}

TEST(Chiplets, CrossEachClassOfLinkInItsOwnTime) {
  const Field result = Sandbox().json(
      "run", chiplets("gateways: [5, 6, 9, 10], interposer: true, "
                      "links: {global: {th: 10, tw: 2, buffer: auto}, interposer: {th: 100}}") +
                 "traffic: {type: messages, list: [{src: 0, dst: 63, size: 50}]}");
  // From corner to corner of the 4x4 interposer.
  EXPECT_EQ(result["latency.mean"].number(), 2 + 10 + (6 * 100) + 10 + 2 + (50 * 2));
}

TEST(Chiplets, AreCountedFromTheirInterposer) {
  const Scenario scenario = network_of(
      "topology: {type: clusters, inner: {type: mesh, dims: [4, 4]}, gateways: [5, 6, 9, 10], "
      "interposer: {type: mesh, dims: [6, 4]}}");
  EXPECT_THAT(scenario.topology().shape, ElementsAre(4, 4, 3, 2));
  EXPECT_THAT(
      Sandbox().command("check", "topology: {type: clusters, inner: {type: line, nodes: 2}}").err,
      HasSubstr("needs the key 'outer'"));
}

TEST(Chiplets, FacingGatewaysJoinTheEdges) {
  const Scenario scenario = network_of(chiplets("join: facing, gateways: [1, 13, 4, 7]"));
  const Topology& topology = scenario.topology();
  std::vector<std::pair<std::uint32_t, std::uint32_t>> links;
  for (const ChannelSpec& channel : topology.graph.specs()) {
    if (channel.from < channel.to && topology.link_classes[channel.link_class].name == "global") {
      links.emplace_back(channel.from.index, channel.to.index);
    }
  }
  EXPECT_THAT(links, ElementsAre(std::pair(7, 20), std::pair(13, 33), std::pair(29, 49),
                                 std::pair(39, 52)));
}

TEST(Chiplets, AreDrawnSideBySideOverTheirInterposer) {
  const Scenario scenario = network_of(chiplets("gateways: [5, 6, 9, 10], interposer: true"));
  const std::vector<Position>& positions = scenario.topology().positions;
  ASSERT_EQ(positions.size(), 64 + 16);
  EXPECT_THAT(positions[63], testing::FieldsAre(8, 8));
  EXPECT_THAT(positions[64], testing::FieldsAre(0.5, 0.5));
  EXPECT_THAT(positions[79], testing::FieldsAre(7.5, 7.5));
}

TEST(Chiplets, UgalInsideChoosesByItsQueuesThoughTheOuterLevelDraws) {
  const Sandbox sandbox;
  const std::string config =
      "topology: {type: clusters, outer: {type: mesh, dims: [2, 2]}, inner: {type: hyperx, dims: "
      "[3, 3]}}\nrouting: {type: hierarchical, outer: table}\n"
      "traffic: {type: uniform, load: 0.01}\nrun: {warmup: 0, measure: 1000}";
  const auto hops = [&](const std::string& inner) {
    return sandbox.json("run", config, setting({"routing.inner=" + inner}))["hops.mean"].number();
  };
  EXPECT_EQ(hops("{type: ugal, threshold: 1000}"), hops("minimal"));
}

TEST(Chiplets, RefuseWhatCannotBeBuilt) {
  const std::pair<const char*, const char*> cases[] = {
      {"gateway: 1, gateways: [2]", "either gateway or gateways"},
      {"gateways: []", "1 to 256 nodes"},
      {"gateways: [1, 1]", "listed twice"},
      {"gateways: [1, 16]", "0 to 15"},
      {"gateways: [4, 7], join: facing", "along dimension 1"},
      {"gateways: [0, 3, 12, 5], join: facing", "gateway 5 (1,1) faces no other"},
      {"interposer: true, join: facing", "no join together with an interposer"}};
  for (const auto& [options, reason] : cases) {
    const Outcome outcome = Sandbox().command("check", chiplets(options));
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
}

}  // namespace
}  // namespace flitsim
