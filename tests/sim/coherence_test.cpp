// Sets of nodes, time windows, chains, bounded queues and classes, as a config gives them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "core/random.h"
#include "tests/sim/sandbox.h"
#include "tests/soak.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Row {
  int id, src, dst, size, hops, created, delivered, latency, model, wait, blocked, stalled, kind;
};

struct Played {
  Field result;
  std::vector<Row> rows;
};

Played play(const std::string& config, const std::vector<std::string>& assignments = {}) {
  const Sandbox box;
  std::vector<std::string> more = setting(assignments);
  more.insert(more.end(), {"--messages", box.path("m.csv")});
  Played played{box.json("run", config, more), {}};
  std::string text = box.read("m.csv");
  std::ranges::replace(text, ',', ' ');
  std::istringstream lines(text.substr(text.find('\n')));
  for (Row r{}; lines >> r.id >> r.src >> r.dst >> r.size >> r.hops >> r.created >> r.delivered >>
                r.latency >> r.model >> r.wait >> r.blocked >> r.stalled >> r.kind;) {
    played.rows.push_back(r);
    lines.ignore(std::ssize(text), '\n');
  }
  return played;
}

std::string coherent_mesh(const std::string& traffic) {
  return "topology: {type: mesh, dims: [4, 4]}\ntraffic: " + traffic + "\n";
}

std::set<std::pair<int, int>> pairs_of(const std::vector<Row>& rows) {
  std::set<std::pair<int, int>> pairs;
  for (const Row& row : rows) pairs.emplace(row.src, row.dst);
  return pairs;
}

TEST(NodeSets, EveryPatternKeepsToThem) {
  using P = std::pair<int, int>;
  const std::string sets = "count: 40, sources: [1, 2], destinations: [2, 8]}";
  for (const char* type : {"{type: uniform, ", "{type: hotspot, nodes: 8, fraction: 0.3, "}) {
    const Played played = play(coherent_mesh(type + sets));
    EXPECT_THAT(pairs_of(played.rows), ElementsAre(P{1, 2}, P{1, 8}, P{2, 8}));
    EXPECT_EQ(played.rows.size(), 80);
  }
  EXPECT_THAT(
      pairs_of(play(coherent_mesh("{type: permutation, function: transpose, " + sets)).rows),
      ElementsAre(P{2, 8}));
  // A pattern that knows nothing of sets draws again. This one picks a node itself or the next.
  EXPECT_THAT(pairs_of(play(coherent_mesh("{type: booksim_pattern, name: diagonal, " + sets)).rows),
              ElementsAre(P{1, 2}, P{2, 2}));
}

TEST(NodeSets, LoadsAreThoseOfTheSources) {
  const Field result =
      play(coherent_mesh("{type: uniform, load: 0.1, sources: {to: 3}, destinations: 15}"),
           {"run={warmup: 100, measure: 5000}"})
          .result;
  EXPECT_NEAR(result["load.accepted"].number(), 0.1, 0.01);
  EXPECT_EQ(result["load.bound"].number(), 0.25);
}

TEST(EntryOptions, EveryKindStartsLateInItsClass) {
  for (const char* kind :
       {"uniform, count: 2", "uniform, count: 2, reply: 3, outstanding: 1, service: 2",
        "collective, op: all_reduce, size: 32", "collective, op: broadcast, algorithm: multicast",
        "program, name: cannon, n: 8",
        "messages, list: [{src: 0, dst: 5, at: 7}, {src: 5, dst: 9, after: 0}]"}) {
    SCOPED_TRACE(kind);
    const std::string config =
        coherent_mesh(fmt::format("{{type: {}}}", kind)) + "router: {classes: 2}";
    const Played early = play(config);
    const Played late = play(config, {"traffic.at=100", "traffic.class=1", "traffic.until=1e6"});
    ASSERT_EQ(late.rows.size(), early.rows.size());
    for (std::size_t i = 0; i < late.rows.size(); ++i) {
      EXPECT_EQ(late.rows[i].created, early.rows[i].created + 100);
      EXPECT_EQ(late.rows[i].latency, early.rows[i].latency);
      EXPECT_EQ(late.rows[i].kind, 1);
    }
    EXPECT_EQ(late.result["completion.time"].number(),
              early.result["completion.time"].number() + 100);
  }
}

