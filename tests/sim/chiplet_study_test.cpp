#include <gmock/gmock.h>

#include <string>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

const std::string kDirectory = R"(
topology: {type: mesh, dims: [3, 3]}
router: {classes: 2, buffer: 4}
run: {warmup: 300, measure: 1500}
traffic: {type: uniform, load: 0.3, destinations: 4, reply: {size: 5, class: 1}, queue: 2,
          service: 50}
)";

TEST(CongestionTree, NamesTheQueueThatRefusesMessages) {
  for (const char* change :
       {"seed=1", "router.type=pipelined", "topology.terminals=true", "timing.th=5"}) {
    SCOPED_TRACE(change);
    const Field root = Sandbox().json("run", kDirectory, {"--set", change})["congestion.root"];
    EXPECT_EQ(root["kind"], Field("queue"));
    EXPECT_EQ(root["node"], Field(4));
    EXPECT_GT(root["utilisation"].number(), 0.9);
    EXPECT_GT(root["share"].number(), 0.9);
  }
  EXPECT_THAT(Sandbox().command("run", kDirectory).out, HasSubstr("the queue of node 4"));
}

TEST(CongestionTree, AQueueOrAnInjectionPortIsFedByThoseWhoAskItsNode) {
  const std::string config = R"(
topology: {type: mesh, dims: [3, 3]}
router: {classes: 2, buffer: 4}
run: {warmup: 300, measure: 1500}
traffic:
  - {type: uniform, load: 0.5, sources: [0, 1, 2], destinations: 4, reply: {size: 5, class: 1},
     queue: 2, service: 50}
  - {type: uniform, load: 0.02, sources: [6, 7, 8]}
)";
  const auto tree = [&](const char* change) {
    return Sandbox().json("run", config, {"--set", change})["congestion"];
  };
  for (const char* change : {"seed=1", "traffic.0.reply=null"}) {
    const Field full = tree(change);
    EXPECT_EQ(full["root.kind"], Field("queue"));
    EXPECT_EQ(full["sources"], Field::list({0, 1, 2})) << change;
  }
  const Field answering = tree("traffic.0.queue=null");
  EXPECT_EQ(answering["root.kind"], Field("injection"));
  EXPECT_EQ(answering["sources"], Field::list({0, 1, 2, 4}));
}

TEST(CongestionTree, LooksPastAQueueWhoseAnswersCannotLeave) {
  const Field root =
      Sandbox().json("run", kDirectory,
                     {"--set", "traffic.service=0", "--set", "traffic.queue=8"})["congestion.root"];
  EXPECT_EQ(root["kind"], Field("injection"));
  EXPECT_EQ(root["node"], Field(4));
}

/// Ten flits of 32 bits cross one link between dies.
const std::string kTwoDies = R"(
topology: {type: clusters, outer: {type: mesh, dims: [2, 1]}, inner: {type: mesh, dims: [2, 2]}}
traffic: {type: messages, list: [{src: 0, dst: 4, size: 10}]}
)";

TEST(Energy, TheClockFollowsTimesInNanoseconds) {
  const std::string config = kTwoDies + "energy: {clock_cycle: 1, link_area: wires}\n";
  const Field cycles = run(config);
  const std::string timed = config + "timing: {th: 0.5ns, tw: 0.5ns}";
  const Field fast = run(timed);
  EXPECT_EQ(fast["energy.frequency"].number(), 2);
  EXPECT_DOUBLE_EQ(fast["energy.clock"].number(), cycles["energy.clock"].number());
  EXPECT_DOUBLE_EQ(fast["area.links"].number(), cycles["area.links"].number());
  const auto frequency = [&](const char* change) {
    return Sandbox().json("run", timed, {"--set", change})["energy.frequency"].number();
  };
  EXPECT_EQ(frequency("topology.links.global.tw=0.25ns"), 2);
  EXPECT_EQ(frequency("energy.frequency=3GHz"), 3);
}

