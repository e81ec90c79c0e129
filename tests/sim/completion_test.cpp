#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <functional>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

struct Network {
  std::string spec;
  double p = 0;
};

Network ring(int p) { return {fmt::format("{{type: ring, nodes: {}}}", p), 1.0 * p}; }
Network line(int p) { return {fmt::format("{{type: line, nodes: {}}}", p), 1.0 * p}; }
Network torus(int k) { return {fmt::format("{{type: torus, dims: [{0}, {0}]}}", k), 1.0 * k * k}; }
Network mesh(int k) { return {fmt::format("{{type: mesh, dims: [{0}, {0}]}}", k), 1.0 * k * k}; }
Network cube(int d) { return {fmt::format("{{type: hypercube, dimension: {}}}", d), std::exp2(d)}; }
Network tree(int h) {
  return {fmt::format("{{type: switch_tree, arity: 2, height: {}}}", h), std::exp2(h)};
}

/// The textbook's symbols. `t` is its T.
struct Symbols {
  double ts = 0;
  double th = 0;
  double tw = 0;
  double m = 0;
  double p = 0;
  double t = ts + (m * tw);
  double log = std::log2(p);
  double side = std::sqrt(p);
};

constexpr bool kOneHop = true;
constexpr bool kMultiHop = false;

Field completion(const std::string& topology, const std::string& traffic,
                 const std::string& more = "timing: {ts: 10, th: 2, tw: 1}") {
  return Sandbox().json(
      "run", fmt::format("topology: {}\ntraffic: {}\n{}\n", topology, traffic, more))["completion"];
}

/// The simulation and the closed form that is reported must both equal `form`, which is written
/// here a second time.
void expect_form(const std::vector<std::string>& ops, const std::string& algorithm,
                 const std::vector<Network>& networks, bool one_hop,
                 const std::function<double(const Symbols&)>& form, double m = 48) {
  struct Machine {
    double ts, th, tw;
    const char* switching;
  };
  const char* whole = one_hop ? "store_and_forward" : "cut_through";
  int root = 0;
  for (const auto& [ts, th, tw, switching] :
       {Machine{100, 0, 2, whole}, Machine{7, 3, 0.5, "wormhole"}, Machine{0, 40, 1, whole}}) {
    for (const Network& network : networks) {
      for (const std::string& op : ops) {
        const auto traffic =
            fmt::format("{{type: collective, op: {}, algorithm: {}, size: {}, root: {}}}", op,
                        algorithm, m, (root += 5) % static_cast<int>(network.p));
        const auto more =
            fmt::format("switching: {}\ntiming: {{ts: {}, th: {}, tw: {}}}", switching, ts, th, tw);
        SCOPED_TRACE(fmt::format("{}\n{}\n{}", network.spec, traffic, more));
        const Field result = completion(network.spec, traffic, more);
        const double expected = form({ts, th, tw, m, network.p});
        EXPECT_DOUBLE_EQ(result["time"].number(), expected);
        EXPECT_DOUBLE_EQ(result["model"].number(), expected);
        EXPECT_FALSE(result["numbers"].is_null());
      }
    }
  }
}

TEST(ClosedForms, BroadcastAndReduceBetweenNeighbours) {
  const auto round = [](const Symbols& s, double k) {
    return s.t * std::ceil(k / 2) + s.th * std::floor(k / 2);
  };
  const auto on_ring = [&](const Symbols& s) { return round(s, s.p); };
  const auto on_torus = [&](const Symbols& s) { return 2 * round(s, s.side); };
  expect_form({"broadcast", "reduce"}, "neighbor", {ring(2), ring(8)}, kOneHop, on_ring);
  expect_form({"broadcast", "reduce"}, "neighbor", {torus(4), torus(6)}, kOneHop, on_torus);
  expect_form({"broadcast"}, "neighbor", {ring(3), ring(7)}, kOneHop, on_ring);
  expect_form({"broadcast"}, "neighbor", {torus(5)}, kOneHop, on_torus);
  expect_form({"reduce"}, "neighbor", {ring(3), ring(7)}, kOneHop,
              [&](const Symbols& s) { return on_ring(s) - s.ts; });
  expect_form({"reduce"}, "neighbor", {torus(5)}, kOneHop,
              [&](const Symbols& s) { return on_torus(s) - 2 * s.ts; });
}

TEST(ClosedForms, BroadcastReduceScatterAndGatherByDoubling) {
  const auto check = [](const std::vector<Network>& networks, bool one_hop, auto hops) {
    expect_form({"broadcast", "reduce"}, "recursive_doubling", networks, one_hop,
                [&](const Symbols& s) { return s.t * s.log + s.th * hops(s); });
    expect_form(
        {"scatter", "gather"}, "recursive_doubling", networks, one_hop,
        [&](const Symbols& s) { return s.ts * s.log + s.m * s.tw * (s.p - 1) + s.th * hops(s); });
  };
  check({cube(1), cube(4)}, kOneHop, [](const Symbols& s) { return s.log; });
  check({ring(4), ring(16), line(8)}, kMultiHop, [](const Symbols& s) { return s.p - 1; });
  check({torus(4), torus(8), mesh(4)}, kMultiHop,
        [](const Symbols& s) { return 2 * (s.side - 1); });
  check({tree(2), tree(4)}, kMultiHop, [](const Symbols& s) { return (s.log + 1) * s.log; });
}