TEST(EntryOptions, UntilDropsTheLaterMessagesAndEndsTheRun) {
  for (const char* kind : {"uniform, load: 0.3", "flows, list: [{src: 0, dst: 9, load: 0.5}]"}) {
    const std::string config = coherent_mesh(fmt::format("{{type: {}}}", kind)) + "timing: {ts: 3}";
    const Played endless = play(config, {"run={warmup: 0, measure: 200}"});
    const Played cut = play(config, {"traffic.at=50", "traffic.until=250"});
    EXPECT_EQ(cut.result["measurement.stopped_by"].text(), "finished");
    EXPECT_EQ(cut.rows.size(), endless.rows.size());
    EXPECT_GE(std::ranges::min(cut.rows, {}, &Row::created).created, 50);
    EXPECT_LT(std::ranges::max(cut.rows, {}, &Row::created).created, 250);
  }
  const Played job =
      play(coherent_mesh("{type: collective, op: all_gather, algorithm: ring, until: 10}"));
  EXPECT_EQ(job.result["status"].text(), "completed");
  EXPECT_THAT(std::ranges::max(job.rows, {}, &Row::created).created, testing::AnyOf(8, 9));
}

TEST(EntryOptions, RequestsMadeBeforeUntilAreAnswered) {
  const Played played =
      play(coherent_mesh("{type: uniform, load: 0.2, until: 100, service: 50, reply: 4}"));
  EXPECT_GT(played.rows.size(), 50);
  EXPECT_EQ(std::ranges::count(played.rows, 1, &Row::size),
            std::ranges::count(played.rows, 4, &Row::size));
}

TEST(EntryOptions, OnlyTheLoadThatLastsCanSaturate) {
  const std::string config = coherent_mesh(R"(
  - {type: uniform, load: 0.1}
  - {type: uniform, load: 0.2, destinations: 5, at: 200, until: 700})");
  const Field timed = play(config, {"run={warmup: 0, measure: 4000}"}).result;
  EXPECT_EQ(timed["status"].text(), "completed");
  EXPECT_EQ(timed["measurement.end"].number(), 4000);
  EXPECT_GT(timed["latency.max"].number(), 500);
  EXPECT_EQ(timed["load.bound"],
            Sandbox().json("check", coherent_mesh("{type: uniform, load: 0.1}"))["load.bound"]);
  EXPECT_EQ(play(config).result["measurement.stopped_by"].text(), "finished");
  const std::vector<std::string> lasting{"traffic.1.until=null", "run.limit=4000"};
  EXPECT_EQ(play(config, lasting).result["status"].text(), "saturated");
}

TEST(EntryOptions, ABurstDoesNotHideAnOverload) {
  // These buffers carry a load of about 0.47, which is half of the bound.
  const std::string config = coherent_mesh(R"(
  - {type: uniform, load: 0.75, size: 4}
  - {type: uniform, load: 0.05, at: 100, until: 1500})");
  const auto status = [&](std::vector<std::string> assignments) -> std::string {
    assignments.emplace_back("router={vcs: 1, buffer: 2}");
    return Sandbox().json("run", config, setting(assignments))["status"].text();
  };
  EXPECT_EQ(status({}), "saturated");
  EXPECT_EQ(status({"traffic.0.load=0.1", "traffic.1.load=0.8"}), "completed");
  EXPECT_EQ(status({"traffic.1.until=1e6", "run={warmup: 0, measure: 500, limit: 3000}"}),
            "undecided");
}

TEST(EntryOptions, TheWarmUpWaitsForALateLoad) {
  const Field result = Sandbox().json(
      "run", coherent_mesh("{type: uniform, load: 0.2, at: 1e9}") + "run: {precision: 0.05}");
  EXPECT_EQ(result["status"].text(), "completed");
  EXPECT_GT(result["measurement.start"].number(), 1e9);
  EXPECT_NEAR(result["load.accepted"].number(), 0.2, 0.01);
}

TEST(EntryOptions, TheWarmUpEndsAtTheFirstBurst) {
  const std::string config = coherent_mesh(R"(
  - {type: uniform, load: 0.1, size: 4}
  - {type: uniform, load: 0.8, at: 100, until: 1500}
  - {type: uniform, load: 0.1, at: 5000, until: 5100}
router: {buffer: 2}
run: {measure: 6000})");
  const Field early = Sandbox().json("run", config);
  EXPECT_EQ(early["measurement.start"].number(), 100);
  EXPECT_EQ(early["measurement.end"].number(), 6100);
  const Field late = Sandbox().json(
      "run", config, setting({"traffic.1.at=5050", "traffic.1.until=5100", "run.measure=200"}));
  EXPECT_EQ(late["measurement.start"].number(), 5000);
}

