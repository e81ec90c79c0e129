#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kMesh = "topology: {type: mesh, dims: [8, 8]}\n";

std::string compact(const Field& field) { return to_json(field, -1); }

TEST(RouteCommand, ShowsThePath) {
  const Sandbox sandbox;
  const Field route = sandbox.json("route", kMesh, {"5,4", "2,0"});
  EXPECT_EQ(compact(route["path"]), "[37,36,35,34,26,18,10,2]");
  EXPECT_EQ(route["hops"], 7);
  EXPECT_THAT(sandbox.command("route", kMesh, {"5,4", "2,0"}).out,
              AllOf(HasSubstr("west"), HasSubstr("south"), HasSubstr("34 (2,4)")));
  EXPECT_EQ(compact(sandbox.json("route", kMesh, {"3", "3"})["path"]), "[3]");
  EXPECT_EQ(sandbox.json("route", "topology: {type: crossbar, nodes: 4}", {"3", "3"})["hops"], 2);
}

TEST(RouteCommand, ShowsEachSwitchAsStraightOrCross) {
  const Field route = Sandbox().json("route", "topology: {type: omega, nodes: 8}\nrouting: xor_tag",
                                     {"0b010", "0b111"});
  EXPECT_EQ(route["xor_tag"], "101");
  EXPECT_EQ(route["switches"], Field::list({"cross", "straight", "cross"}));
}

TEST(RouteCommand, ExportsOnlyTheColumnsThatTheRoutingNeeds) {
  const Sandbox sandbox;
  const std::vector<std::string> to_file = {"--export", sandbox.path("table.csv")};
  EXPECT_EQ(sandbox.json("route", "topology: {type: line, nodes: 3}", to_file)["rows"], 6);
  EXPECT_EQ(sandbox.read("table.csv"), "node,dst,next\n1,0,0\n2,0,1\n0,1,1\n2,1,1\n0,2,1\n1,2,2\n");
  sandbox.command("route", "topology: {type: ring, nodes: 5, unidirectional: true}", to_file);
  EXPECT_THAT(sandbox.read("table.csv"), StartsWith("node,dst,next,vc\n"));
}

TEST(RouteCommand, AnExportedTableKeepsTheOddsOfARandomChoice) {
  const Sandbox sandbox;
  const std::string network =
      "topology: {type: mesh, dims: [4, 4]}\ntraffic: {type: permutation, function: transpose, "
      "load: 0.1}\n";
  for (const std::string routing : {"routing: valiant", "routing: o1turn"}) {
    sandbox.command("route", network + routing, {"--export", sandbox.path("table.csv")});
    EXPECT_NEAR(
        sandbox.json("check", network + "routing: {type: table, file: table.csv}")["load.bound"]
            .number(),
        sandbox.json("check", network + routing)["load.bound"].number(), 1e-9);
  }
}

TEST(RouteCommand, RefusesWrongArguments) {
  const Sandbox sandbox;
  const std::vector<std::pair<std::vector<std::string>, const char*>> cases = {
      {{"0"}, "two nodes"},
      {{"0", "1", "--export", sandbox.path("t.csv")}, "either"},
      {{"0", "64"}, "0 to 63"},
      {{"--export", sandbox.path("absent/t.csv")}, "absent"},
      {{"--export", sandbox.path("t.csv"), "--set", "topology.dims=[300,300]"}, "limit"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = sandbox.command("route", kMesh, arguments);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST(CheckCommand, ProvesDeadlockFreedomAndGivesTheLoadBound) {
  const Outcome outcome = Sandbox().command(
      "check", std::string(kMesh) + "traffic: {type: permutation, function: transpose, load: 0.1}",
      {"--json"});
  const Field check = outcome.json();
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(check["deadlock_free"], true);
  EXPECT_EQ(check["unreachable"], Field::list());
  EXPECT_NEAR(check["load.bound"].number(), 1.0 / 7, 1e-12);
  EXPECT_EQ(check["permutation.passes"], false);
}

TEST(CheckCommand, PrintsTheCycleAndFails) {
  const Sandbox sandbox;
  const std::string ring =
      "topology: {type: ring, nodes: 4, unidirectional: true}\nrouting: {type: dimension_order, "
      "dateline: false}";
  const Outcome outcome = sandbox.command("check", ring);
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("3 -> 0, VC 0"));
  const Field check = sandbox.json("check", ring);
  EXPECT_EQ(check["deadlock_free"], false);
  EXPECT_EQ(check["cycle"].items().size(), 4);
}

TEST(CheckCommand, ListsThePairsThatATableLeavesOut) {
  const Sandbox sandbox;
  sandbox.write("table.csv", "node,dst,next\n0,*,1\n1,2,2\n1,0,0\n");
  const std::string line =
      "topology: {type: line, nodes: 3}\nrouting: {type: table, file: table.csv}\n";
  const Outcome outcome = sandbox.command("check", line, {"--json"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.json()["unreachable"].items().size(), 2);
  EXPECT_EQ(outcome.json()["unreachable.0.src"], 2);
  EXPECT_EQ(sandbox.command("check", line + "traffic: {type: messages, list: [{src: 0, dst: 2}]}")
                .exit_code,
            0);
  const Outcome run = sandbox.command("run", line + "traffic: {type: uniform, count: 1}");
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, HasSubstr("no row for node 2"));
}

TEST(CheckCommand, SaysWhichPermutationsAnOmegaNetworkPasses) {
  const Sandbox sandbox;
  const auto permutation = [&](const std::string& function) {
    return Field(sandbox.json(
        "check",
        "topology: {type: omega, nodes: 8}\ntraffic: {type: permutation, count: 1, function: " +
            function + "}")["permutation"]);
  };
  EXPECT_EQ(permutation("{type: shift, by: 3}")["passes"], true);
  const Field blocked = permutation("bit_reversal, include_self: true");
  EXPECT_EQ(blocked["passes"], false);
  EXPECT_EQ(blocked["conflict.messages"].items().size(), 2);
}

}  // namespace
}  // namespace flitsim
