#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "sim/config/scenario.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

const std::string kWholeMessages =
    "timing: {ts: 1us, th: 500ns, bandwidth: 50GB/s}\n"
    "switching: cut_through\nframing: {packet: none, flit: 1KiB}\n";
const std::string kAllPorts = kWholeMessages + "router: {ports: all}\n";
const std::string kLibraryRail =
    "{type: rail, servers: 3, gpus: 4, links: {scale_up: {bandwidth: 300GB/s}}}";

Field run_collective(const Sandbox& box, const std::string& settings, const std::string& topology,
                     const std::string& traffic) {
  return box.json("run", fmt::format("{}topology: {}\ntraffic: {{type: collective, {}}}\n",
                                     settings, topology, traffic));
}

double bus_bandwidth(const Sandbox& box, const std::string& settings, const std::string& topology,
                     const std::string& more = "") {
  const Field result =
      run_collective(box, settings, topology, "op: all_reduce, total_size: 1GiB" + more);
  return result["completion.bus_bandwidth"].number();
}

/// Each GPU has six links, of which two pairs are doubled.
std::string write_dgx_1(const Sandbox& box) {
  std::string edges = "from,to\n";
  for (const char* single : {"0,1", "0,2", "1,3", "2,6", "3,7", "4,5", "4,6", "5,7"}) {
    edges += fmt::format("{}\n", single);
  }
  for (const char* doubled : {"0,3", "0,4", "1,2", "1,5", "2,3", "4,7", "5,6", "6,7"}) {
    edges += fmt::format("{0}\n{0}\n", doubled);
  }
  return fmt::format("{{type: graph, file: '{}'}}", box.write("dgx-1.csv", edges));
}

testing::Matcher<double> within_a_tenth_below(double bound) {
  return testing::AllOf(testing::Gt(0.9 * bound), testing::Le(bound));
}

/// Two thirds of the data leave a server by its 4 NICs, while the bus bandwidth counts 11/12 of it.
constexpr double kRailBound = 4 * 50 * (11 / 12.0) / (2 / 3.0);

TEST(LibraryCollectives, ALargeAllReduceOnAClusterComesWithinATenthOfTheBound) {
  const Sandbox box;
  const auto on_rail = [&](const char* more) {
    return bus_bandwidth(box, kWholeMessages, kLibraryRail, more);
  };
  EXPECT_THAT(
      bus_bandwidth(box, kWholeMessages, "{type: leaf_spine, leaves: 3, spines: 2, hosts: 5}"),
      within_a_tenth_below(50));
  for (const char* more : {"", ", algorithm: hierarchical", ", placement: random"}) {
    EXPECT_THAT(on_rail(more), within_a_tenth_below(kRailBound)) << more;
  }
  EXPECT_THAT(on_rail(", algorithm: multi_ring"), within_a_tenth_below(4 * 50));
  EXPECT_THAT(on_rail(", groups: 3"), within_a_tenth_below(300));
  EXPECT_THAT(on_rail(", groups: {stride: 4}"), within_a_tenth_below(50));
}

TEST(LibraryCollectives, ATopologyItsRatesAndASizeAreEnoughHoweverTheRanksArePlaced) {
  const Sandbox box;
  for (const auto& [topology, bound] : std::vector<std::pair<const char*, double>>{
           {"{type: leaf_spine, leaves: 3, spines: 1, hosts: 4}", 50},
           {"{type: rail, servers: 3, gpus: 4, radix: 4, oversubscription: 3, links: {scale_up: "
            "{bandwidth: 300GB/s}}}",
            kRailBound}}) {
    for (const char* placement : {"linear", "random"}) {
      const Field result =
          run_collective(box, "timing: {bandwidth: 400Gb/s}\n", topology,
                         fmt::format("op: all_reduce, size: 8MB, placement: {}", placement));
      EXPECT_THAT(result["completion.bus_bandwidth"].number(), within_a_tenth_below(bound))
          << topology << placement;
    }
  }
}

TEST(LibraryCollectives, RailsOfSeveralLeavesAvoidDoublingForLongVectors) {
  const Sandbox box;
  const auto between = [&](int servers, const char* size) {
    const std::string config = fmt::format(
        "topology: {{type: rail, servers: {}, gpus: 4, links: {{scale_up: {{bandwidth: "
        "300GB/s}}}}}}\n"
        "timing: {{ts: 200ns, th: 1ns, bandwidth: 50GB/s}}\n"
        "traffic: {{type: collective, op: all_reduce, algorithm: hierarchical, size: {}}}",
        servers, size);
    const Scenario scenario(read_config(box.write("config.yaml", config)), test_registry());
    const Value* chosen = scenario.used().find("traffic")->find("algorithm")->find("between");
    return chosen == nullptr ? "direct" : chosen->text();
  };
  EXPECT_EQ(between(32, "1GB"), "recursive_doubling");
  EXPECT_EQ(between(40, "1GB"), "direct");
  EXPECT_EQ(between(40, "4kB"), "recursive_doubling");
}