TEST(EntryOptions, FiniteTrafficThatIsCutSaysSo) {
  for (const char* kind : {"collective, op: all_reduce, size: 64", "program, name: cannon, n: 8",
                           "uniform, count: 20, reply: 3, outstanding: 1",
                           "messages, list: [{src: 0, dst: 5}, {src: 5, dst: 9, at: 70}]"}) {
    SCOPED_TRACE(kind);
    const std::string entry = fmt::format("{{type: {}, until: 50}}", kind);
    const std::string mixed =
        coherent_mesh("[{type: uniform, load: 0.05, until: 20}, " + entry + "]");
    const Sandbox box;
    EXPECT_THAT(box.command("run", coherent_mesh(entry)).out, HasSubstr("Cut short: "));
    EXPECT_THAT(box.command("run", mixed).out,
                testing::ContainsRegex("traffic.1 .* stopped it at 50 cycles"));
    const Field cut = box.json("run", mixed)["completion.cut"];
    ASSERT_EQ(cut.items().size(), 1);
    EXPECT_EQ(cut.items()[0]["entry"].number(), 1);
    EXPECT_EQ(cut.items()[0]["until"].number(), 50);
    EXPECT_TRUE(
        box.json("run", mixed, setting({"traffic.1.until=1e6"}))["completion.cut"].is_null());
    EXPECT_THAT(box.command("run", coherent_mesh(entry), setting({"traffic.until=1e6"})).out,
                HasSubstr("Completed: "));
  }
}

TEST(EntryOptions, OfferedLoadsCountWhatWasCreatedWhenABurstEndsTheRun) {
  const std::string config = coherent_mesh(R"(
  - {type: uniform, load: 0.1}
  - {type: uniform, load: 0.3, class: 1, at: 1000, until: 2000}
router: {classes: 2})");
  const Field result = Sandbox().json("run", config);
  EXPECT_NEAR(result["load.offered"].number(), 0.25, 0.01);
  EXPECT_NEAR(result["classes.0.load.offered"].number(), 0.1, 0.01);
  EXPECT_NEAR(result["classes.1.load.offered"].number(), 0.15, 0.01);
  // The burst holds up the background, whose messages count although they have not left.
  const Field held = Sandbox().json("run", coherent_mesh(R"(
  - {type: uniform, load: 0.1}
  - {type: uniform, load: 0.2, destinations: 5, until: 500})"));
  EXPECT_NEAR(held["load.offered"].number(), 0.1 + (0.2 * 500 / held["end_time"].number()), 0.012);
}

TEST(EntryOptions, TheModelOfALateJobIncludesItsStart) {
  const std::string job = "{type: collective, op: all_reduce, size: 64, at: 500}";
  const Field alone = Sandbox().json("run", coherent_mesh(job))["completion"];
  EXPECT_EQ(alone["time"].number(), 640);
  EXPECT_EQ(alone["model"].number(), 640);
  EXPECT_EQ(alone["start"].number(), 500);
  EXPECT_THAT(alone["formula"].text(), testing::StartsWith("at + "));
  // The job that ends last is not the longest.
  const Field both = Sandbox().json(
      "run",
      coherent_mesh("[" + job + ", {type: collective, op: barrier, at: 900}]"))["completion"];
  EXPECT_EQ(both["start"].number(), 900);
  EXPECT_EQ(both["model"].number(), 900 + both["each"].items()[1]["model"].number());
}

TEST(EntryOptions, TheSearchForSaturationIgnoresWhatPasses) {
  const auto search = [](const char* traffic) {
    return Sandbox().json("saturate", fmt::format("topology: {{type: line, nodes: 2}}\n"
                                                  "run: {{limit: 3000}}\ntraffic: {}",
                                                  traffic))["saturation_load"];
  };
  EXPECT_EQ(search("[{type: uniform, load: 1, at: 1e6}, {type: uniform, load: 1, until: 1e5}]"),
            search("[{type: uniform, load: 1}]"));
  // Each way, the link carries half of the one requester's load.
  EXPECT_NEAR(search("{type: uniform, sources: 0, reply: 1}").number(), 2, 0.1);
}

constexpr const char* kChain = R"(
topology: {type: mesh, dims: [4, 4]}
router: {classes: 3}
traffic:
  type: uniform
  count: 1
  sources: 0
  destinations: 3
  size: 2
  service: 10
  reply: {size: 8, class: 2, via: {size: 3, class: 1, destinations: 15}}
)";

