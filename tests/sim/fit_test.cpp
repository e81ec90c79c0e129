#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

constexpr const char* kLinkedPair = "topology: {type: complete, nodes: 2}\ntiming: {th: 0}\n";
/// A word takes 1 ns, and a step of a collective 1 us more.
constexpr const char* kFittedCluster =
    "topology: {type: complete, nodes: 4}\ntiming: {ts: 1us, th: 0, bandwidth: 4GB/s}\n"
    "traffic: {type: collective, op: all_gather, algorithm: ring}\n";

/// 1.5 us and 10 GB/s.
constexpr const char* kOsuLatency = R"(
# OSU MPI Latency Test v7.5
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)
0                       1.50
1000                    1.60
100000                 11.50
4000000               401.50
)";

class Fit : public testing::Test {
 protected:
  Outcome fit(const std::string& config, const std::string& table, const std::string& keys,
              std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {sandbox_.write("table.txt", table), "--free", keys, "--json"});
    return sandbox_.command("fit", config, more);
  }
  Outcome validate(const std::string& config, const std::string& table) const {
    return sandbox_.command("validate", config,
                            {"--against", sandbox_.write("table.txt", table), "--json"});
  }
  static double value(const Field& result, int key) {
    return result["fitted"].members().at(key).value.number();
  }
  /// Each row's measured and simulated time.
  std::vector<std::pair<double, double>> times(const std::string& table) const {
    const Field result = validate(kFittedCluster, table).json();
    std::vector<std::pair<double, double>> all;
    for (const Field& row : result["rows"].items()) {
      all.emplace_back(row["measured"].number(), row["simulated"].number());
    }
    return all;
  }

  Sandbox sandbox_;
};

using Times = std::vector<std::pair<double, double>>;

TEST_F(Fit, RecoversTsAndTwFromAPingPongAndWritesAConfigThatRuns) {
  const Field result =
      fit(kLinkedPair, kOsuLatency, "ts,tw", {"--out", sandbox_.path("out.yaml")}).json();
  EXPECT_NEAR(value(result, 0), 1500, 1);
  EXPECT_NEAR(value(result, 1), 0.4, 1e-4);
  EXPECT_LT(result["error.mean"].number(), 1e-3);
  EXPECT_TRUE(result["undetermined"].items().empty());
  const Field run = Sandbox::flitsim({"run", sandbox_.path("out.yaml"), "--json"}).json();
  EXPECT_NEAR(run["completion.time"].number(), 401'500, 10);
}

TEST_F(Fit, FindsRandomTimesFromAfar) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 4; ++trial) {
    const auto draw = [&] { return std::pow(10.0, static_cast<int>(random() % 5) - 2) * 3; };
    const std::array truth{100 * draw(), 10 * draw(), draw()};
    std::string table = "traffic.list.0.dst,traffic.list.0.size,time\n";
    for (const int hops : {1, 4}) {
      for (const int size : {1, 100, 100'000}) {
        table += fmt::format("{},{},{:.6f}\n", hops, size,
                             truth[0] + (hops * truth[1]) + (size * truth[2]));
      }
    }
    const Field result = fit("topology: {type: ring, nodes: 8}\nswitching: cut_through\n"
                             "traffic: {type: messages, list: [{src: 0, dst: 1}]}",
                             table, "timing.ts,timing.th,timing.tw")
                             .json();
    for (int key = 0; key < 3; ++key)
      EXPECT_NEAR(value(result, key) / truth.at(key), 1, 0.01) << table;
  }
}

TEST_F(Fit, AnOutlierPullsNoHarderThanAnyOtherRow) {
  const Field result =
      fit(kLinkedPair,
          kOsuLatency + std::string("2000 1.70\n4000 1.90\n3000 0.30\n"
                                    "5000 2.00\n6000 2.10\n7000 2.20\n8000 2.30\n9000 2.40\n"
                                    "10 1.50\n20 1.50\n"),
          "ts,bandwidth")
          .json();
  EXPECT_NEAR(value(result, 0), 1500, 15);
  EXPECT_NEAR(value(result, 1), 10, 0.1);
}

