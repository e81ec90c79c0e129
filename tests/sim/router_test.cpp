// The pipelined router, classes, replies and batches, as a config gives them.

#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

/// Five links and four routers.
constexpr const char* kLine = R"(
topology: {type: line, nodes: 4, terminals: true}
timing: {th: 2, switch_latency: 1}
router: {vcs: 2, pipeline: {route_delay: 3, vc_delay: 1, switch_delay: 1}}
traffic: {type: messages, list: [{src: 0, dst: 3, size: 100}]}
)";

/// Two nodes, each with a link of 10 cycles to the other.
constexpr const char* kPair = R"(
topology: {type: line, nodes: 2}
timing: {th: 10}
traffic: {type: uniform, count: 5, size: 2}
)";

void expect_exact(const Field& result, double latency) {
  EXPECT_EQ(result["latency.mean"].number(), latency);
  EXPECT_EQ(result["model.mean"].number(), latency);
}

TEST(PipelineConfig, TheStagesArePartOfTheModel) {
  expect_exact(run(kLine), 5 * 2 + 4 * 6 + 100);
  expect_exact(run(kLine, {"router.pipeline.speculative=true"}), 5 * 2 + 4 * 5 + 100);
  // 5.25 cycles in each router, and then the wait for the link's next beat.
  expect_exact(
      run(kLine, {"router.pipeline.internal_speedup=1.7", "router.pipeline.vc_delay=0.25"}),
      5 * 2 + 4 * 6 + 100);
  EXPECT_EQ(run(kLine)["model.formula"].text(), "ts + l*th + m*tw + (l-1)*router_latency");
}

TEST(PipelineConfig, AClockedHeadTakesTheCyclesThatItsFlitTimesHave) {
  const auto latency = [](const char* at, const char* more) {
    const Field result =
        run(kLine, {"topology.nodes=2", "timing.th=1", "router.pipeline.route_delay=1",
                    "router.pipeline.clocked=true", "router.pipeline.internal_speedup=1.5", more,
                    std::string("traffic.list=[{src: 0, dst: 0, size: 1, at: ") + at + "}]"});
    return std::pair(result["latency.mean"].number() - 3, result["model.mean"].number() - 3);
  };
  // Even flit times have two cycles and odd ones have one. Four cycles fit into any three.
  EXPECT_EQ(latency("0", "seed=1"), std::pair(3.0, 3.0));
  EXPECT_EQ(latency("1", "seed=1"), std::pair(3.0, 3.0));
  // Of the flit times 0 to 9, those numbered 3, 6 and 9 have one cycle, and the others two.
  const char* shorter = "router.pipeline.internal_speedup=1.7";
  EXPECT_EQ(latency("3", shorter), std::pair(2.0, 2.0));
  EXPECT_EQ(latency("2", shorter), std::pair(3.0, 2.0));
}

TEST(PipelineConfig, ABatchedStageMakesALatecomerWait) {
  constexpr const char* kOneApart = R"(
topology: {type: line, nodes: 2, terminals: true}
router: {vcs: 2, pipeline: {route_delay: 5}}
traffic: {type: messages, list: [{src: 0, dst: 0}, {src: 0, dst: 0, at: 1}]}
)";
  const std::string batched = "router.pipeline.batched_stages=true";
  EXPECT_EQ(run(kOneApart)["latency.max"].number(), 3 + 5);
  EXPECT_EQ(run(kOneApart, {batched})["latency.max"].number(), 3 + 4 + 5);
  EXPECT_EQ(run(kOneApart, {batched, "router.pipeline.route_delay=0",
                            "timing.switch_latency=5"})["latency.max"]
                .number(),
            3 + 4 + 5);
}

TEST(PipelineConfig, ASlowSwitchAllocatorStallsTheTail) {
  const Field result = run(kLine, {"router.pipeline.switch_delay=2"});
  EXPECT_EQ(result["breakdown.stalled"].number(), 99);
}

TEST(PipelineConfig, TheSettingsUsedRunAgain) {
  const Field first = run(kLine, {"router.pipeline.allocator={type: islip, iterations: 2}",
                                  "router.pipeline.classes=[{vcs: 1}]"});
  const Field second = Sandbox().json("run", to_json(first["config"]));
  EXPECT_EQ(second["config"], first["config"]);
  EXPECT_EQ(second["latency"], first["latency"]);
}