TEST(Chains, EachLegHasItsOwnEndsSizeAndClass) {
  const auto [result, rows] = play(kChain);
  using Leg = std::tuple<int, int, int, int>;
  std::vector<Leg> legs;
  legs.reserve(rows.size());
  for (const Row& row : rows) legs.emplace_back(row.src, row.dst, row.size, row.kind);
  EXPECT_THAT(legs, ElementsAre(Leg{0, 3, 2, 0}, Leg{3, 15, 3, 1}, Leg{15, 0, 8, 2}));
  EXPECT_EQ(result["classes.1.latency.p99"].number(), 3 + 3);
  EXPECT_EQ(result["round_trip.mean"].number(), (3 + 2) + 10 + (3 + 3) + 10 + (6 + 8));
  EXPECT_EQ(result["classes.0.round_trip"], result["round_trip"]);
}

TEST(Chains, TheBoundIsThatOfTheMessagesSent) {
  for (const char* pattern : {"uniform", "permutation, function: {type: shift, by: 2}",
                              "hotspot, nodes: 1, fraction: 0.5, sources: [0, 1, 4]"}) {
    const auto [result, rows] = play(
        fmt::format("topology: {{type: crossbar, nodes: 5}}\nrun: {{warmup: 100, measure: 20000}}\n"
                    "traffic: {{type: {}, load: 0.3, reply: [1, {{size: 4, via: {{size: 2, "
                    "destinations: [0, 1, 2]}}}}]}}",
                    pattern));
    std::map<int, double> words;
    for (const Row& row : rows) {
      EXPECT_NE(row.src, row.dst);
      words[row.src] += row.size;
      words[-1 - row.dst] += row.size;
    }
    double busiest = 0;
    for (const auto& [port, total] : words) busiest = std::max(busiest, total / 20000);
    EXPECT_NEAR(result["load.bound"].number() * busiest / result["load.offered"].number(), 1, 0.05)
        << pattern;
  }
}

TEST(Chains, RepliesFromFasterNodesCountInWords) {
  const Sandbox box;
  box.write("g.csv", "from,to,tw\n0,1,2\n1,2,1\n");
  const Field result = box.json("check", R"(
topology: {type: graph, file: g.csv}
traffic: {type: uniform, load: 0.1, sources: 0, destinations: 2, reply: 3}
)");
  EXPECT_NEAR(result["load.bound"].number(), 4.0 / 3, 1e-9);
}

TEST(Classes, EachHasTheLoadOfItsOwnSendersOnAnyThreads) {
  const std::string config = coherent_mesh(R"(
  - {type: uniform, load: 0.2, size: 4, name: bulk}
  - {type: uniform, load: 0.1, sources: [0, 15], class: 1})") +
                             "router: {classes: 2}\nrun: {warmup: 200, measure: 4000}";
  const Field result = Sandbox().json("run", config, {"--threads", "2"});
  EXPECT_EQ(result["classes.0.name"].text(), "bulk");
  EXPECT_NEAR(result["classes.0.load.accepted"].number(), 0.2, 0.01);
  EXPECT_NEAR(result["classes.1.load.offered"].number(), 0.1, 0.015);
  const Played alone = play(config);
  EXPECT_EQ(result["classes"], alone.result["classes"]);
  std::vector<int> latencies;
  for (const Row& row : alone.rows) {
    if (row.kind == 1) latencies.push_back(row.latency);
  }
  std::ranges::sort(latencies);
  EXPECT_EQ(result["classes.1.latency.p95"].number(),
            latencies[(latencies.size() * 95 + 99) / 100 - 1]);
}

TEST(EndpointQueues, ANodeTakesInOnlySoManyRequests) {
  const std::string config =
      coherent_mesh("{type: uniform, count: 6, sources: 0, destinations: 1}");
  // A request takes 1 to eject, 20 to serve, and then its reply takes 2 to leave.
  const Played played = play(config, {"traffic.reply=2", "traffic.service=20", "traffic.queue=2"});
  std::vector<int> arrivals;
  for (const Row& row : played.rows) {
    if (row.src == 0) arrivals.push_back(row.delivered);
  }
  EXPECT_THAT(arrivals, ElementsAre(2, 3, 25, 27, 48, 50));
}

constexpr const char* kProtocol = R"(
topology: {type: mesh, dims: [3, 3]}
router: {vcs: 3, buffer: 2}
traffic: {type: uniform, count: 60, size: 2, queue: 1, reply: {size: 4, via: {}}}
)";