TEST_F(Fit, SetsWholeNumbersAndThresholds) {
  // Each packet of 16 words has a header of 3, and messages above 64 words wait 500 more.
  std::string table = "size,time\n";
  for (const int size : {8, 16, 32, 64, 128, 256, 1000}) {
    table +=
        fmt::format("{},{}\n", size, 21 + size + (3 * ((size + 15) / 16)) + (size > 64 ? 500 : 0));
  }
  const Field result = fit("topology: {type: complete, nodes: 2}\nframing: {packet: 16}\n"
                           "timing: {protocols: [{up_to: 20}, {delay: 500}]}",
                           table, "ts,framing.header,timing.protocols.0.up_to")
                           .json();
  EXPECT_NEAR(value(result, 0), 20, 0.01);
  EXPECT_EQ(value(result, 1), 3);
  EXPECT_THAT(value(result, 2), testing::AllOf(testing::Ge(64), testing::Lt(128)));
}

TEST_F(Fit, KeepsToBounds) {
  const Field result = fit("topology: {type: complete, nodes: 2}\n"
                           "timing: {ts: 5, th: 10, protocols: [{efficiency: 0.5}]}",
                           "size,time\n10,15\n100,90\n1000,900\n", "ts,efficiency")
                           .json();
  EXPECT_EQ(value(result, 0), 0);
  EXPECT_EQ(value(result, 1), 1);
}

TEST_F(Fit, SaysWhatTheTableCannotDetermine) {
  const Field result = fit(kLinkedPair, kOsuLatency, "ts,th,tw,timing.switch_latency").json();
  EXPECT_EQ(result["undetermined"],
            Field::list({"timing.ts", "timing.th", "timing.switch_latency"}));
  EXPECT_THAT(result["keys.0.doubt"].text(), HasSubstr("timing.th has the same effect"));
  EXPECT_NEAR(value(result, 0) + value(result, 1), 1500, 1);
}

TEST_F(Fit, ReadsEachBenchmarksSizesAndTimes) {
  EXPECT_EQ(times("# OSU MPI Allgather Latency Test v5.6.3\n"
                  "# Size  Avg Latency(us)  Min Latency(us)  Max Latency(us)  Iterations\n"
                  "400 2.5 2.0 3.0 1000\n"),
            (Times{{3000, 3 * 1100}}));
  EXPECT_EQ(times("# OSU MPI Bandwidth Test v7.0\n# Size  Bandwidth (MB/s)\n400 400.0\n"),
            (Times{{64'000, 64'100}}));
  EXPECT_EQ(times(R"(# Benchmarking PingPong
# #processes = 2
       #bytes #repetitions      t[usec]   Mbytes/sec
         4000         1000         2.25      1777.78
# Benchmarking Sendrecv
# #processes = 2
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]   Mbytes/sec
         4000         1000         2.25         2.25         2.25      3555.56
# Benchmarking Allreduce
# #processes = 2
# ( 2 additional processes waiting in MPI_Barrier)
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            0         1000         0.03         0.04         0.03
          800         1000         1.00         3.00         2.00
   1073741824 out-of-mem.; needed X=   2.001 GB
)"),
            (Times{{2250, 2000}, {3000, 2 * 1100}}));
}