TEST(LibraryCollectives, ARankCombinesOneWordAtATimeOnAllItsChannels) {
  const Sandbox box;
  for (const char* algorithm : {"ring", "{type: multi_ring, channels: 16}", "double_binary_tree",
                                "{type: direct, chunks: 2}", "hierarchical", "null"}) {
    const Field result = run_collective(
        box, "timing: {ts: 1, th: 1, tw: 1}\nrouter: {ports: all}\n", "{type: complete, nodes: 6}",
        fmt::format("op: all_reduce, size: 192, tc: 100, algorithm: {}", algorithm));
    EXPECT_GE(result["completion.time"].number(), 100 * 192 * 5 / 6) << algorithm;
  }
}

TEST(LibraryCollectives, TheSettingsSayThatUnequalGroupsExchangeDirectly) {
  const Field result = run_collective(
      Sandbox(), "", "{type: crossbar, nodes: 10}",
      "op: all_gather, algorithm: {type: hierarchical, group_size: 4, between: ring}");
  EXPECT_EQ(result["config.traffic.algorithm.between"], "direct");
}

TEST(LibraryCollectives, ATransformerEstimatesAnAlgorithmWhoseChunksAreGiven) {
  const Field tensor = Sandbox().json("run", kWholeMessages + R"(
topology: {type: crossbar, nodes: 4}
traffic:
  type: program
  name: {type: transformer, layers: 2, hidden: 1024, sequence: 1024, flops: 100TFLOP/s, tensor: 4,
         batch: 1, tensor_algorithm: {type: multi_ring, chunks: 2}})")
                           ["completion.breakdown.collectives.tensor_all_reduce"];
  EXPECT_NEAR(tensor["estimate.exposed"].number() / tensor["exposed"].number(), 1, 0.05);
}

TEST(LibraryCollectives, ALargeAllReduceOnATorusComesWithinAFifthOfAllItsLinks) {
  const Sandbox box;
  for (const auto& [shape, links] :
       std::vector<std::pair<const char*, int>>{{"[7]", 2},
                                                {"[3, 3, 3]", 6},
                                                {"[3, 3, 5]", 6},
                                                {"[2, 3, 4]", 5},
                                                {"[3, 9]", 4},
                                                {"[3, 3, 6], twisted: true", 6}}) {
    const double reached =
        bus_bandwidth(box, kAllPorts, fmt::format("{{type: torus, dims: {}}}", shape));
    EXPECT_GT(reached, 0.8 * 50 * links) << shape;
    EXPECT_LE(reached, 50 * links) << shape;
  }
}

TEST(LibraryCollectives, ChunksOverlapOnAThinTorusOnceTheirStartupsAreHidden) {
  const Field result = run_collective(Sandbox(), kAllPorts, "{type: torus, dims: [3, 12]}",
                                      "op: all_reduce, total_size: 32MiB");
  EXPECT_GT(result["completion.bus_bandwidth"].number(), 0.87 * 4 * 50);
}

TEST(LibraryCollectives, RingsUseEveryOneOfParallelLinks) {
  const Sandbox box;
  const std::string dgx_1 = write_dgx_1(box);
  for (const char* ports : {"6", "all"}) {
    const std::string settings = fmt::format("{}router: {{ports: {}}}\n", kWholeMessages, ports);
    EXPECT_NEAR(bus_bandwidth(box, settings, dgx_1), 6 * 50, 6) << ports;
  }
}

TEST(LibraryCollectives, ParallelLinksAddUpForOneMessage) {
  const Sandbox box;
  const std::string dgx_1 = write_dgx_1(box);
  const auto latency = [&](const char* ports, int destination) {
    const Field result = box.json(
        "run", fmt::format("topology: {}\nrouter: {{ports: {}}}\ntiming: {{ts: 0, th: 5, tw: 3}}\n"
                           "traffic: {{type: messages, list: [{{src: 0, dst: {}, size: 100}}]}}",
                           dgx_1, ports, destination));
    EXPECT_EQ(result["model.mean"].number(), result["latency.mean"].number());
    return result["latency.mean"].number();
  };
  EXPECT_EQ(latency("all", 3), 5 + 150);
  EXPECT_EQ(latency("6", 3), 5 + 150);
  EXPECT_EQ(latency("1", 3), 5 + 300);
}