TEST(EndpointQueues, AProtocolDeadlocksUntilItsLegsHaveClasses) {
  for (const char* router : {"router.type=single_stage", "router.type=pipelined"}) {
    std::vector<std::string> settings{router};
    const Outcome run = Sandbox().command("run", kProtocol, setting(settings));
    EXPECT_THAT(run.out, HasSubstr("This is a protocol deadlock"));
    EXPECT_THAT(run.err, HasSubstr("this protocol can deadlock"));
    EXPECT_THAT(Sandbox().command("check", kProtocol, setting(settings)).out,
                HasSubstr("possible: a protocol deadlock"));
    settings.insert(settings.end(), {"router.classes=3", "traffic.reply.class=2"});
    EXPECT_EQ(play(kProtocol, settings).result["status"].text(), "deadlocked");
    settings.emplace_back("traffic.reply.via.class=1");
    EXPECT_EQ(play(kProtocol, settings).rows.size(), 9 * 60 * 3);
    EXPECT_TRUE(Sandbox().json("check", kProtocol, setting(settings))["deadlock_free"].flag());
  }
}

TEST(EndpointQueues, WhatCheckPassesNeverDeadlocks) {
  int deadlocks = 0;
  int shared_but_safe = 0;
  for (std::uint64_t seed = 0; seed < seeds(60); ++seed) {
    Random random(seed, 0, Purpose::data);
    const auto any = [&](std::initializer_list<const char*> choices) {
      return *(choices.begin() + random.below(choices.size()));
    };
    std::string config = fmt::format("seed: {}\n", seed);
    for (const char* part :
         {any({"topology: {type: mesh, dims: [3, 3]}", "topology: {type: ring, nodes: 9}",
               "topology: {type: mesh, dims: [3, 3], terminals: true}",
               "topology: {type: crossbar, nodes: 9}",
               "topology: {type: mesh, dims: [3, 3]}\nrouting: adaptive"}),
          any({"\n", "\nframing: {packet: 2}\n", "\nswitching: cut_through\n"}),
          "router: {classes: 3, buffer: 4, ", any({"ports: 1", "ports: 2", "type: pipelined"}),
          "}\ntraffic:\n- {type: uniform, count: 25, size: 3, ", any({"queue: 1", "queue: 2"}),
          any({"", ", outstanding: 2", ", sources: {to: 2}, destinations: {from: 6, to: 8}"}),
          ", reply: {size: 4, class: ", any({"0", "1", "2", "2"}),
          any({"", ", via: {class: 1}", ", via: {class: 0}"}), "}}\n",
          any({"", "", "- {type: uniform, count: 20, class: 2, queue: 1, reply: {class: 0}}"})}) {
      config += part;
    }
    SCOPED_TRACE(config);
    const bool safe = Sandbox().json("check", config)["deadlock_free"].flag();
    const Field result = Sandbox().json("run", config);
    shared_but_safe += safe && result["classes.2.messages.measured"].integer() == 0 ? 1 : 0;
    if (result["status"].text() == "completed") continue;
    ++deadlocks;
    EXPECT_FALSE(safe);
    EXPECT_THAT(to_json(result["deadlock.cycle"]), HasSubstr("node"));
  }
  EXPECT_GT(deadlocks, 10);
  EXPECT_GT(shared_but_safe, 2);
}

TEST(CoherenceTraffic, RefusesWhatMakesNoSense) {
  for (const auto& [traffic, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{type: uniform, load: 1, at: 5, until: 5}", "a time after"},
           {"{type: uniform, load: 1, sources: 3, destinations: 3}", "none of the 'sources'"},
           {"{type: hotspot, load: 1, nodes: 1, fraction: 1, destinations: 2}", "not among"},
           {"{type: uniform, load: 1, sources: 0, reply: {via: {}}}", "a third node"},
           {"{type: uniform, load: 1, reply: {via: [1, 2]}}", "as a map"},
           {"{type: uniform, load: 1, queue: 0}", "traffic.queue"},
           {"{type: uniform, load: 1, queue: 1}\nswitching: circuit", "another switching mode"},
           {"{type: collective, op: broadcast, class: 1}", "must list 2 classes"},
           {"[{type: uniform, load: 1, name: a}, {type: uniform, load: 1, name: a}]", "named 'a'"},
           {"{type: uniform, load: 1}\nrouter: {vcs: 4, classes: 3}", "cannot share 4 VCs"}}) {
    EXPECT_THAT(Sandbox().command("run", coherent_mesh(traffic)).err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace flitsim