TEST_F(Fit, ReadsNcclTestsOfAnyVersion) {
  const std::string ranks =
      "# nThread 1 nGpus 2 minBytes 800 maxBytes 800 step: 2(factor)\n"
      "#  Rank  0 Group  0 Pid 7 on a device  0 [0x07] GPU\n"
      "#  Rank  1 Group  0 Pid 7 on a device  1 [0x0f] GPU\n";
  const std::string header = ranks +
                             "# size count type redop root time algbw busbw #wrong time "
                             "algbw busbw #wrong\n#  (B) (elements) (us) (GB/s) (GB/s)\n"
                             "a:7:7 [0] NCCL INFO Init COMPLETE\n";
  const std::string rest = " 9.50 0.1 0.1 0 8.00 0.1 0.1 0\n";
  const Times one_step{{9500, 1100}};
  const Times two_steps{{9500, 2200}};
  EXPECT_EQ(times("# Collective test starting: all_reduce_perf\n" + header +
                  "800 200 float sum -1" + rest),
            two_steps);
  EXPECT_EQ(times(header + "800 200 float sum -1" + rest), two_steps);
  EXPECT_EQ(times(header + "800 100 float sum -1" + rest), one_step);
  EXPECT_EQ(times(header + "800 100 float none -1" + rest), one_step);
  EXPECT_EQ(times(header + "800 100 float -1" + rest), one_step);
  EXPECT_EQ(times(ranks +
                  "# size count type redop time algbw busbw error time algbw busbw error\n"
                  "800 400 half sum" +
                  rest),
            two_steps);
}

TEST_F(Fit, ReadsACsvFileOfKeysAsASpreadsheetSavesIt) {
  const Times expected{{2500, 1100}, {4000, 3 * 1050}};
  EXPECT_EQ(times("traffic.ranks,traffic.total_size,time\n2,800B,2.5us\n4,800B,4us\n"), expected);
  EXPECT_EQ(times("\xEF\xBB\xBFMy runs\r\nTime (us);note;traffic.total_size (kB);Traffic.Ranks\r\n"
                  "2,5;a;0,8;2\r\n\r\n4;b;0,8;4\r\n"),
            expected);
}