TEST(LibraryCollectives, ASweepOfSizesPrintsTheColumnsOfNcclTests) {
  const Sandbox box;
  const Outcome outcome = box.command("sweep", R"(
topology: {type: crossbar, nodes: 4}
timing: {ts: 0ns, th: 500ns, bandwidth: 1GB/s}
traffic: {type: collective, op: all_gather, algorithm: ring}
sweep: {traffic.total_size: [4kB, 16kB]})",
                                      {"--out", box.path("sizes")});
  using testing::ContainsRegex;
  EXPECT_THAT(outcome.out, ContainsRegex("# +size +count +time +algbw +busbw +algorithm"));
  // Three steps of two links and a block each.
  EXPECT_THAT(outcome.out, ContainsRegex(" 4000 +250 +6.00 +0.67 +0.50 +ring"));
  EXPECT_THAT(outcome.out, ContainsRegex(" 16000 +1000 +15.00 +1.07 +0.80 +ring"));
}

TEST(LibraryCollectives, TheTableOfASweepCanBeReadBack) {
  const Sandbox box;
  const std::string config = "extends: dgx-a100\nsweep: {traffic.total_size: [1MiB, 4MiB]}";
  const std::string table =
      box.write("table.txt", box.command("sweep", config, {"--out", box.path("sizes")}).out);
  EXPECT_LT(box.json("validate", "extends: dgx-a100", {"--against", table})["error.max"].number(),
            0.001);
}

TEST(LibraryCollectives, AMachineRunsOtherOpsAndTakesOptionsForItsOwnAlgorithm) {
  const auto algorithm = [](const char* assignment) {
    return Sandbox().json("run", "extends: wormhole\ntraffic: {ranks: 4}",
                          {"--set", assignment})["config.traffic.algorithm"];
  };
  EXPECT_NE(algorithm("traffic.op=all_reduce")["type"], "writes");
  EXPECT_EQ(algorithm("traffic.algorithm.chunks=4"),
            Field::object({{"type", "writes"}, {"chunks", 4}, {"setup", 16}}));
}

TEST(LibraryCollectives, ASmallAllReduceTakesFewSteps) {
  const Sandbox box;
  for (const std::string& topology :
       {kLibraryRail, std::string("{type: torus, dims: [4, 4, 4]}"),
        std::string("{type: leaf_spine, leaves: 8, spines: 8, hosts: 8}")}) {
    const Field result =
        run_collective(box, kAllPorts, topology, "op: all_reduce, total_size: 1KiB");
    EXPECT_LE(result["completion.steps"].number(), 6) << topology;
  }
}

TEST(LibraryCollectives, MemoryGrowsWithTheRanksAndNotWithTheirSquare) {
  const Sandbox box;
  for (const char* traffic :
       {"op: scatter, algorithm: direct", "op: all_to_all", "op: all_gather"}) {
    const std::string config = fmt::format(
        "topology: {{type: crossbar, nodes: 2048}}\ntraffic: {{type: collective, size: 16, {}}}",
        traffic);
    const Scenario scenario(read_config(box.write("config.yaml", config)), test_registry());
    EXPECT_LT(scenario.traffic()->extra_memory(), 2048 * 20'000) << traffic;
  }
}

TEST(LibraryCollectives, TwoTreesInChunksBroadcastAtTheLinkRate) {
  const Sandbox box;
  const auto bandwidth = [&](const char* algorithm) {
    return run_collective(box, kWholeMessages,
                          "{type: leaf_spine, leaves: 1, spines: 1, hosts: 11}",
                          fmt::format("op: broadcast, size: 64MiB, root: 4, algorithm: {}",
                                      algorithm))["completion.algorithm_bandwidth"]
        .number();
  };
  EXPECT_NEAR(bandwidth("binary_tree"), 24, 1);
  EXPECT_NEAR(bandwidth("double_binary_tree"), 47.5, 2.5);
}

TEST(LibraryCollectives, TheSettingsThatWereUsedGiveTheSameRun) {
  const Sandbox box;
  for (const std::string& topology : {kLibraryRail, std::string("{type: torus, dims: [3, 9]}")}) {
    const Field first =
        run_collective(box, kAllPorts, topology, "op: all_reduce, total_size: 64MiB");
    EXPECT_EQ(box.json("run", to_json(first["config"]))["completion"], first["completion"]);
  }
}

}  // namespace
}  // namespace flitsim
