#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "core/random.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "sim/experiment/forecast.h"
#include "sim/output/result_fields.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

const std::string kCube = "topology: {type: hypercube, dimension: 3}\ntiming: {ts: 10, th: 1}\n";
/// On that network it takes 3 * (10 + 1 + 64) cycles.
const std::string kAllReduce = "type: collective, op: all_reduce, size: 64";
constexpr int kAllReduceTime = 225;

/// One of each kind of finite traffic.
const std::vector<std::string> kFinite{
    kAllReduce,
    "type: collective, op: broadcast, size: 8, nodes: [1, 2, 5]",
    "type: compute, time: 70",
    "type: uniform, count: 3, size: {min: 1, max: 9}",
    "type: uniform, count: 2, size: 2, reply: 5",
    "type: messages, list: [{src: 0, dst: 7, size: 9}, {src: 7, dst: 1, after: 0, at: 4}]"};

Field run_on_cube(const std::string& traffic) {
  return Sandbox().json("run", kCube + "traffic: " + traffic);
}

std::string error(const std::string& traffic) {
  const Outcome outcome = Sandbox().command("run", kCube + "traffic: " + traffic);
  EXPECT_EQ(outcome.exit_code, 2) << traffic;
  return outcome.err;
}

TEST(Sequence, EntriesFollowAndOverlapEachOther) {
  const Field result = run_on_cube(
      fmt::format("[{{type: compute, time: 40, name: update, after: [gradients, backward]}},"
                  " {{type: compute, time: 500, name: forward}},"
                  " {{{}, name: gradients, after: forward, repeat: 3}},"
                  " {{type: compute, time: 300, name: backward, after: forward, at: 600}}]",
                  kAllReduce))["completion"];
  const int reduced = 500 + (3 * kAllReduceTime);
  EXPECT_EQ(result["entries.2.name"].text(), "gradients");
  EXPECT_EQ(result["entries.2.start"].integer(), 500);
  EXPECT_EQ(result["entries.2.end"].integer(), reduced);
  EXPECT_EQ(result["entries.3.start"].integer(), 600);
  EXPECT_EQ(result["entries.3.end"].integer(), 900);
  EXPECT_EQ(result["entries.0.start"].integer(), reduced);
  EXPECT_EQ(result["time"].integer(), reduced + 40);
  EXPECT_EQ(result["model"].integer(), reduced + 40);
}

TEST(Sequence, AnyEntryTakesTheTimeThatItTakesAlone) {
  for (const std::string& entry : kFinite) {
    SCOPED_TRACE(entry);
    // Random traffic depends on its position, so it is the second entry in both runs.
    const auto after = [&](int time, const std::string& more) {
      return run_on_cube(fmt::format("[{{type: compute, time: {}}}, {{{}{}}}, {{{}, after: 1}}]",
                                     time, entry, more, kAllReduce));
    };
    const Field alone = after(0, "");
    const Field later = after(1000, ", after: 0");
    EXPECT_EQ(later["completion.time"].integer(), alone["completion.time"].integer() + 1000);
    EXPECT_EQ(later["completion.entries.1.time"], alone["completion.entries.1.time"]);
    EXPECT_EQ(later["latency"], alone["latency"]);
    EXPECT_EQ(later["round_trip"], alone["round_trip"]);
  }
}