TEST(ClosedForms, AllGatherAndReduceScatter) {
  const std::vector<std::string> ops = {"all_gather", "reduce_scatter"};
  expect_form(ops, "ring", {ring(2), ring(7)}, kOneHop,
              [](const Symbols& s) { return (s.t + s.th) * (s.p - 1); });
  expect_form(ops, "rows_columns", {torus(3), torus(4)}, kOneHop, [](const Symbols& s) {
    return 2 * (s.ts + s.th) * (s.side - 1) + s.m * s.tw * (s.p - 1);
  });
  expect_form(ops, "recursive_doubling", {cube(4)}, kOneHop,
              [](const Symbols& s) { return (s.ts + s.th) * s.log + s.m * s.tw * (s.p - 1); });
}

TEST(ClosedForms, AllReduceScanAndBarrier) {
  const auto doubling = [](const Symbols& s) { return (s.t + s.th) * s.log; };
  expect_form({"all_reduce", "scan"}, "recursive_doubling", {cube(4)}, kOneHop, doubling);
  expect_form({"barrier"}, "recursive_doubling", {cube(3)}, kOneHop, doubling, 1);
  for (const double m : {3, 48, 50}) {
    expect_form(
        {"all_reduce"}, "ring", {ring(8)}, kOneHop,
        [](const Symbols& s) {
          return 2 * (s.p - 1) * (s.ts + s.th + s.tw * std::ceil(s.m / s.p));
        },
        m);
  }
  expect_form({"all_reduce"}, "rows_columns", {torus(4)}, kOneHop, [](const Symbols& s) {
    return 4 * (s.ts + s.th) * (s.side - 1) + 2 * s.m * s.tw * (s.p - 1) / s.p;
  });
  expect_form({"all_reduce"}, "rabenseifner", {cube(4)}, kOneHop, [](const Symbols& s) {
    return 2 * (s.ts + s.th) * s.log + 2 * s.m * s.tw * (s.p - 1) / s.p;
  });
}

TEST(ClosedForms, AllToAll) {
  const auto step = [](const Symbols& s) { return s.ts + s.th + s.m * s.tw * s.p / 2; };
  expect_form({"all_to_all"}, "ring", {ring(7)}, kOneHop,
              [&](const Symbols& s) { return step(s) * (s.p - 1); });
  expect_form({"all_to_all"}, "rows_columns", {torus(3), torus(4)}, kOneHop,
              [&](const Symbols& s) { return 2 * step(s) * (s.side - 1); });
  expect_form({"all_to_all"}, "recursive_doubling", {cube(4)}, kOneHop,
              [&](const Symbols& s) { return step(s) * s.log; });
  expect_form({"all_to_all"}, "pairwise", {cube(4)}, kMultiHop,
              [](const Symbols& s) { return s.t * (s.p - 1) + s.th * s.p * s.log / 2; });
}

TEST(ClosedForms, PipelinedBroadcastAndReduce) {
  expect_form(
      {"broadcast", "reduce"}, "{type: pipelined, segments: 6}", {ring(7)}, kOneHop,
      [](const Symbols& s) { return (6 + s.p - 2) * (s.ts + s.tw * s.m / 6) + s.th * (s.p - 1); });
}

TEST(ClosedForms, EveryShift) {
  for (unsigned q = 1; q < 16; ++q) {
    const std::string op = fmt::format("shift, shift: {}", q);
    expect_form({op}, "neighbor", {ring(16)}, kOneHop,
                [q](const Symbols& s) { return (s.t + s.th) * std::min(q, 16 - q); });
    expect_form({op}, "direct", {cube(4)}, kMultiHop,
                [q](const Symbols& s) { return s.t + s.th * (s.log - std::countr_zero(q)); });
    const auto expect_at_most = [&](const Network& network, const char* algorithm, int steps) {
      const Field result = completion(
          network.spec,
          fmt::format("{{type: collective, size: 8, op: {}, algorithm: {}}}", op, algorithm));
      EXPECT_EQ(result["time"], result["model"]);
      EXPECT_EQ(result["time"].integer(), result["steps"].integer() * (10 + 2 + 8));
      EXPECT_LE(result["steps"].integer(), steps);
    };
    expect_at_most(torus(4), "neighbor", 4 + 1);
    expect_at_most(cube(4), "gray_code", (2 * 4) - 1);
  }
}

