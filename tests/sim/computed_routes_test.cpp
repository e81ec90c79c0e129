// Default routes on graphs from files, and round failures.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

const std::string kUniform = "traffic: {type: uniform, load: 0.01}\n";
const std::string kPermutation =
    "switching: cut_through\ntiming: {th: 500ns, bandwidth: 400Gb/s}\n"
    "framing: {packet: 4KiB, flit: 4KiB}\n"
    "traffic: {type: permutation, function: random, count: 1, size: 1MiB}\n";

std::string network(const std::string& topology) { return "topology: {type: " + topology + "}\n"; }

class Routes : public testing::Test, protected Sandbox {
 protected:
  /// Expects the routing to be sound.
  Field check(const std::string& config) const {
    const Outcome outcome = command("check", config + kUniform, {"--json"});
    EXPECT_EQ(outcome.exit_code, 0) << config << outcome.out << outcome.err;
    return outcome.json();
  }
  double bound(const std::string& topology) const {
    return check(network(topology))["load.bound"].number();
  }
  std::string exported(const std::string& topology) const {
    command("topology", network(topology), {"--export", path("net.csv")});
    return "graph, file: net.csv";
  }
  double accepted(const std::string& topology, const std::string& more = "") const {
    return json("run", network(topology) + more +
                           "traffic: {type: uniform, load: 0.95, size: 4}\n"
                           "run: {warmup: 300, measure: 700}")["load.accepted"]
        .number();
  }
  double longest(const std::string& config) const {
    return json("run", config)["latency.max"].number();
  }
};

