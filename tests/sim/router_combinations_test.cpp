// Fair shares, and the features that both routers take, as a config gives them.

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kRouters[] = {"router.type=single_stage", "router.type=pipelined"};

/// The times at which the source's messages were delivered, in order, from a run stored in "out".
std::vector<double> deliveries_from(const Sandbox& box, int source) {
  constexpr std::size_t kSource = 1;
  constexpr std::size_t kDelivered = 6;
  std::istringstream table(box.read("out/messages.csv"));
  std::string line;
  std::getline(table, line);
  EXPECT_THAT(line, testing::StartsWith("id,src,dst,size,hops,created,delivered"));
  std::vector<double> times;
  while (std::getline(table, line)) {
    std::istringstream row(line);
    std::vector<std::string> cells;
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
    if (std::stoi(cells[kSource]) == source) times.push_back(std::stod(cells[kDelivered]));
  }
  std::ranges::sort(times);
  return times;
}

TEST(FairShares, FlitsOnAnotherVcStarveNeitherOfTwoLikeFlows) {
  // Sources 0 and 1 are a and b. Both need VC 0 and x's slow link, and c shares only sw1-sw2.
  constexpr const char* kConfig = R"(
topology: {type: graph, file: links.csv, switches: ["sw*"]}
routing: {type: source, file: routes.csv}
traffic:
  type: flows
  list:
    - {src: a, dst: x, load: 0.3, size: 4}
    - {src: b, dst: x, load: 0.3, size: 4}
    - {src: c, dst: y, load: 0.75, size: 4}
run: {warmup: 0, measure: 10000}
)";
  for (const char* router : kRouters) {
    const Sandbox box;
    box.write("links.csv", "from,to,tw\na,sw1,1\nb,sw1,1\nc,sw1,1\nsw1,sw2,1\nsw2,x,4\nsw2,y,1\n");
    box.write("routes.csv",
              "src,dst,path,vc\na,x,a sw1 sw2 x,0\nb,x,b sw1 sw2 x,0\nc,y,c sw1 sw2 y,1\n");
    box.command("run", kConfig, {"--set", router, "--out", box.path("out")});
    const auto a = std::ssize(deliveries_from(box, 0));
    const auto b = std::ssize(deliveries_from(box, 1));
    EXPECT_GT(a, 50) << router;
    EXPECT_LE(std::abs(a - b), 3) << router;
  }
}

TEST(FairShares, TwoNodesOfADragonflysRouterTakeTurns) {
  constexpr const char* kConfig = R"(
topology: {type: dragonfly, p: 2, a: 4, h: 2}
traffic: {type: permutation, function: {type: shift, by: 8}, count: 40, size: 8}
)";
  for (const char* router : kRouters) {
    const Sandbox box;
    box.command("run", kConfig, {"--set", router, "--out", box.path("out")});
    const std::vector<double> six = deliveries_from(box, 6);
    const std::vector<double> seven = deliveries_from(box, 7);
    ASSERT_EQ(six.size(), 40U);
    ASSERT_EQ(seven.size(), 40U);
    for (std::size_t i = 0; i + 2 < six.size(); ++i) {
      EXPECT_LT(six[i], seven[i + 2]) << router;
      EXPECT_LT(seven[i], six[i + 2]) << router;
    }
  }
}

TEST(FairShares, AdaptiveSpreadingOnAFatTreeIsNoSlowerThanRandom) {
  constexpr const char* kConfig = R"(
topology: {type: fat_tree, arity: 16, levels: 2}
switching: cut_through
timing: {th: 500ns, bandwidth: 400Gb/s}
framing: {packet: 4KiB, flit: 4KiB}
traffic: {type: permutation, function: random, count: 1, size: 256KiB}
)";
  for (const char* change :
       {"seed=1", "seed=2", "router.type=pipelined", "router.allocator=separable_input_first"}) {
    const auto time = [&](const std::string& spread) {
      return run(kConfig, {change, "routing={type: nca, spread: " + spread + "}"})["latency.max"]
          .number();
    };
    EXPECT_LE(time("adaptive"), 1.02 * time("random")) << change;
  }
}

TEST(FairShares, AClassKeepsItsVcAtAnEjectionPort) {
  constexpr const char* kConfig = R"(
topology: {type: line, nodes: 6}
router: {vcs: 2, classes: [{vcs: 0}, {vcs: 1, priority: 1}]}
traffic:
  - {type: messages, list: [{src: 0, dst: 1, size: 1000}, {src: 2, dst: 1, size: 1000}]}
  - {type: permutation, map: [0, 5, 2, 3, 4, 1], count: 1, size: 1, class: 1}
)";
  for (const char* router : kRouters) {
    const Sandbox box;
    std::vector<std::string> arguments = setting({router});
    arguments.insert(arguments.end(), {"--out", box.path("out")});
    ASSERT_EQ(box.command("run", kConfig, arguments).exit_code, 0);
    EXPECT_EQ(deliveries_from(box, 5).at(0), 4 + 1) << router;
  }
}

/// Nodes 0 and 1 each send 100 words to node 2 at once, 1 in the second class.
constexpr const char* kRivals = R"(
topology: {type: crossbar, nodes: 3}
router: {vcs: 2, classes: [{vcs: 0}, {vcs: 1}]}
traffic:
  - {type: permutation, map: [2, 1, 0], count: 1, size: 100}
  - {type: permutation, map: [0, 2, 1], count: 1, size: 100, class: 1}
)";

