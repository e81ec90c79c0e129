#include <gmock/gmock.h>

#include "core/topology/metrics/metrics.h"
#include "routing/analysis/deadlock.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "sim/config/scenario.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

std::string routed_config(const std::string& topology, const std::string& routing = "null") {
  return "topology: {type: " + topology + "}\nrouting: " + routing + "\n";
}

void expect_sound(const std::string& config, int vcs) {
  const Scenario scenario = network_of(config);
  const AllPairs all(scenario.topology().graph.nodes());
  EXPECT_NO_THROW(require_routes(scenario.topology(), scenario.routing(), all)) << config;
  EXPECT_EQ(scenario.routing().vc_classes(), vcs) << config;
  EXPECT_TRUE(
      prove_deadlock_freedom({scenario.topology(), scenario.routing(), vcs}).deadlock_free())
      << config;
}

TEST(FamilyRouting, DefaultsAreShortestAndDeadlockFree) {
  const std::pair<const char*, int> cases[] = {
      {"complete, nodes: 5", 1},
      {"star, nodes: 6", 1},
      {"bus, nodes: 4, buses: 2", 1},
      {"crossbar, nodes: 5", 1},
      {"chordal_ring, nodes: 64, chords: [8]", 2},
      {"chordal_ring, nodes: 53, chords: [20]", 3},
      {"pm2i, nodes: 32", 1},
      {"hex, dims: [4, 5]", 1},
      {"hex, dims: [1, 3]", 1},
      {"hyperx, dims: [3, 1, 4]", 1},
      {"tree, arity: 3, height: 3", 1},
      {"tree, height: 4, rings: half", 1},
      {"tree, arity: 5, height: 2, rings: half", 1},
      {"switch_tree, arity: 3, height: 3, fat: true", 1},
      {"fat_tree, arity: 4, levels: 3, taper: [2, 4/3]", 1},
      {"omega, nodes: 16", 1},
      {"omega, nodes: 2", 1},
      {"baseline, nodes: 16", 1},
      {"butterfly, radix: 3, stages: 3", 1},
      {"benes, nodes: 16", 1},
      {"clos, n: 3, m: 2, r: 4", 1},
      {"dragonfly, p: 2, a: 3, h: 1, groups: 1", 1},
      {"torus, dims: [4, 5], concentration: 3", 2},
      {"clusters, outer: {type: mesh, dims: [2, 3]}, inner: {type: star, nodes: 4}", 1},
      {"clusters, outer: {type: ring, nodes: 5}, inner: {type: mesh, dims: [3, 3]}, gateway: [1, "
       "1]",
       2},
      {"clusters, outer: {type: ring, nodes: 5}, inner: {type: crossbar, nodes: 3}", 2},
      {"clusters, outer: {type: crossbar, nodes: 3}, inner: {type: line, nodes: 1}", 2},
      {"clusters, outer: {type: omega, nodes: 4}, inner: {type: fat_tree, levels: 2}", 2},
  };
  for (const auto& [topology, vcs] : cases) {
    expect_sound(routed_config(topology), vcs);
    const Scenario scenario = network_of(routed_config(topology));
    const std::uint32_t nodes = scenario.topology().graph.nodes();
    double links = 0;
    for (Node from; from.index < nodes; ++from.index) {
      for (Node to; to.index < nodes; ++to.index) {
        if (from != to)
          links += static_cast<double>(
              trace_route(scenario.topology(), scenario.routing(), from, to).steps.size());
      }
    }
    EXPECT_DOUBLE_EQ(links / nodes / (nodes - 1), measure_distances(scenario.topology().graph).mean)
        << topology;
  }
}

TEST(FamilyRouting, DragonfliesOfAnyShapeAreSound) {
  for (const char* shape :
       {"a: 4, h: 2", "a: 4, h: 3, groups: 3", "a: 5, h: 2, groups: 4", "a: 1, h: 3"}) {
    const std::string topology = std::string("dragonfly, p: 2, ") + shape;
    expect_sound(routed_config(topology, "minimal"), 2);
    expect_sound(routed_config(topology, "valiant"), 3);
    expect_sound(routed_config(topology, "ugal"), 3);
  }
}