TEST(Sequence, RepeatsAddUpAndTheirIdsDiffer) {
  for (const std::string& entry : kFinite) {
    SCOPED_TRACE(entry);
    const Field once = run_on_cube("{" + entry + "}");
    std::set<std::uint64_t> ids;
    MessageProbe probe([&](const MessageRecord& record) { ids.insert(record.message.id); });
    const Scenario scenario = scenario_of(kCube + "traffic: {" + entry + ", repeat: 4}");
    const Field four = result_fields(run_experiment(scenario, {.probes = {&probe}}), scenario);
    EXPECT_EQ(std::ssize(ids), 4 * once["messages.delivered"].integer());
    EXPECT_EQ(scenario.traffic()->work().messages, static_cast<double>(ids.size()));
    // Arbiters keep their state, so contended messages may meet in another order.
    const double time = 4 * once["completion.time"].number();
    EXPECT_NEAR(four["completion.time"].number(), time,
                entry.starts_with("type: uniform") ? time * 0.1 : 0);
    EXPECT_EQ(four["completion.bus_bandwidth"], once["completion.bus_bandwidth"]);
    if (once["round_trip"].is_null()) continue;
    EXPECT_LT(four["round_trip.max"].number(), 2 * once["round_trip.max"].number());
    EXPECT_GT(four["round_trip.min"].number(), 20);
  }
}

TEST(Sequence, UntilEndsRepeatsAndReleasesWhatWaits) {
  const Field result = run_on_cube(fmt::format(
      "[{{{0}, repeat: 1000000, until: 1000}}, {{{0}, after: 0}}, {{{0}, after: 1, until: 50}},"
      " {{type: uniform, load: 0.05}}]",
      kAllReduce))["completion"];
  EXPECT_EQ(result["cut"].items().size(), 2);
  EXPECT_NEAR(result["entries.1.start"].number(), 1050, 100);
  EXPECT_EQ(result["entries.2.time"].integer(), 0);
}

TEST(Sequence, RandomOrdersHoldAndAreTheSameOnThreads) {
  Random random(3, 0, Purpose::data);
  for (int trial = 0; trial < 12; ++trial) {
    std::vector<std::string> entries;
    std::vector<std::vector<std::uint64_t>> awaited(5);
    for (std::vector<std::uint64_t>& after : awaited) {
      while (!entries.empty() && random.below(3) > 0) after.push_back(random.below(entries.size()));
      entries.push_back(fmt::format("{{{}, repeat: {}, after: [{}]}}",
                                    kFinite[random.below(kFinite.size())], 1 + random.below(2),
                                    fmt::join(after, ", ")));
    }
    const std::string text = fmt::format("{}traffic: [{}]", kCube, fmt::join(entries, ", "));
    SCOPED_TRACE(text);
    const Scenario scenario = scenario_of(text);
    const RunResult one = run_experiment(scenario);
    for (const EntryTimes& entry : one.entries) {
      Tick free;
      for (const auto earlier : awaited[entry.part])
        free = std::max(free, one.entries[earlier].end);
      EXPECT_EQ(entry.start, free);
    }
    const Field two = result_fields(run_experiment(scenario, {.threads = 2}), scenario);
    for (const char* part : {"completion", "latency", "round_trip", "messages"}) {
      EXPECT_EQ(two[part], result_fields(one, scenario)[part]);
    }
  }
}

TEST(Sequence, PromisesTheStartupTimeToThreads) {
  const Scenario scenario = scenario_of(fmt::format(
      "{}traffic: [{{type: compute, time: 5}}, {{type: uniform, count: 1, after: 0, repeat: 2}}]",
      kCube));
  const auto started = scenario.traffic()->start({scenario.clock(), scenario.timing()});
  EXPECT_TRUE(started->closed_loop());
  EXPECT_FALSE(started->is_local());
  EXPECT_EQ(started->least_response_time(), scenario.timing().ts);
}