/// When node 0's message and node 1's arrive.
std::pair<double, double> race(const std::vector<std::string>& assignments) {
  const Sandbox box;
  std::vector<std::string> arguments = setting(assignments);
  arguments.insert(arguments.end(), {"--out", box.path("out")});
  const Outcome outcome = box.command("run", kRivals, arguments);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  return {deliveries_from(box, 0).at(0), deliveries_from(box, 1).at(0)};
}

TEST(SingleStageRouter, ClassesShareALinkUnlessTheyShareAVc) {
  const auto [first, second] = race({});
  EXPECT_EQ(std::min(first, second), 2 + 199);
  EXPECT_EQ(std::max(first, second), 2 + 200);
  const auto [ahead, behind] = race({"router.classes.1.vcs=0"});
  EXPECT_EQ(std::abs(ahead - behind), 100);
}

TEST(SingleStageRouter, AHigherPriorityIsNotDelayed) {
  for (const char* allocator :
       {"null", "separable_input_first", "separable_output_first", "wavefront"}) {
    const std::string named = std::string("router.allocator=") + allocator;
    EXPECT_EQ(race({named, "router.classes.0.priority=1"}), std::pair(102.0, 202.0)) << named;
    EXPECT_EQ(race({named, "router.classes.1.priority=1"}), std::pair(202.0, 102.0)) << named;
  }
}

TEST(SingleStageRouter, AMaximalMatchingEmptiesACrossbarSooner) {
  constexpr const char* kConfig = R"(
topology: {type: crossbar, nodes: 16}
router: {vcs: 8}
traffic: {type: uniform, count: 300, size: 1}
)";
  const auto time = [](const std::string& allocator) {
    const Field result = run(kConfig, {"router.allocator=" + allocator});
    EXPECT_EQ(result["config.router.type"].text(), "single_stage");
    return result["latency.max"].number();
  };
  const double one_pass = time("separable_input_first");
  EXPECT_LT(time("wavefront"), 0.9 * one_pass);
  EXPECT_LT(time("{type: islip, iterations: 4}"), 0.9 * one_pass);
}

TEST(PipelinedRouter, CutsThroughOrStoresInTheClosedForm) {
  // Five links, and four routers of 6 cycles each.
  constexpr const char* kLine = R"(
topology: {type: line, nodes: 4, terminals: true}
timing: {th: 2, switch_latency: 1}
router: {vcs: 2, pipeline: {route_delay: 3, vc_delay: 1, switch_delay: 1}}
traffic: {type: messages, list: [{src: 0, dst: 3, size: 100}]}
)";
  EXPECT_EQ(run(kLine, {"switching=cut_through"})["latency.mean"].number(), 5 * 2 + 4 * 6 + 100);
  EXPECT_EQ(run(kLine, {"switching=store_and_forward"})["latency.mean"].number(),
            5 * (2 + 100) + 4 * 6);
}

TEST(PipelinedRouter, AWholePacketKeepsItsLink) {
  for (const char* mode : {"switching=cut_through", "switching=store_and_forward"}) {
    const auto [first, second] = race({"router.type=pipelined", mode});
    EXPECT_EQ(std::abs(first - second), 100) << mode;
  }
}

TEST(PipelinedRouter, SeveralPortsSendAndReceiveAtOnce) {
  constexpr const char* kConfig = R"(
topology: {type: line, nodes: 3}
router: {type: pipelined}
traffic:
  type: messages
  list:
    - {src: 1, dst: 0, size: 100}
    - {src: 1, dst: 2, size: 100}
    - {src: 0, dst: 1, size: 100}
    - {src: 2, dst: 1, size: 100}
)";
  EXPECT_EQ(run(kConfig)["latency.max"].number(), 1 + 200);
  for (const char* ports : {"router.ports=2", "router.ports=all"}) {
    EXPECT_EQ(run(kConfig, {ports})["latency.max"].number(), 1 + 100) << ports;
  }
}

constexpr const char* kPlanes = R"(
topology: {type: planes, count: 2, base: {type: crossbar, nodes: 2}}
router: {ports: all, classes: [{link: 0}, {link: 1}]}
traffic:
  - {type: uniform, count: 1, size: 100}
  - {type: uniform, count: 1, size: 100, class: 1}
)";

TEST(ClassLink, KeepsAClassToItsPlane) {
  for (const char* router : kRouters) {
    const auto last = [&](const char* second_link) {
      const auto [first, second] =
          race({router, "topology={type: planes, count: 2, base: {type: crossbar, nodes: 3}}",
                "router.ports=all", "router.classes.0.link=1", second_link});
      return std::max(first, second);
    };
    EXPECT_EQ(last("router.classes.1.link=0"), 2 + 100) << router;
    EXPECT_EQ(last("router.classes.1.link=1"), 2 + 200) << router;
  }
}

TEST(ClassLink, IsRefusedWhereTheAnalysesWouldFollowOtherRoutes) {
  for (const auto& [assignment, cause] : std::vector<std::pair<std::string, std::string>>{
           {"topology={type: crossbar, nodes: 2}", "planes that are alike"},
           {"routing=table", "planes that are alike"},
           {"topology.failed_links=[[0, 2]]", "planes that are alike"},
           {"router.classes.1.link=2", "a plane from 0 to 1"},
           {"traffic={type: collective, op: broadcast, algorithm: multicast, size: 4}",
            "cannot keep to one link"}}) {
    const Outcome outcome = Sandbox().command("run", kPlanes, setting({assignment}));
    EXPECT_EQ(outcome.exit_code, 2) << assignment;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST(ClassLink, LeavesTheLoadBoundAnUpperLimit) {
  EXPECT_THAT(
      Sandbox().command("check", kPlanes, setting({"traffic={type: uniform, load: 0.1}"})).out,
      HasSubstr("at most 2,"));
}

}  // namespace
}  // namespace flitsim
