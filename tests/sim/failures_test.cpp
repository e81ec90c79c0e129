#include <gmock/gmock.h>

#include <set>

#include "core/topology/living.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

const std::string kHoled = "topology: {type: mesh, dims: [3, 3], failed_switches: [4]}\n";

class Failures : public testing::Test, protected Sandbox {};

TEST_F(Failures, RandomTrafficUsesAllTheLivingAndNoOthers) {
  for (const std::string topology :
       {"mesh, dims: [3, 3], failed_switches: [0]", "bus, nodes: 5, failed_switches: [2]",
        "fat_tree, arity: 4, levels: 2, failed_switches: [16]",
        "omega, nodes: 8, failed_switches: [8]",
        "dragonfly, p: 2, a: 2, h: 1, failed_switches: [12]"}) {
    for (const std::string routing : {"table", "adaptive", "{type: valiant, base: table}"}) {
      const std::string config = "topology: {type: " + topology + "}\nrouting: " + routing + "\n";
      SCOPED_TRACE(config);
      const Scenario scenario(
          {parse_yaml(config + "traffic: {type: uniform, count: 20, include_self: true}", "test")},
          test_registry());
      std::set<Node> sources;
      std::set<Node> destinations;
      MessageProbe probe([&](const MessageRecord& record) {
        sources.insert(record.message.source);
        destinations.insert(record.message.destination);
      });
      const RunResult result = run_experiment(scenario, {.probes = {&probe}});
      const Living living(scenario.topology());
      EXPECT_FALSE(living.all());
      EXPECT_EQ(result.delivered, 20 * living.count());
      EXPECT_EQ(sources, destinations);
      for (const Node node : sources) EXPECT_TRUE(living.has(node));
      EXPECT_EQ(command("check", config).exit_code, 0);
    }
  }
}

TEST_F(Failures, AMeshWithoutItsCentreIsARing) {
  const std::string ring = "topology: {type: ring, nodes: 8}\n";
  EXPECT_EQ(json("route", kHoled, {"3", "5"})["hops"], Field(4));
  EXPECT_GE(json("route", kHoled, {"--export", path("table.csv")})["rows"].integer(), 8 * 7);
  EXPECT_EQ(command("check", kHoled + "routing: {type: table, file: table.csv}").exit_code, 0);
  const std::string all_to_all = "traffic: {type: collective, op: all_to_all, algorithm: pairwise}";
  EXPECT_EQ(json("run", kHoled + all_to_all)["messages"],
            json("run", ring + all_to_all)["messages"]);
  EXPECT_EQ(command("validate", kHoled).exit_code, 0);
}

TEST_F(Failures, PatternsPassOverTheDead) {
  const auto run = [this](const std::string& traffic) {
    return command("run", kHoled + "traffic: {count: 5, type: " + traffic + "}", {"--json"});
  };
  EXPECT_EQ(run("hotspot, nodes: [0], fraction: 0.5").json()["messages.delivered"], Field(8 * 5));
  const Outcome shifted = run("permutation, function: shift");
  EXPECT_EQ(shifted.json()["messages.delivered"], Field(7 * 5));
  EXPECT_THAT(shifted.err, HasSubstr("dead end (2) are silent"));
}

TEST_F(Failures, NamingADeadNodeIsRefused) {
  for (const std::string traffic :
       {"messages, list: [{src: 0, dst: 4}]", "flows, list: [{src: 4, dst: 0, load: 0.1}]",
        "hotspot, nodes: [4], fraction: 0.5, load: 0.1", "collective, op: broadcast, root: 4",
        "collective, op: barrier, nodes: {to: 5}", "collective, op: barrier, placement: [4, 0]"}) {
    const Outcome outcome = command("run", kHoled + "traffic: {type: " + traffic + "}");
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("node 4 (1,1) is dead"));
  }
  EXPECT_THAT(command("route", kHoled, {"0", "4"}).err, HasSubstr("is dead"));
}

TEST_F(Failures, ACutFailsTheCheckAndIsRefusedByARun) {
  const std::string cut =
      "topology: {type: line, nodes: 4, failed_links: [[1, 2]]}\n"
      "traffic: {type: uniform, load: 0.1}";
  const Outcome checked = command("check", cut, {"--json"});
  EXPECT_EQ(checked.exit_code, 1);
  const Field fields = checked.json();
  EXPECT_EQ(fields["unreachable"].items().at(0)["src"], Field(0));
  EXPECT_EQ(fields["unreachable"].items().at(0)["dst"], Field(2));
  EXPECT_EQ(command("run", cut).exit_code, 2);
}

}  // namespace
}  // namespace flitsim