TEST(Energy, LinksBetweenDiesDoNotDependOnTheDrawing) {
  for (const std::string table : {"dsent_22nm", "dsent_45nm", "noxim"}) {
    EXPECT_DOUBLE_EQ(run(kTwoDies + "energy: " + table)["energy.link_classes.global"].number(),
                     160);
  }
  const std::string config = kTwoDies + "energy: dsent_22nm";
  const auto with = [&](const char* change) {
    return Sandbox().json("run", config, {"--set", change});
  };
  EXPECT_EQ(with("topology={interposer: true, gateway: 0}")["area.link_classes.global"],
            with("topology={interposer: {type: mesh, dims: [4, 4]}, gateway: 3}")
                ["area.link_classes.global"]);
  EXPECT_EQ(with("topology.concentration=2")["energy.die_to_die.channels"], Field(2));
  EXPECT_EQ(with("energy.die_to_die=1pJ/bit")["energy.link_classes.global"].number(), 320);
  EXPECT_EQ(with("energy.links.global.link_traversal=2")["energy.links"].number(), 20);
  EXPECT_EQ(run(kTwoDies + "energy: {link_traversal: 3}")["energy.links"].number(), 30);
  EXPECT_THAT(Sandbox().command("run", config).out, HasSubstr("die-to-die: 0.5 pJ per bit"));
}

TEST(LoadUnit, LinksBetweenClustersDoNotChangeTheWorkload) {
  for (const std::string traffic :
       {"{type: uniform, load: 0.05}", "{type: uniform, load: 0.05, reply: 2}",
        "{type: flows, list: [{src: 0, dst: 5, load: 0.1}]}"}) {
    SCOPED_TRACE(traffic);
    const std::string config = R"(
topology: {type: clusters, outer: {type: line, nodes: 2}, inner: {type: line, nodes: 3}}
run: {warmup: 0, measure: 2000}
traffic: )" + traffic;
    const Field usual = run(config);
    const Field wide = Sandbox().json("run", config, {"--set", "topology.links.global.tw=0.25"});
    const double measured = usual["messages.measured"].number();
    EXPECT_NEAR(wide["messages.measured"].number(), measured, 0.01 * measured);
    EXPECT_NEAR(wide["load.accepted"].number(), usual["load.accepted"].number(), 0.001);
    EXPECT_EQ(wide["load.unit"].number(), 1);
  }
}

TEST(LinkClasses, NullRemovesAnEntryOrAType) {
  const std::string config = kTwoDies + "energy: dsent_22nm";
  const Field usual = run(config);
  for (const char* change : {"topology.links.interposer=null", "energy.links.interposer=null",
                             "routing.type=null", "switching.type=null", "router.type=null"}) {
    EXPECT_EQ(Sandbox().json("run", config, {"--set", change})["energy"], usual["energy"])
        << change;
  }
  EXPECT_EQ(
      Sandbox()
          .json("run", config, {"--set", "energy={type: null, link_traversal: 3}"})["energy.total"]
          .number(),
      30);
}

Outcome with_global(const std::string& link, const std::string& more = "") {
  return Sandbox().command("run", kTwoDies + "framing: {word: 16B}\n" + more,
                           {"--json", "--set", "topology.links.global=" + link});
}

TEST(LinkClasses, CarryTheirWidthInEachCycleOfTheirClock) {
  // Ten words of 128 bits, after one hop of 1.
  const std::pair<const char*, double> cases[] = {
      {"{width: 64bit}", 21},  {"{width: 8B, clock: 0.5}", 41}, {"{clock: 1/3}", 31},
      {"{width: 2 words}", 6}, {"{width: 16b, clock: 8}", 11},  {"{width: 20 bits}", 65}};
  for (const auto& [link, latency] : cases) {
    for (const std::string router : {"single_stage", "pipelined", "output_queued"}) {
      EXPECT_EQ(with_global(link, "router: {type: " + router + "}").json()["latency.mean"].number(),
                latency)
          << link << router;
    }
  }
  const std::string timed = "timing: {th: 1ns, tw: 0.5ns}";
  EXPECT_EQ(with_global("{width: 32bit, clock: 4GHz}", timed).json()["latency.mean"].number(), 11);
  EXPECT_EQ(with_global("{clock: 800MHz}", timed).json()["latency.mean"].number(), 13.5);
}

TEST(LinkClasses, HaveAsManyWiresAsTheirWidth) {
  const Field result = with_global("{width: 16bit, clock: 8}", "energy: {link_area: wires}").json();
  EXPECT_EQ(result["area.link_classes.global"].number(), 2 * 16);
}

TEST(LinkClasses, RefuseAnAmbiguousWidthOrClock) {
  for (const char* link : {"{width: 64}", "{width: 0bit}", "{width: [1]}", "{width: 2GHz}"}) {
    EXPECT_THAT(with_global(link).err, HasSubstr("such as 64bit")) << link;
  }
  EXPECT_THAT(with_global("{clock: 2ns}").err, HasSubstr("such as 2GHz"));
  EXPECT_THAT(with_global("{width: 8B, tw: 2}").err, HasSubstr("another way to give tw"));
  EXPECT_THAT(with_global("{width: 8B}", "timing: {th: 1ns}").err, HasSubstr("clock: 2GHz"));
  EXPECT_THAT(with_global("{clock: 2GHz, th: 3}").err, HasSubstr("times are in cycles"));
  EXPECT_THAT(with_global("{width: 1e17B, clock: 1e17}").err, HasSubstr("out of range"));
}

