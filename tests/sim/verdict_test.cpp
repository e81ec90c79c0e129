// A run claims only what it has shown.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "sim/experiment/limit_estimate.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

const std::string kMesh2 = "topology: {type: mesh, dims: [2, 2]}\n";
const std::string kMesh4 = "topology: {type: mesh, dims: [4, 4]}\n";
const std::string kMesh8 = "topology: {type: mesh, dims: [8, 8]}\n";
const std::string kLine3 = "topology: {type: line, nodes: 3}\n";
const std::string kMemories =
    "traffic: {type: hotspot, nodes: [0, 7, 56, 63], fraction: 1, size: 1, reply: 5, ";

TEST(Verdict, NoRunCompletesAboveItsBound) {
  for (const std::string& config :
       {kMesh8 + "seed: 2\ntiming: {ts: 1000}\n"
                 "traffic: {type: permutation, function: transpose, load: 0.15, size: 4}",
        kLine3 + "traffic: {type: flows, injection: periodic, list: [{src: 0, dst: 2, load: 0.505, "
                 "size: 4}, {src: 1, dst: 2, load: 0.505, size: 4}]}",
        kLine3 + "traffic: [{type: flows, list: [{src: 0, dst: 2, load: 0.501}]}, "
                 "{type: permutation, map: [0, 2, 2], load: 0.501}]\nrun: {measure: 100}",
        kLine3 + "traffic: {type: permutation, map: [2, 2, 2], reply: 9, load: 0.56}",
        kMesh8 + kMemories + "load: 0.1}\nrun: {precision: 0.05}"}) {
    const RunResult result = simulate(config);
    EXPECT_EQ(name_of(result.status), "saturated") << config;
    EXPECT_GT(result.carried.load->offered, result.load_bound.value_or(1)) << config;
    EXPECT_LT(result.end_time.count, 50'000) << config;
  }
}

TEST(Verdict, AnOverloadIsFoundWhereNoBoundIsKnown) {
  // Only the responder falls behind in the second, and it offers no load of its own.
  for (const char* traffic : {"{type: hotspot, nodes: [0], fraction: 1, load: 0.35}",
                              "{type: permutation, map: [0, 0, 0, 0], reply: 9, load: 0.4}"}) {
    const RunResult result =
        simulate(kMesh2 + "routing: adaptive\nrun: {precision: 0.05}\ntraffic: " + traffic);
    EXPECT_FALSE(result.load_bound) << traffic;
    EXPECT_EQ(name_of(result.status), "saturated") << traffic;
    EXPECT_LT(result.end_time.count, 500'000) << traffic;
  }
}

TEST(Verdict, TheStartupChangesNothingButTheLatency) {
  for (const char* load : {"0.3", "0.7", "0.85"}) {
    const std::string config =
        kMesh2 + fmt::format("traffic: {{type: uniform, size: 4, load: {}}}\n", load);
    const auto after = [&](int ts) {
      return simulate(fmt::format("{}timing: {{ts: {}}}\nrun: {{precision: 0.05, limit: {}}}",
                                  config, ts, ts + 20'000));
    };
    const RunResult prompt = after(0);
    for (const int ts : {1000, 19'000, 1'000'000}) {
      const RunResult late = after(ts);
      EXPECT_EQ(late.status, prompt.status) << load << " " << ts;
      EXPECT_EQ(late.stop, prompt.stop);
      EXPECT_EQ(late.measured, prompt.measured);
      if (late.latency && prompt.latency) {
        EXPECT_EQ(late.latency->ci95, prompt.latency->ci95);
      }
    }
  }
}

TEST(Verdict, TheLimitCountsTheStartup) {
  for (const auto& [ts, status] :
       {std::pair(1000, "completed"), {5000, "undecided"}, {100'000, "undecided"}}) {
    for (const char* window : {"", ", warmup: 100, measure: 4500"}) {
      const RunResult result = simulate(
          fmt::format("{}timing: {{ts: {}}}\nrun: {{limit: 5000{}}}\n", kMesh2, ts, window) +
          "traffic: {type: uniform, load: 0.2, size: 4}");
      EXPECT_EQ(name_of(result.status), status) << ts << window;
      EXPECT_LE(result.end_time.count, 5000) << ts << window;
    }
  }
}

TEST(Verdict, EqualFlowsShowEqualSharesOfAFullLink) {
  const RunResult result = simulate(
      "topology: {type: crossbar, nodes: 4}\nrouter: {vcs: 3}\n"
      "traffic: {type: permutation, map: [3, 3, 3, 3], load: 0.9, size: 4}");
  EXPECT_EQ(name_of(result.status), "saturated");
  EXPECT_GT(result.carried.fairness->index, 0.9999);
}

TEST(Verdict, ARunWaitsForRepliesThatComeLate) {
  const RunResult result =
      simulate(kMesh2 +
               "traffic: {type: uniform, load: 0.3, size: 1, reply: 7, service: 5000}\n"
               "run: {precision: 0.1}");
  EXPECT_NEAR(result.model->words, 4, 0.1);
}

TEST(Verdict, RepliesCountTowardsTheNodeThatAsked) {
  EXPECT_GT(simulate(kMesh8 + kMemories + "load: 0.01}").carried.fairness->index, 0.97);
}

TEST(Limit, EndsEveryKindOfRun) {
  const std::string limit = "\nrun: {limit: 1000}";
  for (const char* traffic :
       {"{type: uniform, count: 1e9}", "{type: uniform, count: 9, reply: 1, batches: 1e6}",
        "{type: messages, list: [{src: 0, dst: 1, at: 5000}]}",
        "{type: collective, op: all_to_all, size: 1e6}",
        "[{type: uniform, load: 0.1}, {type: messages, list: [{src: 0, dst: 1, size: 9999}]}]"}) {
    const Field result = Sandbox().json("run", kMesh2 + "traffic: " + traffic + limit);
    EXPECT_EQ(result["status"], "undecided") << traffic;
    EXPECT_EQ(result["measurement.doubt"], "unfinished");
    EXPECT_EQ(result["end_time"].number(), 1000);
    EXPECT_TRUE(result["completion"].is_null());
  }
  const RunResult overloaded =
      simulate(kMesh8 + kMemories + "load: 0.1}\nrun: {warmup: 100, measure: 500, limit: 1000}");
  EXPECT_EQ(name_of(overloaded.status), "saturated");
  EXPECT_LE(overloaded.end_time.count, 1000);
  const RunResult cut = simulate(
      kMesh2 +
      "traffic: {type: uniform, load: 0.1}\nrun: {warmup: 100, measure: 1e9, limit: 1000}");
  EXPECT_EQ(name_of(cut.status), "completed");
  EXPECT_EQ(name_of(cut.stop), "limit");
  EXPECT_LE(cut.end_time.count, 1000);
  EXPECT_EQ(
      simulate(kMesh2 +
               "traffic: {type: uniform, load: 0.1}\nrun: {warmup: 100, measure: 50, limit: 50}")
          .status,
      Status::undecided);
}

TEST(Limit, TrafficThatEndsAtItCompletes) {
  const std::string config =
      kLine3 + "traffic: {type: messages, list: [{src: 0, dst: 2, size: 8}]}\n";
  EXPECT_EQ(simulate(config + "run: {limit: 10}").completion, Tick{10});
  EXPECT_EQ(name_of(simulate(config + "run: {limit: 9}").status), "undecided");
}

TEST(Limit, LeavesOpenWhatTheRunHasNotShown) {
  const Sandbox box;
  const std::string rare =
      kMesh2 + "traffic: {type: uniform, load: 0.05, size: [{size: 4, weight: 9999}, 4096]}\n";
  const Outcome text = box.command("run", rare + "run: {limit: 50000}");
  EXPECT_EQ(text.exit_code, 0);
  EXPECT_NE(text.out.find("Undecided"), std::string::npos) << text.out;
  const Field unseen = box.json("run", rare + "run: {limit: 50000}");
  EXPECT_EQ(unseen["measurement.doubt"], "slow_traffic");
  EXPECT_TRUE(unseen["latency"].is_null());
  EXPECT_TRUE(box.json("run", rare + "run: {measure: 50000}")["latency.ci95"].is_null());

  const std::string full = kLine3 + "traffic: {type: permutation, map: [2, 2, 2], load: 0.5}\n" +
                           "run: {limit: 20000}\n";
  const Field swept =
      box.json("sweep", full + "sweep: {seed: {from: 1, to: 20}}", {"--out", box.path("out")});
  EXPECT_GE(swept["undecided"].number(), 16) << "a link that is exactly full";
  EXPECT_EQ(swept["saturated"], 0);
}

TEST(Limit, LongBurstsAreNotTakenForSaturation) {
  const std::string bursts =
      "traffic: {type: uniform, load: 0.4, size: 4, injection: {type: on_off, burst: 2000}}\n";
  EXPECT_NE(name_of(simulate(kMesh4 + bursts + "run: {limit: 150000}").status), "saturated");
  for (int seed = 1; seed <= 20; ++seed) {
    const std::string run = fmt::format("seed: {}\nrun: {{limit: {}}}", seed, 2000 * seed);
    EXPECT_NE(name_of(simulate(kMesh2 + bursts + run).status), "saturated") << seed;
  }
}

struct VerdictCase {
  const char* name;
  std::string config;
  const char* run;
};

class Coverage : public testing::TestWithParam<VerdictCase> {};

/// The long run is as long as all the others together.
TEST_P(Coverage, NineIntervalsInTenHoldALongRunsMean) {
  constexpr int kSeeds = 30;
  std::vector<LatencySummary> runs;
  Tick total;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const RunResult result =
        simulate(fmt::format("{}\nseed: {}\nrun: {}", GetParam().config, seed, GetParam().run));
    ASSERT_NE(name_of(result.status), "saturated");
    total += result.window_end - result.window_start;
    if (result.latency) runs.push_back(*result.latency);
  }
  const double mean =
      simulate(fmt::format("{}\nseed: 0\nrun: {{measure: {}}}", GetParam().config, total.count))
          .latency->mean;
  const auto held = std::ranges::count_if(
      runs, [&](const LatencySummary& of) { return std::abs(of.mean - mean) <= of.ci95.value(); });
  EXPECT_GE(10 * std::ssize(runs), 9 * kSeeds);
  EXPECT_GE(10 * held, 9 * std::ssize(runs));
}

INSTANTIATE_TEST_SUITE_P(
    Workloads, Coverage,
    testing::Values(
        VerdictCase{
            "Bursty",
            kMesh2 + "timing: {ts: 10, th: 2}\n"
                     "traffic: {type: uniform, load: 0.1, injection: {type: on_off, burst: 200}}",
            "{}"},
        VerdictCase{
            "HeavyTailed",
            kMesh2 + "traffic: {type: uniform, load: 0.05, size: [{size: 2, weight: 199}, 256]}",
            "{limit: 400000}"},
        VerdictCase{"LargeStartup",
                    kMesh2 + "timing: {ts: 1000}\ntraffic: {type: uniform, load: 0.5, size: 4}",
                    "{precision: 0.05}"},
        VerdictCase{"QueuesInDeepBuffers",
                    "topology: {type: mesh, dims: [8, 8], terminals: true}\n"
                    "timing: {th: 1, switch_latency: 2}\nrouter: {vcs: 4, buffer: 8}\n"
                    "traffic: {type: uniform, load: 0.354, size: 4}",
                    "{precision: 0.08}"},
        VerdictCase{"NearSaturation",
                    kLine3 + "traffic: {type: permutation, map: [2, 2, 2], load: 0.45, size: 4}",
                    "{limit: 100000}"}),
    [](const auto& test) { return test.param.name; });

TEST(Saturate, NeverExceedsTheBoundAndSaysHowRoughItIs) {
  const Sandbox box;
  const std::string config =
      kMesh8 +
      "router: {vcs: 8, buffer: 8, pipeline: {allocator: islip, input_speedup: 2, vc_delay: 1, "
      "switch_delay: 1}}\nrun: {limit: 10000}\n"
      "traffic: {type: permutation, function: transpose, load: 0.155, size: 20, include_self: "
      "true}";
  const Field found = box.json("saturate", config);
  EXPECT_LE(found["saturation_load"].number(), 1.0 / 7);
  EXPECT_GT(found["saturation_load"].number(), 0.9 / 7);
  EXPECT_LE(found["interval.high"].number(), 1.0 / 7);
  EXPECT_LT(found["interval.low"].number(), 0.97 / 7);
}

TEST(Saturate, AgreesWithRunOnEitherSide) {
  for (const std::string& config :
       {std::string("topology: {type: ring, nodes: 6}\ntraffic:\n  type: uniform\n  size: 4"),
        kMesh2 + "routing: adaptive\ntraffic:\n  type: hotspot\n  nodes: [0]\n  fraction: 0.8",
        kLine3 + "traffic:\n  type: uniform\n  reply: 5"}) {
    const double limit = Sandbox().json("saturate", config)["saturation_load"].number();
    const auto status_at = [&](double share) {
      return name_of(simulate(fmt::format("{}\n  load: {}\nrun: {{precision: 0.1, limit: 200000}}",
                                          config, share * limit))
                         .status);
    };
    EXPECT_EQ(status_at(0.94), "completed") << config;
    EXPECT_EQ(status_at(1.06), "saturated") << config;
  }
}

TEST(Saturate, FindsTheLimitOfHeadOfLineBlockingWithinItsInterval) {
  const Field found = Sandbox().json(
      "saturate",
      "topology: {type: crossbar, nodes: 2}\ntraffic: {type: uniform, include_self: true}");
  EXPECT_NEAR(found["saturation_load"].number(), 0.75, 0.015);
  EXPECT_LE(found["interval.low"].number(), 0.75);
  EXPECT_GE(found["interval.high"].number(), 0.75);
  EXPECT_LT(found["performance.flit_visits"].number(), 1e6);
}

TEST(Saturate, IsAccurateAndHonestWithinFourRunsEvenWithLongMessages) {
  // Two inputs block each other half of the time, whatever the size of their messages.
  const std::string config =
      "topology: {type: crossbar, nodes: 2}\nswitching: cut_through\nrouter: {vcs: 1}\n"
      "traffic: {type: uniform, include_self: true, size: 48}\nseed: ";
  // So few messages put about 93 estimates in 100 within 2%, and 95 intervals round the limit.
  constexpr int kSeeds = 40;
  int near = 0;
  int held = 0;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const Field found = Sandbox().json("saturate", config + std::to_string(seed));
    EXPECT_NEAR(found["saturation_load"].number(), 0.75, 0.035) << seed;
    near += std::abs(found["saturation_load"].number() - 0.75) <= 0.015;
    held += found["interval.low"].number() <= 0.75 && found["interval.high"].number() >= 0.75;
    double cycles = 0;
    for (const Field& trial : found["trials"].items()) cycles += trial["time"].number();
    EXPECT_LT(cycles, 360'000) << seed;
  }
  EXPECT_GE(near, kSeeds - 6);
  EXPECT_GE(held, kSeeds - 5);
}

LoadTrial trial_at(double load, Status status, double shortfall, double drift, double scatter) {
  return {.load = load,
          .status = status,
          .accepted = load * (1 - shortfall),
          .shortfall = {shortfall, scatter / 8},
          .drift = {drift, scatter / 4},
          .scatter = scatter,
          .senders = 64};
}

TEST(LimitEstimate, ABacklogThatMovesAmongTheSourcesDoesNotRaiseIt) {
  // The network carries 0.6 at most, but each source's own queue tends to shrink.
  const std::array trials{trial_at(0.7, Status::saturated, 1 - (0.6 / 0.7), 0.14, 0.06),
                          trial_at(0.62, Status::undecided, 1 - (0.6 / 0.62), -0.01, 0.03),
                          trial_at(0.612, Status::undecided, 1 - (0.6 / 0.612), -0.015, 0.02)};
  const LimitEstimate found = estimate_limit(trials, 1);
  EXPECT_NEAR(found.load, 0.6, 0.006);
  EXPECT_LT(found.low, 0.6);
  EXPECT_GT(found.high, 0.6);
}

TEST(LimitEstimate, ShortTrialsProveLittleOfANetworkThatJams) {
  std::vector trials{trial_at(0.5, Status::saturated, 0.45, 0.5, 0.04),
                     trial_at(0.452, Status::saturated, 0.35, 0.4, 0.04),
                     trial_at(0.448, Status::completed, 0, -0.3, 0.04)};
  EXPECT_LT(estimate_limit(trials, 1).low, 0.42);

  trials.push_back(trial_at(0.43, Status::saturated, 0.3, 0.4, 0.01));
  trials.push_back(trial_at(0.42, Status::completed, 0, -0.3, 0.01));
  const LimitEstimate found = estimate_limit(trials, 1);
  EXPECT_NEAR(found.load, 0.42, 0.005);
  EXPECT_LT(found.high, 0.435);
}

TEST(LimitEstimate, AnAbruptJamLeavesTheWholeGapOpen) {
  // A steep enough line from the load that completed would also fit these.
  const std::array trials{trial_at(0.4, Status::completed, 0, -0.1, 0.01),
                          trial_at(0.46, Status::saturated, 0.35, 0.4, 0.02)};
  const LimitEstimate found = estimate_limit(trials, 1);
  EXPECT_NEAR(found.next, 0.43, 0.01);
  EXPECT_LT(found.low, 0.4);
  EXPECT_GE(found.high, 0.46);
}

TEST(LimitEstimate, AShortTrialThatCompletedByChanceIsOutweighed) {
  const std::array trials{trial_at(0.615, Status::completed, 0.02, -0.01, 0.06),
                          trial_at(0.63, Status::saturated, 1 - (0.6 / 0.63), 0.04, 0.01),
                          trial_at(0.66, Status::saturated, 1 - (0.6 / 0.66), 0.085, 0.01)};
  EXPECT_NEAR(estimate_limit(trials, 1).load, 0.6, 0.006);
}

TEST(Saturate, GivesWhatIsCarriedWhereTheSourcesAreTheLimit) {
  const Sandbox box;
  const Field closed =
      box.json("saturate",
               kMesh4 + "traffic: {type: uniform, load: 0.1, size: 4, reply: 4, outstanding: 1}");
  EXPECT_NEAR(closed["saturation_load"].number(), 0.42, 0.015);
  EXPECT_EQ(closed["limited_by"], "outstanding");

  const std::string markov = kMesh2 + "traffic: {type: uniform, load: 0.1, injection: markov}\n";
  const Field capped = box.json("saturate", markov);
  EXPECT_NEAR(capped["saturation_load"].number(), 0.5, 1e-9);
  EXPECT_EQ(capped["limited_by"], "injection");
  EXPECT_EQ(box.json("sweep", markov + "sweep: {traffic.load: auto}",
                     {"--out", box.path("out")})["completed"],
            13);
}

TEST(Saturate, IsNotMisledByAFewRequestsThatWaitForReplies) {
  const std::string open = "{type: permutation, function: transpose, load: 0.1, size: 4}";
  const auto limit = [&](const std::string& more) {
    const std::string closed = "{type: uniform, load: 0.0001, size: 4, reply: 4" + more + "}";
    const std::string traffic = "traffic: [" + open + ", " + closed + "]";
    return Sandbox().json("saturate", kMesh4 + traffic)["saturation_load"].number();
  };
  EXPECT_NEAR(limit(", outstanding: 1") / limit(""), 1, 0.05);
}

TEST(Saturate, GivesTheLoadCarriedWhereSomeSourcesOfferLessThanIsSet) {
  const Field found = Sandbox().json(
      "saturate", kMesh4 +
                      "traffic: [{type: uniform, size: 4, load: 0.1, sources: [0, 1, 2, 3], "
                      "destinations: [15]},"
                      " {type: uniform, size: 1, reply: 4, outstanding: 1, load: 0.1}]");
  double most = 0;
  for (const Field& trial : found["trials"].items())
    most = std::max(most, trial["accepted"].number());
  EXPECT_NEAR(found["saturation_load"].number() / most, 1, 0.15);
  EXPECT_GT(found["set_load"].number(), 2 * most);
  EXPECT_TRUE(found["bound"].is_null());
}

TEST(Saturate, CountsWholePacketsAsCheapAndWorksHarderForAFinerPrecision) {
  const std::string config =
      "topology: {type: crossbar, nodes: 2}\nswitching: cut_through\nrouter: {vcs: 1}\n"
      "traffic: {type: uniform, include_self: true, size: 1000000}\n";
  const auto width = [&](const std::string& run) {
    const Field found = Sandbox().json("saturate", config + run);
    EXPECT_NEAR(found["saturation_load"].number(), 0.75, 0.03);
    return found["interval.high"].number() - found["interval.low"].number();
  };
  const double usual = width("");
  EXPECT_LT(usual, 0.06);
  EXPECT_LT(width("run: {precision: 0.002}"), usual / 2);
}

TEST(Saturate, SaysWhatANetworkCarriesOnceItHasJammed) {
  const Sandbox box;
  const Field found =
      box.json("saturate",
               "topology: {type: torus, dims: [4, 4]}\nrouter: {classes: 2}\n"
               "traffic: {type: uniform, size: 1, reply: {size: 5, class: 1}, service: 10}");
  EXPECT_LT(found["jammed_load"].number(), 0.8 * found["saturation_load"].number());
  EXPECT_TRUE(box.json("saturate", kMesh2 + "traffic: uniform")["jammed_load"].is_null());
}

TEST(Saturate, TakesNoTrialAsSustainedBeforeTheNetworkHasFilled) {
  const Field found = Sandbox().json("saturate", kMesh4 + "traffic: uniform\nrun: {limit: 1}");
  ASSERT_FALSE(found["trials"].items().empty());
  for (const Field& trial : found["trials"].items()) EXPECT_NE(trial["status"], "completed");
}

}  // namespace
}  // namespace flitsim
