#include <gmock/gmock.h>

#include "routing/analysis/channel_load.h"
#include "sim/model/proof_setup.h"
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

TEST(CheckCommand, ListsAPairThatAGraphFileLeavesApart) {
  const Sandbox sandbox;
  sandbox.write("net.csv", "from,to\na,b\nc,d\n");
  const std::string graph = "topology: {type: graph, file: net.csv}\n";
  const Outcome outcome = sandbox.command("check", graph, {"--json"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.json()["unreachable.0.src"], 0);
  EXPECT_EQ(outcome.json()["unreachable.0.dst"], 2);
  EXPECT_EQ(
      sandbox.json("check", graph, {"--set", "topology.concentration=3"})["unreachable.0.dst"], 6);
  EXPECT_EQ(sandbox.command("run", graph + "traffic: {type: uniform, count: 1}").exit_code, 2);
}

TEST(RouteCommand, ANumberIsOnlyANameWhereTheFileNumbersItsNodes) {
  const Sandbox sandbox;
  sandbox.write("net.csv", "from,to\n1,2\n2,3\n");
  const std::string graph = "topology: {type: graph, file: net.csv}\nrouting: up_down\n";
  EXPECT_EQ(compact(sandbox.json("route", graph, {"1.0", "3"})["names"]), R"(["1","2","3"])");
  const Outcome outcome = sandbox.command("route", graph, {"0", "2"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("such as 1 or 3, but found '0'"));
}

TEST(CheckCommand, ClassesThatShareSomeVcsCanUndoADateline) {
  const Sandbox sandbox;
  const auto ring = [](const std::string& second) {
    return "topology: {type: ring, nodes: 40}\nrun: {limit: 20000}\n"
           "router: {vcs: 4, buffer: 2, pipeline: {classes: [{vcs: [0, 1]}, {vcs: " +
           second +
           "}]}}\n"
           "traffic: [{type: uniform, count: 50, size: 16}, {type: uniform, count: 50, size: 16, "
           "class: 1}]";
  };
  EXPECT_EQ(sandbox.json("check", ring("[0, 1]"))["deadlock_free"], true);
  EXPECT_EQ(sandbox.json("check", ring("[2, 3]"))["deadlock_free"], true);
  EXPECT_EQ(sandbox.json("check", ring("[1, 2]"))["cycle.0.vc"], 1);
  const Outcome run = sandbox.command("run", ring("[1, 2]"));
  EXPECT_THAT(run.err, HasSubstr("can deadlock"));
  EXPECT_EQ(run.exit_code, 3);
}

TEST(RunCommand, WarnsOfAPartOfTheRoutingThatHasNoDatelines) {
  EXPECT_THAT(Sandbox()
                  .command("run",
                           "topology: {type: torus, dims: [6, 6]}\nrouting: {type: valiant, base: "
                           "{type: dor, dateline: false}}\ntraffic: {type: uniform, count: 1}")
                  .err,
              HasSubstr("can deadlock"));
}

/// Hides what kind of routing it holds, so that the analyses walk it from every node.
class Opaque final : public Routing {
 public:
  explicit Opaque(const Routing& inner) : inner_(inner) {}

  void route(const Header& header, Candidates& out) const override { inner_.route(header, out); }
  std::uint64_t starts(Node from, Node to) const override { return inner_.starts(from, to); }
  RouteState start(Node from, Node to, std::uint64_t which) const override {
    return inner_.start(from, to, which);
  }
  Choice choice() const override { return inner_.choice(); }
  bool has_escape() const override { return inner_.has_escape(); }
  int vc_classes() const override { return inner_.vc_classes(); }
  VcMask vcs_of(int vc_class, int vcs) const override { return inner_.vcs_of(vc_class, vcs); }

 private:
  const Routing& inner_;
};

TEST(AnalysisBySwitch, GivesWhatAWalkFromEveryNodeDoes) {
  for (const std::string network :
       {"{type: dragonfly, p: 2, a: 3, h: 1, links: {terminal: {tw: 3}, global: {tw: "
        "2}}}\nrouting: valiant",
        "{type: mesh, dims: [3, 3], concentration: 2, duplex: half}\nrouting: valiant",
        "{type: torus, dims: [4, 3], concentration: 2}\nrouting: adaptive",
        "{type: ring, nodes: 6, concentration: 3}\nrouting: {type: dor, dateline: false}"}) {
    SCOPED_TRACE(network);
    const Scenario scenario({parse_yaml("traffic: {type: hotspot, nodes: 5, fraction: 0.3, load: "
                                        "0.1, include_self: true}\ntopology: " +
                                            network,
                                        "test")},
                            test_registry());
    const Topology& topology = scenario.topology();
    const Opaque opaque(scenario.routing());
    const auto load = [&](const Routing& routing, bool even_splits) {
      return channel_load(
          {topology, routing, *scenario.traffic(), scenario.timing(), 1, false, even_splits});
    };
    const ChannelLoad quick = load(scenario.routing(), true);
    const ChannelLoad walked = load(opaque, true);
    EXPECT_THAT(quick.channels, testing::Pointwise(testing::DoubleNear(1e-12), walked.channels));
    EXPECT_NEAR(quick.peak, walked.peak, 1e-12);
    EXPECT_EQ(load(scenario.routing(), false).exact, load(opaque, false).exact);
    const DeadlockProof proof = prove_deadlock_freedom(proof_setup(scenario));
    EXPECT_EQ(proof.cycle.size(),
              prove_deadlock_freedom({topology, opaque, scenario.network().vcs}).cycle.size());
    for (std::size_t i = 0; i < proof.cycle.size(); ++i) {
      EXPECT_EQ(topology.graph.target(proof.cycle[i].channel),
                topology.graph.source(proof.cycle[(i + 1) % proof.cycle.size()].channel));
    }
  }
}

TEST(AnalysisBySwitch, CostsFarLessOnADragonfly) {
  const Scenario scenario({parse_yaml("topology: {type: dragonfly, p: 4, a: 8, h: 4}\nrouting: "
                                      "valiant\ntraffic: {type: uniform, load: 0.1}",
                                      "test")},
                          test_registry());
  const Opaque opaque(scenario.routing());
  EXPECT_LT(8 * proof_cost(proof_setup(scenario)), proof_cost({scenario.topology(), opaque, 3}));
}

}  // namespace
}  // namespace flitsim