TEST(Energy, ADeflectionRouterPaysForNoVirtualChannels) {
  const Field result = run(R"(
topology: {type: mesh, dims: [2, 2]}
router: {type: deflection}
traffic: {type: uniform, count: 1}
energy: {allocator_area: vcs})");
  EXPECT_EQ(result["area.allocators"].number(), 4);
}

TEST(Energy, ATableMayBeAFileOfItsOwn) {
  const Sandbox box;
  const std::string config = kTwoDies + "energy: {file: costs.yaml}";
  const Field wanted = run(kTwoDies + "energy: {type: noxim, die_to_die: 3}")["energy"];
  for (const char* text : {"type: noxim\ndie_to_die: 3", "energy: {type: noxim, die_to_die: 3pJ}",
                           "\xEF\xBB\xBF{\"type\": \"noxim\", \"die_to_die\": 3}\r\n"}) {
    box.write("costs.yaml", text);
    EXPECT_EQ(box.json("run", config)["energy"], wanted) << text;
  }
  EXPECT_EQ(box.json("run", config, setting({"energy.die_to_die=5"}))["energy.links"].number(), 50);
  EXPECT_THAT(box.command("run", config).out, HasSubstr("32 bits, by the table noxim with costs"));
  const std::pair<const char*, const char*> faults[] = {{"\nbuffer_wirte: 1", "costs.yaml:2"},
                                                        {"", "a map of costs"},
                                                        {"file: costs.yaml", "another file"}};
  for (const auto& [text, message] : faults) {
    box.write("costs.yaml", text);
    EXPECT_THAT(box.command("run", config).err, HasSubstr(message));
  }
  EXPECT_THAT(box.command("run", kTwoDies + "energy: costs.yaml").err,
              HasSubstr("{file: costs.yaml}"));
}

TEST(Classes, GoByTheirNamesInTrafficAndResults) {
  const std::string config = R"(
topology: {type: mesh, dims: [3, 3]}
router: {classes: 3}
run: {warmup: 50, measure: 300}
traffic: [{type: uniform, load: 0.1, class: 2, reply: [{size: 3, class: 0, via: {class: 1}}]}]
)";
  const Sandbox box;
  const Field numbered = box.json("run", config);
  const std::string traffic =
      "traffic.0={class: ask, reply: [{size: 3, class: Data, via: {class: forward}}]}";
  for (const char* router :
       {"router.classes=[data, forward, ask]",
        "router={vcs: 3, classes: [{name: data, vcs: 0}, {name: forward, vcs: 1}, "
        "{name: ask, vcs: 2}]}"}) {
    const Field named = box.json("run", config, setting({router, traffic}));
    EXPECT_EQ(named["classes.1.name"], Field("forward"));
    EXPECT_EQ(named["classes.1.latency"], numbered["classes.1.latency"]);
    EXPECT_EQ(named["round_trip"], numbered["round_trip"]);
  }
  const std::pair<const char*, const char*> faults[] = {{"3", "a name from router.classes"},
                                                        {"[data, forward, asks]", "no class 'ask'"},
                                                        {"[data, ask, Data]", "no other class has"},
                                                        {"[data, 0, ask]", "not a number"}};
  for (const auto& [classes, message] : faults) {
    const std::string router = std::string("router.classes=") + classes;
    EXPECT_THAT(box.command("run", config, setting({router, traffic})).err, HasSubstr(message));
  }
}

TEST(Saturation, RandomArrivalsThatExactlyFillALinkHaveNoLatency) {
  const std::string config = R"(
topology: {type: line, nodes: 4}
run: {warmup: 200, measure: 1000}
traffic: {type: flows,
          list: [{src: 0, dst: 2, load: 0.5, size: 4}, {src: 1, dst: 3, load: 0.5, size: 4}]}
)";
  const Sandbox box;
  for (int seed = 1; seed <= 12; ++seed) {
    const Field result = box.json("run", config, setting({"seed=" + std::to_string(seed)}));
    EXPECT_NE(result["status"], Field("completed")) << seed;
  }
  EXPECT_EQ(box.json("run", config, setting({"traffic.injection=periodic"}))["status"],
            "completed");
}

}  // namespace
}  // namespace flitsim