TEST(PipelineConfig, APriorityClassOvertakesAtTheSource) {
  constexpr const char* kBoth = R"(
topology: {type: line, nodes: 2}
router: {vcs: 2, pipeline: {classes: [{vcs: 0}, {vcs: 1, priority: 1}]}}
traffic:
  - {type: uniform, count: 1, size: 50}
  - {type: uniform, count: 1, size: 10, class: 1}
)";
  EXPECT_EQ(run(kBoth)["latency.min"].number(), 1 + 10);
  EXPECT_EQ(run(kBoth, {"router.pipeline.classes.1.priority=0"})["latency.min"].number(), 1 + 20);
  EXPECT_EQ(run(kBoth)["latency.max"].number(), 1 + 60);
}

TEST(PipelineConfig, RefusesWhatItCannotDo) {
  for (const auto& [assignment, cause] : std::vector<std::pair<std::string, std::string>>{
           {"switching=circuit", "a circuit's data"},
           {"router={classes: [{}], pipeline: {classes: [{}]}}", "give only one"},
           {"topology.duplex=half", "half-duplex"},
           {"timing.header_delay=1", "header_delay"},
           {"router.pipeline.allocator=islp", "did you mean 'islip'"},
           {"router.pipeline={speculative: true, vc_delay: 2}", "at most switch_delay"},
           {"router.pipeline.internal_speedup=0.5", "internal_speedup"},
           {"topology.terminals=false", "hang off switches"},
           {"router.pipeline.classes=[{vcs: [0, 2]}]", "classes"},
           {"traffic={type: uniform, load: 0.1, class: 1}", "must list 2 classes"},
           {"traffic={type: uniform, load: 0.1, batches: 2}", "needs 'count'"}}) {
    const Outcome outcome = Sandbox().command(
        "run", kLine, setting({"router.pipeline.direct_injection=true", assignment}));
    EXPECT_EQ(outcome.exit_code, 2) << assignment;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST(Transactions, OneOpenRequestMakesARoundTripAtATime) {
  const Field result =
      run(kPair, {"traffic.reply=8", "traffic.outstanding=1", "traffic.service=3"});
  EXPECT_EQ(result["messages.delivered"].integer(), 2 * 5 * 2);
  EXPECT_EQ(result["completion.time"].number(), 5 * ((10 + 2 + 3) + (10 + 8 + 3)));
}

TEST(Transactions, ABatchWaitsForTheOneBefore) {
  const Field result = run(kPair, {"traffic.batches=3", "router.buffer=32"});
  EXPECT_EQ(result["messages.delivered"].integer(), 2 * 5 * 3);
  EXPECT_EQ(result["completion.time"].number(), 3 * (10 + 5 * 2));
}

TEST(Transactions, TheLoadCountsRequestsAndReplies) {
  const Field result = run(R"(
topology: {type: mesh, dims: [4, 4]}
traffic: {type: uniform, load: 0.2, reply: [{size: 9, weight: 3}, {request_size: 9}]}
run: {warmup: 500, measure: 20000}
)");
  EXPECT_NEAR(result["load.accepted"].number(), 0.2, 0.01);
}

TEST(MarkovInjection, KeepsItsLoadAndQueuesMoreInLongerBursts) {
  constexpr const char* kBursts = R"(
topology: {type: line, nodes: 2}
traffic: {type: uniform, load: 0.4, size: 4, injection: markov}
run: {warmup: 1000, measure: 200000}
)";
  // Even chances make every cycle independent: a Geo/D/1 queue, which waits rho (m-1) / 2 (1-rho).
  EXPECT_NEAR(run(kBursts)["breakdown.source_wait"].number(), 1, 0.05);
  const Field bursty =
      run(kBursts,
          {"traffic.injection={type: markov, turn_on: 0.01, turn_off: 0.03}", "run.measure=1e6"});
  EXPECT_NEAR(bursty["load.accepted"].number(), 0.4, 0.02);
  EXPECT_GT(bursty["breakdown.source_wait"].number(), 10);
}

TEST(PipelineConfig, TheStagesCountInTheFitAndInACollectivesModel) {
  constexpr const char* kRing = R"(
topology: {type: ring, nodes: 8}
router: {pipeline: {route_delay: 2, switch_delay: 1}}
traffic: {type: collective, op: broadcast, size: 8}
run: {precision: 0.2}
)";
  // Three steps of 8 words, over 7 links and through 4 routers in all.
  EXPECT_EQ(run(kRing)["completion.model"], 3 * 8 + 7 + 4 * 3);
  const Field validation = Sandbox().json("validate", kRing);
  EXPECT_NEAR(validation["fit.th.fitted"].number(), 1, 1e-9);
  EXPECT_EQ(validation["ok"], true);
}

}  // namespace
}  // namespace flitsim