TEST(Sequence, BadOrdersAreRefused) {
  const std::string wait = "type: compute, time: 1";
  EXPECT_THAT(error(fmt::format("[{{{0}, name: forward}}, {{{0}, after: foward}}]", wait)),
              HasSubstr("no entry of the traffic is named 'foward'; did you mean 'forward'?"));
  EXPECT_THAT(error(fmt::format("[{{{0}, after: a}}, {{{0}, name: a, after: b}},"
                                " {{{0}, name: b, after: a}}]",
                                wait)),
              HasSubstr("could never start: 'a' after 'b' after 'a'"));
  EXPECT_THAT(error(fmt::format("{{{}, name: a, after: a}}", wait)), HasSubstr("'a' after 'a'"));
  EXPECT_THAT(error(fmt::format("[{{type: uniform, load: 0.1, name: a}}, {{{}, after: a}}]", wait)),
              HasSubstr("'a' offers a load for ever"));
  EXPECT_THAT(error("{type: uniform, load: 0.1, repeat: 2}"), HasSubstr("ends by itself"));
  EXPECT_THAT(error(fmt::format("[{0}, {0}, {{{1}, after: fft}}]",
                                "{type: program, name: fft, n: 8}", wait)),
              HasSubstr("entry 0 or entry 1"));
}

/// Reads a run after 1, 2 and 3 seconds, in each of which it does `rate` of `all`.
std::string forecast(Work all, Work rate, std::optional<double> limit = {}) {
  Forecast watch;
  std::string said;
  for (const double seconds : {1, 2, 3, 4}) {
    EXPECT_TRUE(watch.is_due(seconds));
    all += rate * -1;
    if (limit) *limit -= 1;
    try {
      said += watch.add({seconds, all, 0, limit}).value_or("");
    } catch (const InputError& refusal) {
      return refusal.what();
    }
  }
  return said;
}

TEST(Forecast, SpeaksOnlyOfLongRuns) {
  EXPECT_EQ(forecast({1e8, 1e9}, {1e6, 1e7}), "");
  EXPECT_THAT(forecast({1.2e9, 1.2e10}, {1e6, 1e7}), HasSubstr("about 20 minutes more"));
  EXPECT_THAT(forecast({2, 1e14}, {0, 1e8}), HasSubstr("too large to finish"));
  EXPECT_THAT(forecast({2, 1e14}, {0, 1e8}), HasSubstr("12 days"));
  // What is left may be one message that is fast-forwarded, or many that are short.
  EXPECT_EQ(forecast({1e7, 1e15}, {1e6, 1e7}), "");
  EXPECT_EQ(forecast({1e6, 1e9}, {1, 1e8}), "");
  EXPECT_EQ(forecast({2, 1e14}, {0, 1e8}, 60), "");
  EXPECT_THAT(forecast({2, 1e14}, {0, 1e8}, 1e9), HasSubstr("12 days more"));
}

TEST(Forecast, ComputationsCountWhileNothingIsSent) {
  EXPECT_THAT(forecast({0, 0, 1.2e9}, {0, 0, 1e6}), HasSubstr("about 20 minutes more"));
  EXPECT_THAT(forecast({5, 50, 1e12}, {0, 0, 1e6}), HasSubstr("1e+12 computations are left"));
  EXPECT_EQ(forecast({1e8, 1e9, 1e12}, {1e6, 1e7, 1}), "");
  const Scenario scenario =
      scenario_of("topology: {type: ring, nodes: 8}\ntraffic: {type: compute, time: 5, repeat: 3}");
  EXPECT_EQ(scenario.traffic()->work().computations, 24);
}

TEST(Forecast, EntriesThatWaitCountForTheWarningButNotForTheRefusal) {
  Forecast watch;
  std::string said;
  for (const double seconds : {1, 2, 3}) {
    said += watch.add({seconds, Work{1e6, 1e6} * (9 - seconds), 0, {}, {1e12, 1e12}}).value_or("");
  }
  EXPECT_THAT(said, HasSubstr("about 12 days more"));
}