TEST(FamilyRouting, AlgorithmsWorkInsideOtherTopologies) {
  const std::string meshes =
      "clusters, outer: {type: mesh, dims: [3, 2]}, inner: {type: mesh, dims: [2, 3]}";
  expect_sound(routed_config("mesh, dims: [3, 3], concentration: 2", "adaptive"), 2);
  expect_sound(routed_config("mesh, dims: [3, 3], concentration: 2", "valiant"), 2);
  expect_sound(routed_config(meshes, "west_first"), 2);
  expect_sound(routed_config(meshes, "o1turn"), 4);
  expect_sound(routed_config(meshes, "{type: hierarchical, outer: adaptive, inner: valiant}"), 4);
  expect_sound(routed_config(meshes, "{type: hierarchical, outer: valiant, inner: adaptive}"), 4);
  expect_sound(
      routed_config("clusters, outer: {type: mesh, dims: [3, 2]}, inner: {type: star, nodes: "
                    "3}, concentration: 2",
                    "odd_even"),
      1);
  expect_sound(
      routed_config("clusters, outer: {type: line, nodes: 2}, inner: {type: " + meshes + "}"), 4);
  expect_sound(routed_config("switch_tree, height: 3, fat: true, failed_links: [[8, 12]]", "nca"),
               1);
}

class FamilyCommands : public testing::Test, protected Sandbox {
 protected:
  double accepted(const std::string& network, const std::string& traffic) const {
    return json("run", network + "traffic: " + traffic +
                           "\nrun: {warmup: 500, measure: 1500}")["load.accepted"]
        .number();
  }
};

TEST_F(FamilyCommands, XorTagShowsEachSwitch) {
  const std::string omega = routed_config("omega, nodes: 8", "xor_tag");
  expect_sound(omega, 1);
  EXPECT_THAT(command("route", omega, {"0b010", "0b111"}).out,
              testing::ContainsRegex("cross(.|\n)*straight(.|\n)*cross"));
  EXPECT_EQ(json("route", omega, {"2", "7"})["path"],
            json("route", routed_config("omega, nodes: 8"), {"2", "7"})["path"]);
}

TEST_F(FamilyCommands, OfflineRoutingPassesAnyPermutation) {
  const std::string traffic =
      "traffic: {type: permutation, function: random, count: 1, size: 20}\nseed: ";
  for (const char* topology : {"benes, nodes: 64", "clos, n: 5, m: 5, r: 7"}) {
    for (const char* seed : {"1", "2", "3", "4"}) {
      EXPECT_EQ(
          json("run", routed_config(topology, "offline") + traffic + seed)["model.exact_share"]
              .number(),
          1)
          << topology;
    }
    EXPECT_LT(json("run", routed_config(topology) + traffic + "1")["model.exact_share"].number(), 1)
        << topology;
  }
  EXPECT_THAT(
      command("run", routed_config("clos, n: 5, m: 3, r: 7", "offline") + traffic + "1").err,
      HasSubstr("needs 5 middle switches"));
  EXPECT_THAT(command("run", routed_config("benes, nodes: 8", "offline") +
                                 "traffic: {type: uniform, load: 0.1}")
                  .err,
              HasSubstr("a permutation"));
}

TEST_F(FamilyCommands, DetoursBeatMinimalRoutingOnTheDragonflysWorstCase) {
  const std::string dragonfly = "dragonfly, p: 2, a: 4, h: 2";
  const std::string next_group = "{type: permutation, function: {type: shift, by: 8}, load: 0.25}";
  // A group's 8 nodes share one link.
  EXPECT_THAT(accepted(routed_config(dragonfly, "minimal"), next_group),
              testing::AllOf(testing::Gt(0.08), testing::Le(1.0 / 8)));
  EXPECT_NEAR(accepted(routed_config(dragonfly, "valiant"), next_group), 0.25, 0.02);
  EXPECT_NEAR(accepted(routed_config(dragonfly, "ugal"), next_group), 0.25, 0.02);
}

TEST_F(FamilyCommands, UpLinksAndParallelLinksAreAllUsed) {
  const std::string across = "{type: permutation, function: bit_complement, load: 0.5}";
  EXPECT_NEAR(accepted(routed_config("switch_tree, height: 4"), across), 1.0 / 8, 0.01);
  EXPECT_NEAR(accepted(routed_config("switch_tree, height: 4, fat: true"), across), 0.5, 0.03);
  for (const std::string spread : {"random", "adaptive", "destination"}) {
    EXPECT_NEAR(accepted(routed_config("fat_tree, arity: 4, levels: 2",
                                       "{type: nca, spread: " + spread + "}"),
                         across),
                0.5, 0.03)
        << spread;
  }
}

}  // namespace
}  // namespace flitsim