TEST_F(Fit, NamesTheRowOfABadTable) {
  const std::string osu = "# OSU MPI Latency Test\n# Size  Latency (us)\n8 1.0\n";
  for (const auto& [table, cause] : std::vector<std::pair<std::string, std::string>>{
           {osu + "16 fast\n", "table.txt:4: time: expected a number above 0"},
           {osu + "16 -1\n", "table.txt:4: time"},
           {osu + "16\n", "table.txt:4: the row has 1"},
           {"# OSU MPI_Put Latency Test\n# Size  Latency (us)\n8 1.0\n", "not 'MPI_Put'"},
           {"size,time\n8,1us\n16,0\n", "table.txt:3: time"},
           {"size,time\n8,1us\n16,3\n", "table.txt:3: time: units are mixed"},
           {"traffic.ranks,time\n2,1us\n5,1us\n", "table.txt:3: traffic.ranks: 5 ranks"},
           {"traffic.sise,time\n2,1us\n", "did you mean 'size'"},
           {"op,size,time\nscatter,2,1us\n", "looks like the key traffic.op"},
           {"size,time\n", "no rows"}}) {
    const Outcome outcome = validate(kFittedCluster, table);
    EXPECT_EQ(outcome.exit_code, 2) << table;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(validate(kLinkedPair, osu).err, HasSubstr("the config counts cycles"));
}

TEST_F(Fit, IgnoresColourCodes) {
  EXPECT_EQ(
      times("\x1b[1;32m# OSU MPI Latency Test\x1b[0m\n\x1b[1m# Size Latency (us)\x1b(B\x1b[m\n"
            "\x1b[36m1000\x1b[0m  \x1b[38;5;2m1.60\x1b[K\r\n\x1b["),
      (Times{{1600, 1250}}));
}

TEST_F(Fit, RefusesKeysThatItCannotSet) {
  for (const auto& [keys, cause] :
       {std::pair("timing.tz", "unknown key 'tz'"), std::pair("speed", "no key 'speed'"),
        std::pair("traffic.op", "a number"), std::pair("ts,timing.ts", "twice"),
        std::pair("traffic.size", "the table sets it"), std::pair("tw,bandwidth", "only one")}) {
    EXPECT_THAT(fit(kFittedCluster, "size,time\n8,4us\n", keys).err, HasSubstr(cause));
  }
}

double machine_time(const char* name, const std::vector<std::string>& settings) {
  return Sandbox()
      .json("run", fmt::format("extends: {}", name), setting(settings))["completion.time"]
      .number();
}

/// One measured row of each, from the sources that docs/machines.md credits. None was fitted.
TEST(Machines, PredictRowsThatTheyWereNotFittedOn) {
  EXPECT_NEAR(machine_time("dgx-a100", {"traffic.ranks=4", "traffic.total_size=64MiB"}) / 544'300,
              1, 0.08);
  EXPECT_NEAR(
      machine_time("marenostrum5-mpi", {"traffic.op=broadcast", "traffic.size=1MiB"}) / 672'568, 1,
      0.15);
  EXPECT_NEAR(machine_time("marenostrum5-nccl", {"topology.servers=16", "traffic.algorithm=tree",
                                                 "traffic.total_size=1MiB"}) /
                  161'465,
              1, 0.2);
  EXPECT_NEAR(machine_time("wormhole",
                           {"traffic.ranks=9", "traffic.size=4KiB", "traffic.algorithm.chunks=4"}) /
                  3586,
              1, 0.15);
  // These need the barrier's skew, the receiver's copy, and the VCs of the last hop.
  EXPECT_NEAR(
      machine_time("marenostrum5-mpi", {"traffic.op=broadcast", "traffic.size=256B"}) / 20'067, 1,
      0.15);
  EXPECT_NEAR(
      machine_time("marenostrum5-mpi", {"traffic.op=all_to_all", "traffic.size=4KiB"}) / 20'908, 1,
      0.15);
  EXPECT_NEAR(machine_time("wormhole", {"traffic.ranks=4", "traffic.size=32KiB",
                                        "traffic.algorithm.chunks=4"}) /
                  7889,
              1, 0.15);
}

TEST(Machines, TakeTheirBenchmarksNamesAndPrintShortTimes) {
  const auto summary = [](const char* op, const char* algorithm) {
    return Sandbox()
        .command("run", "extends: marenostrum5-mpi",
                 setting({op, algorithm, "traffic.ranks=4", "traffic.total_size=32B"}))
        .out;
  };
  EXPECT_THAT(summary("traffic.op=scatter", "traffic.algorithm=linear_nb"),
              HasSubstr("scatter by direct"));
  EXPECT_THAT(summary("traffic.op=bcast", "traffic.algorithm=binomial"),
              testing::AllOf(HasSubstr("broadcast by binomial_tree"),
                             testing::ContainsRegex("simulated +[0-9.]{1,10}  exactly")));
}

TEST(Machines, FewerRanksTakeTheCornerOfABlockOfNodes) {
  const Sandbox sandbox;
  const auto time = [&](const char* nodes) {
    return sandbox.json("run", "extends: wormhole", setting({nodes}))["latency"];
  };
  EXPECT_EQ(time("traffic.ranks=4"), time("traffic.nodes=[[1, 1], [1, 2], [2, 1], [2, 2]]"));
  EXPECT_EQ(sandbox.json("run", "extends: wormhole",
                         setting({"traffic.ranks=4", "traffic.nodes.fastest=first"}))["latency"],
            time("traffic.nodes=[[0, 1, 1], [0, 2, 1], [0, 1, 2], [0, 2, 2]]"));
}

TEST(Machines, ADatelineLeavesPacketsThatHaveNotCrossedItOnOneVc) {
  const auto first_arrival = [](const char* routing) {
    return Sandbox()
        .json("run",
              "topology: {type: ring, nodes: 6, unidirectional: true}\n"
              "traffic: {type: messages, list: [{src: 1, dst: 4, size: 100}, "
              "{src: 2, dst: 0, size: 100}]}",
              setting({routing}))["latency.min"]
        .number();
  };
  constexpr const char* kAfter = "routing={type: dimension_order, partition: after_dateline}";
  EXPECT_EQ(first_arrival(kAfter), 104);
  EXPECT_GT(first_arrival("routing=dimension_order"), 190);
  for (const char* topology : {"topology: {type: torus, dims: [5, 4], unidirectional: true}",
                               "topology: {type: torus, dims: [6, 2, 5]}"}) {
    EXPECT_EQ(Sandbox().command("check", topology, setting({kAfter})).exit_code, 0) << topology;
  }
}

TEST(Machines, APacketKeepsItsSideOfTheDatelineOnTheLinkToItsNode) {
  const auto first_arrival = [](const char* other_source) {
    return Sandbox()
        .json("run",
              fmt::format("topology: {{type: torus, dims: [4, 4], unidirectional: true, "
                          "terminals: true}}\n"
                          "routing: {{type: dimension_order, partition: after_dateline}}\n"
                          "traffic: {{type: messages, list: [{{src: [0, 1], dst: 5, size: 100}}, "
                          "{{src: {}, dst: 5, size: 100}}]}}",
                          other_source))["latency.min"]
        .number();
  };
  // The two meet only on the last link: on one VC they follow each other, and on two they share it.
  EXPECT_EQ(first_arrival("[1, 0]"), 103);
  EXPECT_GT(first_arrival("[1, 3]"), 190);
}

/// A message of m words takes 10 + 100 + m, and holds its sender for 10 + m.
Field timed(const std::string& collective, const std::string& timing = "") {
  return Sandbox().json("run", fmt::format("topology: {{type: complete, nodes: 4}}\n"
                                           "timing: {{ts: 10, th: 100, {}}}\n"
                                           "traffic: {{type: collective, {}}}",
                                           timing, collective))["completion"];
}

TEST(Machines, AStatisticOfTheRanksTimesIsReported) {
  // The ranks end at 40, 140, 140 and 240.
  const std::string broadcast = "op: broadcast, algorithm: recursive_doubling, size: 10, ";
  for (const auto& [statistic, time] : {std::pair("max", 240), {"mean", 140}, {"median", 140}}) {
    const Field result = timed(broadcast + "statistic: " + statistic);
    EXPECT_EQ(result["time"].number(), time) << statistic;
    EXPECT_EQ(result["model"].number(), time) << statistic;
    EXPECT_DOUBLE_EQ(result["algorithm_bandwidth"].number(), 40.0 / time);
  }
  // They end at 40, 120, 130 and 140.
  const std::string scatter = "op: scatter, algorithm: direct, size: 10, ";
  EXPECT_EQ(timed(scatter + "statistic: median")["time"].number(), 125);
  EXPECT_EQ(timed(scatter + "statistic: mean")["time"].number(), 108);
  EXPECT_EQ(timed(scatter + "statistic: median, repeat: 3, at: 7")["time"].number(), 7 + (3 * 125));
  // Of remote writes only the sender has a time, which ends with the acknowledgement.
  EXPECT_EQ(timed("op: scatter, algorithm: writes, size: 10, statistic: median",
                  "protocols: [{acknowledge: true}]")["time"]
                .number(),
            140 + 101);
}

TEST(Machines, RanksTimeThemselvesFromTheirOwnExitsOfABarrier) {
  // Rank 3 gets the first broadcast at 240, and leaves the barrier two sends later, at 262. The
  // root is two messages from it, and so starts at 240 + 2*111.
  const std::string broadcast =
      "op: broadcast, algorithm: recursive_doubling, size: 10, after_barrier: true";
  EXPECT_EQ(timed(broadcast)["time"].number(), 462 + 240 - 262);
  EXPECT_EQ(timed(broadcast, "launch: 1000")["time"].number(), 1000 + 462 + 240 - 262);
  // Ranks that end together leave the barrier together.
  EXPECT_EQ(
      timed("op: all_gather, algorithm: ring, size: 10, after_barrier: true")["time"].number(),
      3 * 120);
}

TEST(Machines, TheDefaultAlgorithmHeedsTheCostOfReceiving) {
  const auto time = [](const std::string& algorithm) {
    return Sandbox()
        .json("run", R"(
      topology: {type: leaf_spine, leaves: 4, spines: 4, hosts: 8}
      timing: {ts: 1us, th: 200ns, bandwidth: 400Gb/s}
      traffic: {type: collective, op: all_reduce, total_size: 256KiB, tr: 20us)" +
                         algorithm + "}")["completion.time"]
        .number();
  };
  EXPECT_LT(time(""), 1.05 * time(", algorithm: recursive_doubling"));
}

TEST(Machines, TheBarrierIsTheLibrarys) {
  const std::string broadcast = "op: broadcast, size: 10, after_barrier: true";
  const auto messages = [](const std::string& collective) {
    return timed(collective)["messages"].number();
  };
  const std::string ring = ", algorithms: {barrier: ring}";
  EXPECT_NE(messages("op: barrier" + ring), messages("op: barrier"));
  EXPECT_EQ(messages(broadcast + ring) - messages(broadcast),
            messages("op: barrier" + ring) - messages("op: barrier"));
}

TEST(Machines, BesideOtherEntriesTheTimeAndTheModelAreOfTheWholeRun) {
  const Field completion = Sandbox().json("run", R"(
    topology: {type: complete, nodes: 8}
    timing: {ts: 10, th: 100}
    traffic:
      - {type: collective, op: broadcast, size: 10, after_barrier: true, nodes: {from: 0, to: 3}}
      - {type: collective, op: broadcast, size: 10, after_barrier: true, nodes: {from: 4, to: 7}}
  )")["completion"];
  EXPECT_EQ(completion["model"].number(), completion["time"].number());
}

TEST(Machines, AReceiverHandlesAndCopiesOneMessageAtATime) {
  // The ranks first copy their own blocks. Messages then come faster than the root takes them.
  const std::string gather = "op: gather, algorithm: {type: direct, chunks: 1}, size: 10, tr: 50, ";
  EXPECT_EQ(timed(gather + "copy_up_to: 9", "copy: 2")["time"].number(), 20 + 120 + (3 * 50));
  EXPECT_EQ(timed(gather + "copy_up_to: 10", "copy: 2")["time"].number(), 20 + 120 + (3 * 70));
  const Field ring = timed("op: reduce_scatter, algorithm: ring, size: 10, tr: 50, tc: 3");
  EXPECT_EQ(ring["time"].number(), 3 * (120 + 50 + 30));
  EXPECT_EQ(ring["model"].number(), ring["time"].number());
}

TEST(Machines, ALibrarysChoicesAreOnlyDefaults) {
  const auto used = [](const std::vector<std::string>& settings) {
    return Sandbox().json("run", "extends: dgx-a100",
                          setting(settings))["config.traffic.algorithm"];
  };
  EXPECT_EQ(used({})["type"].text(), "ring");
  EXPECT_EQ(used({"traffic.op=all_to_all"})["type"].text(), "direct");
  EXPECT_EQ(used({"traffic.algorithm=direct"})["chunks"].integer(), 1);
  EXPECT_EQ(used({"traffic.algorithm={type: direct, chunks: 2}"})["chunks"].integer(), 2);
  const char* choices = "traffic.algorithms={ring for all_gather: direct, ring: multi_ring}";
  EXPECT_EQ(used({choices, "traffic.op=all_gather"})["type"].text(), "direct");
  EXPECT_EQ(used({choices})["type"].text(), "multi_ring");
}

}  // namespace
}  // namespace flitsim