TEST(Forecast, ARunThatIsTooLargeEndsWithinSeconds) {
  const Sandbox box;
  // A routing from a file is checked against the traffic's pairs, unless they take too long to
  // find.
  const std::string routes = box.write("routes.csv", "node,dst,next\n0,1,1\n1,0,0\n");
  const Scenario scenario = scenario_of(fmt::format(
      "topology: {{type: line, nodes: 2}}\nrouting: {{type: table, file: '{}'}}\ntiming: "
      "{{bandwidth: 1GB/s}}\n"
      "traffic: {{type: program, name: {{type: transformer, layers: 1000, hidden: 2, sequence: 1, "
      "flops: 1TFLOP/s, tensor: 2, batch: 10000000}}}}",
      routes));
  check_before_run(scenario);
  RunOptions options;
  options.on_progress = [](const Progress&) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
  };
  EXPECT_THAT([&] { run_experiment(scenario, options); },
              testing::ThrowsMessage<InputError>(HasSubstr("too large to finish")));
}

TEST(Forecast, APauseOfTheProcessRaisesNoAlarm) {
  Forecast watch;
  EXPECT_FALSE(watch.add({1, {9e6, 9e6}}));
  EXPECT_FALSE(watch.add({2, {8e6, 8e6}}));
  EXPECT_FALSE(watch.add({1e6, {7e6, 7e6}}));
  EXPECT_FALSE(watch.add({1e6 + 1, {6e6, 6e6}}));
}

TEST(Forecast, ALargeSchedulesWorkIsEstimatedClosely) {
  const Scenario scenario = scenario_of(
      "topology: {type: ring, nodes: 4096}\n"
      "traffic: {type: collective, op: all_gather, algorithm: ring, size: 5}");
  EXPECT_NEAR(scenario.traffic()->work().words / (4096.0 * 4095 * 5), 1, 0.01);
}

TEST(TextbookPrograms, FftTakesItsWorkedTime) {
  const Field result = Sandbox().json("run",
                                      "topology: {type: hypercube, dimension: 4}\n"
                                      "timing: {ts: 100, th: 0, tw: 2}\n"
                                      "traffic: {type: program, name: fft, n: 1024, tc: 1}");
  for (const char* field : {"time", "model", "textbook.time"}) {
    EXPECT_EQ(result["completion"][field].number(), 1552) << field;
  }
}

TEST(TextbookPrograms, BucketSortFillsItsWorkedBuckets) {
  const Field keys = run_on_cube(
      "{type: program, nodes: [0, 1, 2], name: {type: bucket_sort, splitters: [6, 19], keys: [22, "
      "7, 13, 18, 2, 17, 1, 14, 20, 6, 10, 24, 15, 9, 21, 3, 16, 19, 23, 4, 11, 12, 5, 8]}}")
      ["completion.keys"];
  EXPECT_EQ(keys["0"].items().size(), 6);
  EXPECT_EQ(keys["1"].items().size(), 13);
  EXPECT_EQ(keys["2"], Field::list({20, 21, 22, 23, 24}));
  EXPECT_THAT(error("{type: program, name: {type: bucket_sort, splitters: [6], keys: [1]}}"),
              HasSubstr("7 numbers in rising order"));
  EXPECT_THAT(error("{type: program, n: 3, name: {type: quicksort, keys: [1, 2]}}"),
              HasSubstr("2, the number of 'keys'"));
}

TEST(TextbookPrograms, EverySortSortsTheKeysThatItIsGiven) {
  Random random(5, 0, Purpose::data);
  for (const char* sort :
       {"bitonic_sort", "bucket_sort", "odd_even_sort", "quicksort", "sample_sort", "shell_sort"}) {
    for (const std::size_t count : {1, 5, 16, 43}) {
      std::vector<std::int64_t> keys(count);
      for (std::int64_t& key : keys) key = static_cast<std::int64_t>(random.below(30)) - 10;
      const Field result = run_on_cube(fmt::format(
          "{{type: program, name: {{type: {}, keys: [{}]}}}}", sort, fmt::join(keys, ", ")));
      std::vector<std::int64_t> sorted;
      for (const Field& rank : result["completion.keys"].items()) {
        for (const Field& key : rank.items()) sorted.push_back(key.integer());
      }
      std::ranges::sort(keys);
      EXPECT_EQ(sorted, keys) << sort;
    }
  }
}

}  // namespace
}  // namespace flitsim
