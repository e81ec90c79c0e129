#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/random.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "sim/stats/batch_means.h"
#include "sim/stats/histogram.h"
#include "sim/stats/transient.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

/// One flow whose messages take 1,000 cycles each.
std::string md1_queue(double load) {
  return fmt::format(
      "topology: {{type: line, nodes: 2}}\ntiming: {{th: 0, tw: 1000}}\n"
      "traffic: {{type: permutation, map: [1, 1], injection: poisson, load: {}}}\n",
      load);
}

TEST(Histogram, PercentilesAreExactWhenSmallAndCloseWhenLarge) {
  for (const std::uint64_t bound : {std::uint64_t{2048}, std::uint64_t{1} << 61U}) {
    Random random(1, 0, Purpose::data);
    std::vector<std::int64_t> values(10'000);
    Histogram histogram;
    for (std::int64_t& value : values)
      histogram.add(value = static_cast<std::int64_t>(random.below(bound)));
    std::ranges::sort(values);
    for (const int percent : {1, 50, 95, 99, 100}) {
      const std::int64_t exact = values[percent * 100 - 1];
      EXPECT_GE(histogram.percentile(percent), exact);
      EXPECT_LE(histogram.percentile(percent), exact + (bound == 2048 ? 0 : exact / 1000));
    }
  }
}

TEST(BatchMeans, GivesStudentsIntervalAfterMerging) {
  // 128 samples merge into 64 batches whose means alternate between 9 and 11.
  BatchMeans batches;
  for (int i = 0; i < 128; ++i) batches.add(Tick{i}, i / 2 % 2 == 0 ? 9 : 11);
  EXPECT_DOUBLE_EQ(batches.estimate()->mean, 10);
  EXPECT_NEAR(batches.estimate()->half_width, 1.9983 / std::sqrt(63.0), 1e-4);
}

TEST(BatchMeans, TwoOfUnequalLengthAddUpToOne) {
  BatchMeans whole;
  BatchMeans early;
  BatchMeans late;
  for (int i = 0; i < 1000; ++i) {
    whole.add(Tick{i}, i % 37);
    (i < 100 ? early : late).add(Tick{i}, i % 37);
  }
  for (auto [into, from] : {std::pair(early, late), std::pair(late, early)}) {
    into.take_over(from);
    EXPECT_EQ(into.estimate()->mean, whole.estimate()->mean);
    EXPECT_EQ(into.estimate()->half_width, whole.estimate()->half_width);
    EXPECT_FALSE(from.estimate());
  }
}

TEST(Transient, EndsOnlyOnceTheSeriesHasBeenLevelForAsLongAsItRose) {
  Random random(1, 0, Purpose::data);
  TransientDetector detector;
  for (std::int64_t i = 1; i <= 50'000; ++i) {
    detector.add(std::min<std::int64_t>(i, 10'000) + static_cast<std::int64_t>(random.below(100)));
    if (i % 1000 != 0 || (i > 18'000 && i < 30'000)) continue;
    EXPECT_EQ(detector.has_ended(), i >= 30'000) << i;
  }
}

TEST(Statistics, IntervalsCoverTheMeanOfAnMD1Queue) {
  int covered = 0;
  int within_a_third = 0;
  for (int seed = 1; seed <= 100; ++seed) {
    const RunResult result =
        simulate(md1_queue(0.5) + fmt::format("seed: {}\nrun: {{precision: 0.03}}", seed));
    ASSERT_EQ(result.stop, Stop::precision);
    EXPECT_LE(*result.latency->ci95, 0.03 * result.latency->mean);
    covered += std::abs(result.latency->mean - 1500) <= *result.latency->ci95 ? 1 : 0;
    within_a_third += 3 * std::abs(result.latency->mean - 1500) <= *result.latency->ci95 ? 1 : 0;
  }
  EXPECT_GE(covered, 90);
  EXPECT_LT(within_a_third, 70) << "the intervals are wider than they need be";
}

TEST(Statistics, TheWaitOfAnMD1QueueIsAllAtTheSource) {
  const RunResult result = simulate(md1_queue(0.7));
  EXPECT_NEAR(result.latency->source_wait, 0.7 * 1000 / (2 * 0.3), 40);
  EXPECT_EQ(result.latency->blocked + result.latency->stalled, 0);
  EXPECT_NEAR(result.carried.load->offered, 0.7, 0.007);
  EXPECT_NEAR(result.carried.load->accepted, 0.7, 0.007);
  EXPECT_NEAR(result.carried.busiest_links.front().utilisation, 0.7, 0.007);
}

TEST(Statistics, AutoSaysWhenTheLimitStoppedIt) {
  const RunResult result = simulate(md1_queue(0.7) + "run: {limit: 3e6}");
  EXPECT_EQ(result.status, Status::completed);
  EXPECT_EQ(result.stop, Stop::limit);
  EXPECT_LE(result.end_time.count, 3'000'000);
  EXPECT_GT(*result.latency->ci95, 0.01 * result.latency->mean);
}

TEST(Statistics, ALongStartupOnlyDelaysEverything) {
  const std::string ring =
      "topology: {type: ring, nodes: 4}\ntraffic: {type: uniform, load: 0.3}\n";
  const std::string window = "run: {warmup: 20, measure: 500}\n";
  const std::string startup = "timing: {ts: 1e9}";
  const RunResult prompt = simulate(ring + window);
  const RunResult late = simulate(ring + window + startup);
  EXPECT_NEAR(late.latency->mean, prompt.latency->mean + 1e9, 1e-6);
  EXPECT_EQ(late.carried.load->accepted, prompt.carried.load->accepted);
  EXPECT_EQ(simulate(ring + startup).created, simulate(ring).created);
}

TEST(Statistics, NoLoadMeasuresNothing) {
  const RunResult result = simulate(md1_queue(0));
  EXPECT_EQ(result.status, Status::completed);
  EXPECT_FALSE(result.latency);
}

TEST(Saturation, NoNetworkAcceptsMoreThanItsBusiestLinkAllows) {
  const std::string full =
      "\ntraffic: {type: uniform, include_self: true, load: 1}\nrouter: {vcs: 4}";
  for (const auto& [network, bound] :
       {std::pair{"mesh, dims: [8, 8]", 0.5}, {"torus, dims: [10, 10]", 0.8}}) {
    const RunResult result = simulate(fmt::format("topology: {{type: {}}}{}", network, full));
    EXPECT_EQ(result.status, Status::saturated);
    EXPECT_FALSE(result.latency);
    EXPECT_NEAR(result.load_bound.value_or(0), bound, 1e-9);
    EXPECT_LT(result.carried.load->accepted, bound);
    EXPECT_GT(result.carried.load->accepted, bound / 4);
  }
}

TEST(Saturation, AnOverloadedBackgroundIsReportedBesideTheCompletion) {
  for (const auto& [load, status] :
       {std::pair{0.95, Status::saturated}, {0.3, Status::completed}}) {
    const RunResult result = simulate(fmt::format(
        "topology: {{type: mesh, dims: [4, 4]}}\ntraffic: [{{type: uniform, load: {}, size: 4}}, "
        "{{type: messages, list: [{{src: 0, dst: 1, at: 20000}}]}}]",
        load));
    EXPECT_EQ(result.status, status);
    EXPECT_EQ(result.latency.has_value(), status == Status::completed);
    EXPECT_GT(result.completion.value_or(Tick{0}), Tick{20000});
  }
}

TEST(Saturation, GrossOverloadIsFoundPromptly) {
  const RunResult result = simulate(
      "topology: {type: torus, dims: [10, 10]}\nrouter: {vcs: 3, buffer: 8}\n"
      "traffic: {type: uniform, load: 1.0, size: 5}");
  EXPECT_EQ(result.status, Status::saturated);
  EXPECT_LT(result.end_time.count, 50'000);
}

struct Bottleneck {
  const char* settings;
  double limit;
};

/// In each, only a few sources are overloaded just past the limit.
constexpr std::array kBottlenecks{
    Bottleneck{"topology: {type: mesh, dims: [4, 4]}\nrouting: xy\n"
               "traffic:\n  type: permutation\n  function: transpose",
               1.0 / 3},
    Bottleneck{"topology: {type: star, nodes: 5}\n"
               "traffic:\n  type: permutation\n  map: [0, 1, 1, 1, 1]\n  size: 4",
               1.0 / 3},
    Bottleneck{"topology: {type: crossbar, nodes: 2}\n"
               "traffic:\n  type: uniform\n  include_self: true",
               0.75}};

TEST(Saturation, FivePercentEitherSideOfTheLimitIsToldApart) {
  for (const Bottleneck& bottleneck : kBottlenecks) {
    for (const char* run : {"{limit: 100000}", "{warmup: 500, measure: 2000}"}) {
      const auto status_at = [&](double share) {
        return name_of(simulate(fmt::format("{}\n  load: {}\nrun: {}", bottleneck.settings,
                                            share * bottleneck.limit, run))
                           .status);
      };
      EXPECT_EQ(status_at(0.95), "completed") << bottleneck.settings << run;
      EXPECT_EQ(status_at(1.05), "saturated") << bottleneck.settings << run;
    }
  }
}

TEST(Saturation, DeepBuffersDoNotHideItAndBurstsDoNotFakeIt) {
  const std::string transpose = kBottlenecks[0].settings;
  EXPECT_EQ(simulate(transpose + "\n  load: 0.4\nrouter: {buffer: 2000}\n"
                                 "run: {warmup: 500, measure: 2000}")
                .status,
            Status::saturated);
  EXPECT_EQ(simulate(transpose + "\n  load: 0.2\n  injection: {type: on_off, burst: 500}\n"
                                 "run: {limit: 400000}")
                .status,
            Status::completed);
}

TEST(Saturation, RoundRobinStarvesTheFarEndOfALine) {
  // Each router halves what comes from upstream, so the three sources get 1/2, 1/4 and 1/4.
  const RunResult result = simulate(
      "topology: {type: line, nodes: 4}\ntraffic: {type: permutation, map: [3, 3, 3, 3], load: 1}");
  EXPECT_NEAR(result.carried.fairness->min, 0.25, 0.01);
  EXPECT_NEAR(result.carried.fairness->max, 0.5, 0.01);
  EXPECT_NEAR(result.carried.fairness->index, 8.0 / 9, 0.01);
  EXPECT_NEAR(result.carried.load->accepted, 1.0 / 3, 0.005);
  EXPECT_NEAR(result.carried.busiest_links.front().utilisation, 1, 0.005);
}

TEST(Saturation, TheSearchFindsTheLimitWithinTwoPercent) {
  const Sandbox box;
  const Field found = box.json("saturate", kBottlenecks[0].settings);
  EXPECT_NEAR(found["saturation_load"].number(), 1.0 / 3, 0.02 / 3);
  EXPECT_NEAR(found["bound"].number(), 1.0 / 3, 1e-9);
  EXPECT_EQ(
      box.command("saturate", std::string(kBottlenecks[0].settings) + "\n  count: 3").exit_code, 2);
}

TEST(Saturation, FlowsAndListsAreSearchedByTheLoadPerSendingNode) {
  // Both cross the middle link, so it is full when the two sources' mean load is a half.
  for (const std::string traffic :
       {"{type: flows, list: [{src: 0, dst: 3, load: 0.1}, {src: 1, dst: 2, load: 0.3}]}",
        "[{type: flows, list: [{src: 0, dst: 3, load: 0.2}]}, {type: permutation, map: [0, 2, 2, "
        "3], load: 0.2}]"}) {
    const Field found =
        Sandbox().json("saturate", "topology: {type: line, nodes: 4}\ntraffic: " + traffic);
    EXPECT_NEAR(found["saturation_load"].number(), 0.5, 0.01) << traffic;
    EXPECT_NEAR(found["bound"].number(), 0.5, 1e-9) << traffic;
  }
}

TEST(Saturation, TheSearchGoesPastALoadOfOneWhereANodeCan) {
  const Sandbox box;
  const std::string two_ports =
      "topology: {type: complete, nodes: 3}\nrouter: {ports: all}\nrun: {limit: 3000}\n"
      "traffic: {type: flows, injection: periodic, list: [{src: 0, dst: 1, load: 1}, {src: 0, dst: "
      "2, load: 1}]}\n";
  EXPECT_NEAR(box.json("saturate", two_ports)["saturation_load"].number(), 2, 0.04);
  const Field swept =
      box.json("sweep", two_ports + "sweep: {traffic.load: auto}", {"--out", box.path("out")});
  EXPECT_EQ(swept["completed"], 13);
  EXPECT_NE(box.read("out/results.csv").find("\n2,"), std::string::npos) << "the last load is 2";
}

}  // namespace
}  // namespace flitsim