TEST(Completion, ShowsTheFormulaWithItsNumbersAndTheBandwidths) {
  const std::string config =
      "topology: {type: ring, nodes: 4}\ntiming: {ts: 10, th: 1.5, tw: 1}\n"
      "traffic: {type: collective, op: all_reduce, size: 40}\n";
  const Field result = Sandbox().json("run", config)["completion"];
  EXPECT_EQ(result["formula"].text(), "2*(p - 1)*(ts + th + tw*ceil(m/p))");
  EXPECT_EQ(result["numbers"].text(), "2*(4 - 1)*(10 + 1.5 + 1*ceil(40/4))");
  EXPECT_EQ(result["time"].number(), 129);
  EXPECT_EQ(result["steps"].integer(), 6);
  EXPECT_EQ(result["messages"].integer(), 24);
  EXPECT_DOUBLE_EQ(result["algorithm_bandwidth"].number(), 160.0 / 129);
  EXPECT_DOUBLE_EQ(result["bus_bandwidth"].number(), 1.5 * 160 / 129);
  EXPECT_EQ(result["per_node.sending"].number(), 120);
  EXPECT_EQ(result["per_node.waiting"].number(), 9);
  EXPECT_TRUE(result["contended"].items().empty());
  EXPECT_THAT(Sandbox().command("run", config).out, HasSubstr(result["numbers"].text()));
}

TEST(Completion, WithoutAClosedFormOrContentionTheCriticalPathIsExact) {
  const std::string timing = "timing: {ts: 10, th: 4, tw: 1}\n";
  for (const std::string& more :
       {timing + "switching: store_and_forward", timing + "framing: {packet: 8, header: 2}",
        timing + "switching: {type: circuit, acknowledge: true}", timing + "routing: west_first",
        std::string("timing: {ts: 10, th: 4, header_delay: 3, switch_latency: 5}")}) {
    for (const char* options : {"broadcast", "scatter", "reduce, tc: 0.5"}) {
      const Field result = completion(
          "{type: mesh, dims: [4, 4]}",
          fmt::format("{{type: collective, algorithm: recursive_doubling, size: 20, op: {}}}",
                      options),
          more);
      EXPECT_EQ(result["formula"].text(), "critical path");
      EXPECT_EQ(result["time"], result["model"]) << more << options;
    }
  }
}

TEST(Completion, DoublingOnARingSharesLinksAndGainsNothingForLongMessages) {
  const auto all_gather = [](const char* algorithm) {
    return completion(
        ring(16).spec,
        fmt::format("{{type: collective, op: all_gather, size: 200, algorithm: {}}}", algorithm));
  };
  const Field doubling = all_gather("recursive_doubling");
  const double by_ring = all_gather("ring")["time"].number();
  EXPECT_LT(doubling["model"].number(), by_ring);
  EXPECT_GT(doubling["time"].number(), by_ring);
  EXPECT_EQ(doubling["contended.0.kind"].text(), "link");
}

TEST(Completion, NamesTheOneLinkThatTwoCollectivesShare) {
  const Field result = completion(line(4).spec,
                                  "[{type: collective, op: broadcast, size: 50, nodes: [0, 2]},"
                                  " {type: collective, op: broadcast, size: 50, nodes: [1, 3]}]");
  EXPECT_EQ(result["each"].items().size(), 2);
  EXPECT_EQ(result["model"].integer(), 10 + 4 + 50);
  EXPECT_GT(result["time"].integer(), 100);
  ASSERT_EQ(result["contended"].items().size(), 1);
  EXPECT_EQ(result["contended.0.from"].integer(), 1);
  EXPECT_EQ(result["contended.0.to"].integer(), 2);
}

TEST(Completion, ACircuitKeepsItsLinkFromTheSendersNextMessage) {
  const Field result = completion(
      line(2).spec,
      "{type: collective, op: broadcast, size: 8, algorithm: {type: pipelined, segments: 4}}",
      "switching: circuit\ntiming: {th: 20}");
  EXPECT_GT(result["time"].integer(), result["model"].integer());
  EXPECT_EQ(result["contended.0.kind"].text(), "link");
}

TEST(Completion, BackgroundTrafficDelaysACollectiveButDoesNotProlongTheRun) {
  const Field result = completion(torus(4).spec,
                                  "[{type: uniform, load: 0.3, size: 8},"
                                  " {type: collective, op: all_gather, size: 16}]");
  EXPECT_EQ(result["model"].integer(), (12 * 6) + (16 * 15));
  EXPECT_GT(result["time"].integer(), result["model"].integer());
  EXPECT_TRUE(result["each"].is_null());
  EXPECT_FALSE(result["contended"].items().empty());
}

TEST(Completion, AScheduleThatSticksDuringTheRunIsBadInput) {
  const Sandbox sandbox;
  sandbox.write("s.goal", "num_ranks 2\nrank 0 { recv 1b from -1 }\nrank 1 { calc 5 }\n");
  const Outcome outcome = sandbox.command(
      "run", "topology: {type: line, nodes: 2}\ntraffic: {type: goal, file: s.goal}");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("rank 0 waits at line 2 for a message from any rank"));
}

}  // namespace
}  // namespace flitsim
