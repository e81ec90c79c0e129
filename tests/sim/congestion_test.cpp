#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

/// Nodes 0, 4 and 6 overload the port of node 3. Node 7 only shares a link with one of them.
const std::string kIncast = R"(
topology: {type: line, nodes: 8}
run: {warmup: 500, measure: 1500}
traffic:
  type: flows
  list: [{src: 0, dst: 3, load: 0.6, size: 4}, {src: 4, dst: 3, load: 0.3, size: 4},
         {src: 6, dst: 3, load: 0.6, size: 4}, {src: 7, dst: 5, load: 0.39, size: 4}]
)";

TEST(CongestionTree, NamesTheOverloadedPortItsSourcesAndTheirVictim) {
  for (const char* more :
       {"", "router: {type: pipelined, vcs: 2}", "switching: cut_through", "timing: {th: 9}"}) {
    SCOPED_TRACE(more);
    const Field tree = run(kIncast + more)["congestion"];
    EXPECT_EQ(tree["root.kind"], Field("ejection"));
    EXPECT_EQ(tree["root.node"], Field(3));
    EXPECT_EQ(tree["sources"], Field::list({0, 4, 6}));
    EXPECT_THAT(tree["held_up"].items(), testing::Contains(Field(7)));
  }
  const std::string summary = Sandbox().command("run", kIncast).out;
  EXPECT_THAT(summary, HasSubstr("the ejection port of node 3"));
  EXPECT_THAT(summary, HasSubstr("3 nodes: 0, 4, 6"));
}

TEST(CongestionTree, StopsAtTheLinkWhereFlowsMergeAndNotAtFullLinksBeyondIt) {
  const Field tree = run(R"(
topology: {type: line, nodes: 8}
run: {warmup: 500, measure: 1500}
traffic: {type: flows,
          list: [{src: 0, dst: 7, load: 0.7, size: 4}, {src: 2, dst: 6, load: 0.7, size: 4}]}
)")["congestion"];
  EXPECT_EQ(tree["root.from"], Field(2));
  EXPECT_EQ(tree["root.to"], Field(3));
  EXPECT_EQ(tree["sources"], Field::list({0, 2}));
}

TEST(CongestionTree, FindsAHotspotOfOneFlitPacketsInEveryRouter) {
  const std::string config = R"(
topology: {type: mesh, dims: [4, 4]}
run: {warmup: 200, measure: 800}
traffic: {type: hotspot, nodes: [5], fraction: 0.5, load: 0.3}
)";
  for (const char* router : {"single_stage", "pipelined", "output_queued", "deflection"}) {
    SCOPED_TRACE(router);
    const Field tree = run(fmt::format("{}router: {{type: {}}}", config, router))["congestion"];
    EXPECT_EQ(tree["root.node"], Field(5));
    EXPECT_GT(tree["root.share"].number(), 0.9);
    EXPECT_EQ(tree["sources"].items().size(), 15);
  }
}

TEST(CongestionTree, FindsASlowLinkAndABus) {
  const std::string rest = R"(
run: {warmup: 500, measure: 1500}
traffic: {type: flows,
          list: [{src: 0, dst: 5, load: 0.6, size: 4}, {src: 3, dst: 4, load: 0.6, size: 4}]}
)";
  const Field slow = run("topology: {type: mesh, dims: [3, 2], links: {dim_1: {tw: 3}}}" + rest);
  EXPECT_EQ(slow["congestion.root.from"], Field(2));
  EXPECT_EQ(slow["congestion.root.to"], Field(5));
  EXPECT_EQ(slow["congestion.sources"], Field::list({0}));
  const Field bus = run("topology: {type: bus, nodes: 6}" + rest);
  EXPECT_EQ(bus["congestion.root.kind"], Field("medium"));
  EXPECT_EQ(bus["congestion.sources"], Field::list({0, 3}));
}

TEST(CongestionTree, IsAbsentBelowSaturation) {
  EXPECT_TRUE(run(R"(
topology: {type: line, nodes: 4}
run: {warmup: 100, measure: 1000}
traffic: {type: uniform, load: 0.1}
)")["congestion"]
                  .is_null());
}

TEST(SamplingProbes, ChangeNothingAndDoNotDependOnShortcutsOrThreads) {
  const std::string config = R"(
topology: {type: mesh, dims: [4, 4]}
run: {warmup: 100, measure: 400}
traffic: {type: permutation, function: transpose, load: 0.9, size: 6}
energy: dsent_45nm
)";
  const Sandbox box;
  const std::string probes = "probes=[occupancy, series]";
  const Field bare = box.json("run", config);
  const Field fast =
      box.json("run", config, {"--set", probes, "--out", box.path("a"), "--threads", "2"});
  box.json("run", config,
           {"--set", probes, "--out", box.path("b"), "--set", "run.fast_forward=none"});
  const Field quick = box.json("run", config, {"--set", probes});
  ASSERT_FALSE(bare["congestion"].is_null());
  for (const char* name : {"congestion", "energy", "load", "activity"}) {
    EXPECT_EQ(fast[name], bare[name]) << name;
  }
  EXPECT_EQ(quick["probes"], fast["probes"]);
  EXPECT_EQ(box.read("a/series.csv"), box.read("b/series.csv"));
  EXPECT_EQ(box.read("a/occupancy.csv"), box.read("b/occupancy.csv"));
}

/// Eight flits start in the cycles from 0 to 7, stay on the link for 2, and end at 10.
const std::string kOneLink = R"(
topology: {type: line, nodes: 2}
timing: {th: 2}
traffic: {type: messages, list: [{src: 0, dst: 1, size: 8}]}
)";

TEST(SamplingProbes, GiveTheValuesWorkedByHand) {
  const Sandbox box;
  const Field result =
      box.json("run", kOneLink + "probes: [{type: series, every: 5}, {type: occupancy, every: 1}]",
               {"--out", box.path("out"), "--trace", box.path("trace.json")});
  EXPECT_EQ(box.read("out/series.csv"),
            "start,end,injected,accepted,messages,latency,max_latency,in_flight\n"
            "0,5,0.8,0.3,0,,,1\n"
            "5,10,0,0.5,1,10,10,0\n");
  EXPECT_EQ(box.read("out/occupancy.csv"),
            "from,to,vc,capacity,mean,max,full\n0,1,0,8,1.6,2,0\n1,0,0,8,0,0,0\n");
  EXPECT_EQ(result["probes.occupancy.share"], Field(0.1));

  std::vector<double> accepted;
  const Field trace = parse_json(box.read("trace.json"), "trace");
  for (const Field& event : trace["traceEvents"].items()) {
    if (event["ph"] == Field("C") && event["name"] == Field("accepted load")) {
      accepted.push_back(event["args.value"].number());
    }
  }
  EXPECT_THAT(accepted, testing::ElementsAre(0.3, 0.5));
  EXPECT_THAT(box.read("trace.json"), HasSubstr("buffered flits"));
}

TEST(SamplingProbes, ALongIdleRunTakesFewSamples) {
  const Field result = run(kOneLink + "probes: [series, occupancy]");
  const Field late = Sandbox().json("run", kOneLink + "probes: [series, occupancy]",
                                    {"--set", "traffic.list.0.at=1e15"});
  EXPECT_EQ(result["probes.series.intervals"], Field(10));
  EXPECT_LE(late["probes.series.intervals"].integer(), 128);
  EXPECT_LE(late["probes.occupancy.samples"].integer(), 20'000);
  EXPECT_THAT(Sandbox().command("run", kOneLink + "probes: [{type: series, every: 0}]").err,
              HasSubstr("every"));
}

}  // namespace
}  // namespace flitsim