TEST_F(Routes, TakeTheFastPathWhateverItsName) {
  for (const std::string slow : {"core", "spine"}) {
    write("net.csv",
          fmt::format("from,to,latency,bandwidth\na,local,1us,300GB/s\nb,local,1us,300GB/s\n"
                      "c,local2,1us,300GB/s\nd,local2,1us,300GB/s\na,{0},1us,25GB/s\n"
                      "b,{0},1us,25GB/s\nc,{0},1us,25GB/s\nd,{0},1us,25GB/s\n",
                      slow));
    EXPECT_NEAR(longest(network("graph, file: net.csv, switches: ['local*', " + slow + "]") +
                        "framing: {word: 1KiB}\n"
                        "traffic: {type: messages, list: [{src: a, dst: b, size: 3MiB}]}"),
                12'486, 0.5);
  }
}

TEST_F(Routes, PassThroughAHostOnlyWhereThereIsNoOtherWay) {
  const std::string servers =
      "from,to\na0,sw_servera\na0,sw_rail0\na1,sw_servera\na1,sw_rail1\n"
      "b0,sw_serverb\nb0,sw_rail0\nb1,sw_serverb\nb1,sw_rail1\n";
  const std::string config = network("graph, file: net.csv, switches: ['sw*']");
  write("net.csv", servers + "sw_rail0,sw_spine\nsw_rail1,sw_spine\n");
  EXPECT_THAT(command("route", config, {"a0", "b1"}).out, HasSubstr("sw_spine"));
  EXPECT_EQ(check(config)["vcs"], Field(1));
  write("net.csv", servers);
  EXPECT_EQ(json("route", config, {"a0", "b1"})["hops"], Field(4));
  check(config);
}

TEST_F(Routes, NeverPassThroughAProcessorOfAMultistageNetwork) {
  for (const std::string routing : {"null", "table", "adaptive", "fault_tolerant"}) {
    const Field result =
        json("check", network("omega, nodes: 8, failed_switches: [13]") + "routing: " + routing);
    EXPECT_EQ(result["unreachable"].items().size(), 16) << routing;
  }
  for (int seed = 0; seed < 10; ++seed) {
    check(network(fmt::format("benes, nodes: 8, failed_links: {{count: 6, seed: {}}}", seed)));
  }
}

TEST_F(Routes, OfAFatTreeLoseOnlyTheUplinkThatFailed) {
  const std::string tree = "fat_tree, arity: 16, levels: 2";
  const double intact = longest(network(tree) + kPermutation);
  const Field failed = json("run", network(tree + ", failed_links: [[256, 272]]") + kPermutation);
  EXPECT_EQ(failed["config.routing.type"], Field("nca"));
  EXPECT_LE(failed["latency.max"].number(), 1.1 * intact);
  EXPECT_NEAR(longest(network(exported(tree)) + kPermutation), intact, 0.1 * intact);
}

TEST_F(Routes, KeepTheCapacityThatDidNotFail) {
  // The share that is left of the cut through the failed link.
  for (const auto& [topology, link, left] :
       {std::tuple("mesh, dims: [8, 8]", "27, 28", 7 / 8.0),
        {"torus, dims: [8, 8]", "27, 28", 15 / 16.0},
        {"fat_tree, arity: 4, levels: 3", "64, 80", 3 / 4.0},
        {"fat_tree, arity: 4, levels: 3", "80, 96", 15 / 16.0},
        {"hyperx, dims: [6, 6], concentration: 6", "216, 217", 9 / 10.0},
        {"clos, n: 4, m: 4, r: 4", "16, 20", 3 / 4.0}}) {
    EXPECT_GE(bound(fmt::format("{}, failed_links: [[{}]]", topology, link)),
              0.92 * left * bound(topology))
        << topology;
  }
}

TEST_F(Routes, AreSoundRoundRandomFailuresInEveryFamily) {
  for (const std::string topology :
       {"mesh, dims: [4, 4]", "torus, dims: [4, 3], concentration: 2", "hypercube, dimension: 4",
        "torus, dims: [4, 4], unidirectional: true", "hyperx, dims: [3, 3]", "hex, dims: [4, 4]",
        "dragonfly, p: 2, a: 3, h: 1", "fat_tree, arity: 2, levels: 4", "clos, n: 2, m: 4, r: 3",
        "chordal_ring, nodes: 12, chords: [4]",
        "clusters, outer: {type: ring, nodes: 4}, inner: {type: mesh, dims: [2, 2]}"}) {
    for (const std::string vcs : {"null", "2", "3"}) {
      check(fmt::format("{}router: {{vcs: {}}}\nseed: {}\n",
                        network(topology + ", failed_links: 3"), vcs, vcs == "null" ? "1" : vcs));
    }
  }
}

TEST_F(Routes, ReserveAVcOnlyOnLinksWhereADetourNeedsIt) {
  const std::string failed = network("mesh, dims: [6, 6], failed_links: [[14, 15]]");
  const auto hop = [&](const std::string& more) {
    return command("route", failed + more, {"34", "35"}).out;
  };
  EXPECT_THAT(hop("router: {vcs: 2}"), HasSubstr("any"));
  EXPECT_THAT(hop(""), testing::Not(HasSubstr("any")));
}

TEST_F(Routes, ShareTheVcsThatAreGivenAndSoLoseLittleThroughput) {
  for (const auto& [topology, link, vcs, least] :
       {std::tuple("torus, dims: [8, 8]", "27, 28", 2, 0.87),
        {"torus, dims: [8, 8]", "27, 35", 4, 0.87},
        {"dragonfly, p: 2, a: 4, h: 2", "93, 106", 4, 0.9}}) {
    const std::string more = fmt::format("router: {{vcs: {}}}\n", vcs);
    EXPECT_GE(accepted(fmt::format("{}, failed_links: [[{}]]", topology, link), more),
              least * accepted(topology, more))
        << topology;
  }
  const std::string mesh = network("mesh, dims: [8, 8], failed_links: [[27, 28]]");
  EXPECT_GE(check(mesh + "router: {vcs: 2}\n")["load.bound"].number(),
            0.88 * 7 / 8 * bound("mesh, dims: [8, 8]"));
}

TEST_F(Routes, OfAnyBaseAreSoundOnSharedVcs) {
  for (const auto& [topology, base, vcs] : {std::tuple("mesh, dims: [5, 4]", "xy", 1),
                                            {"mesh, dims: [5, 4]", "odd_even", 2},
                                            {"mesh, dims: [4, 4]", "o1turn", 2},
                                            {"torus, dims: [6, 3]", "dor", 2},
                                            {"dragonfly, p: 1, a: 3, h: 2", "ugal", 3},
                                            {"hex, dims: [4, 5]", "hex_order", 1}}) {
    for (int seed = 1; seed <= 3; ++seed) {
      check(fmt::format(
          "{}routing: {{type: fault_tolerant, base: {}}}\nrouter: {{vcs: {}}}\n",
          network(fmt::format("{0}, failed_links: {{count: {1}, seed: {1}}}", topology, seed)),
          base, vcs));
    }
  }
}

TEST_F(Routes, RoundARingGoBothWaysAtHalfWay) {
  // A node's messages to the other n - 1 take n^2 / 4 hops, half of them each way.
  for (const auto& [topology, most] :
       {std::pair("ring, nodes: 16", 15 / 32.0), {"torus, dims: [8, 3]", 23 / 24.0}}) {
    EXPECT_NEAR(bound(topology), most, 1e-9) << topology;
    EXPECT_NEAR(bound(exported(topology)), most, 1e-9) << topology;
  }
  EXPECT_NEAR(check(network("ring, nodes: 16") + "routing: {ties: coordinate_sum}\n")["load.bound"]
                  .number(),
              15 / 36.0, 1e-9);
}

TEST_F(Routes, KeepTheFamilysPathWhereItStillWorks) {
  const std::string failed = network("mesh, dims: [4, 4], failed_links: [[5, 6]]");
  const Field route = json("route", failed, {"0", "15"});
  EXPECT_EQ(route["path"], json("route", network("mesh, dims: [4, 4]"), {"0", "15"})["path"]);
  EXPECT_EQ(route["only_path"], Field(true));
  EXPECT_EQ(json("route", failed, {"4", "15"})["only_path"], Field(false));
}

TEST_F(Routes, OfANamedAlgorithmTakeDetoursOnlyWhenAsked) {
  const std::string failed = network("mesh, dims: [4, 4], failed_links: [[5, 6]]");
  EXPECT_THAT(command("run", failed + kUniform + "routing: xy").err, HasSubstr("fault_tolerant"));
  for (const std::string base : {"xy", "west_first", "o1turn", "odd_even"}) {
    check(failed + "routing: {type: fault_tolerant, base: " + base + "}\n");
  }
}

TEST_F(Routes, OfADragonflyKeepTheirAlgorithmRoundFailures) {
  const std::string intact = "dragonfly, p: 2, a: 4, h: 2";
  for (const std::string routing :
       {"routing: minimal\n", "routing: ugal\n", "routing: valiant\n"}) {
    // A local link and a global one.
    const std::string failed = network(intact + ", failed_links: [[72, 73], [93, 106]]") + routing;
    const Field after = check(failed);
    EXPECT_EQ(json("route", failed, {"24", "40"})["path"],
              json("route", network(intact) + routing, {"24", "40"})["path"]);
    EXPECT_LE(after["vcs"].integer(), 6) << routing;
  }
}

TEST_F(Routes, RoundFailuresAreTheSameWhenASavedRunIsRepeated) {
  for (const std::string topology : {"torus, dims: [5, 4]", "fat_tree, arity: 3, levels: 2"}) {
    const std::string config =
        network(topology + ", failed_links: 2") + "traffic: {type: uniform, count: 20, size: 4}";
    const Field first = json("run", config);
    EXPECT_EQ(json("run", to_json(first["config"]))["latency"], first["latency"]) << topology;
  }
}

TEST_F(Routes, OfAnExportedGraphCarryAsMuchAsTheFamilys) {
  for (const std::string topology :
       {"mesh, dims: [8, 8]", "torus, dims: [8, 8]", "hypercube, dimension: 5, concentration: 4",
        "hyperx, dims: [4, 4], concentration: 6", "fat_tree, arity: 4, levels: 3, taper: 2",
        "dragonfly, p: 4, a: 4, h: 2", "benes, nodes: 16", "clos, n: 4, m: 3, r: 4",
        "switch_tree, height: 4, fat: true", "bus, nodes: 6, buses: 2"}) {
    EXPECT_GE(bound(exported(topology)), 0.93 * bound(topology)) << topology;
  }
}

TEST_F(Routes, OfAnExportedGraphSaturateWhereTheFamilysDo) {
  for (const std::string topology :
       {"mesh, dims: [8, 8]", "torus, dims: [7, 6]", "hypercube, dimension: 5",
        "hyperx, dims: [4, 4], concentration: 4", "fat_tree, arity: 4, levels: 3",
        "benes, nodes: 32", "ring, nodes: 16", "dragonfly, p: 2, a: 4, h: 2"}) {
    EXPECT_NEAR(accepted(exported(topology)) / accepted(topology), 1, 0.12) << topology;
  }
}

TEST_F(Routes, OfAFamilyCarryAboutAsMuchAsAComputedTable) {
  for (const std::string topology : {"hex, dims: [6, 6]", "chordal_ring, nodes: 64, chords: [8]"}) {
    EXPECT_GE(bound(topology), 0.88 * bound(exported(topology))) << topology;
    EXPECT_GE(accepted(topology, "router: {vcs: 2}\n"),
              0.9 * accepted(exported(topology), "router: {vcs: 2}\n"))
        << topology;
  }
}

TEST_F(Routes, OfAnExportedGridAreSoundRoundFailures) {
  for (const std::string topology :
       {"mesh, dims: [4, 3, 2]", "torus, dims: [5, 6], concentration: 2",
        "torus, dims: [3, 4], unidirectional: true"}) {
    check(network(exported(topology)) + "router: {vcs: 3}\n");
    check(network(exported(topology)));
    check(network(exported(topology) + ", failed_links: 2"));
    check(network(exported(topology)) + "routing: adaptive\n");
  }
}

TEST_F(Routes, MakeDoWithTheVcsOfAClass) {
  const std::string config =
      network("torus, dims: [6, 6], failed_links: [[0, 1]]") +
      "router: {vcs: 2, pipeline: {classes: [{vcs: 0}, {vcs: 1}]}}\n"
      "traffic: {type: uniform, count: 20, size: 1, class: 0, reply: {size: 5, class: 1}}\n";
  for (const std::string routing : {"routing: null", "routing: table"}) {
    EXPECT_EQ(command("check", config + routing).exit_code, 0);
    EXPECT_EQ(json("run", config + routing)["status"], Field("completed"));
  }
}

}  // namespace
}  // namespace flitsim
