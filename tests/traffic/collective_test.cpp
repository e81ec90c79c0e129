#include "traffic/collective/collective.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "core/random.h"
#include "tests/traffic/bench.h"
#include "tests/traffic/tracker.h"
#include "traffic/schedule/compose.h"
#include "traffic/schedule/job.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Method {
  Op op;
  std::vector<const char*> algorithms;
};

std::vector<Method> methods() {
  constexpr const char* kDoubling = "recursive_doubling";
  return {{Op::broadcast, {"neighbor", kDoubling, "pipelined", "scatter_all_gather", "multicast"}},
          {Op::reduce, {"neighbor", kDoubling, "pipelined"}},
          {Op::all_gather, {"ring", "rows_columns", kDoubling}},
          {Op::reduce_scatter, {"ring", "rows_columns", kDoubling}},
          {Op::all_reduce, {"ring", "rows_columns", kDoubling, "rabenseifner"}},
          {Op::barrier, {"ring", kDoubling}},
          {Op::scan, {kDoubling}},
          {Op::scatter, {kDoubling}},
          {Op::gather, {kDoubling}},
          {Op::all_to_all, {"ring", "rows_columns", kDoubling, "pairwise"}},
          {Op::shift, {"neighbor", "gray_code", "direct"}}};
}

Contributions first_ranks(Rank count) {
  Contributions ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

bool starts_with(const Collective& collective, Rank rank, Block block) {
  switch (collective.op) {
    case Op::broadcast:
    case Op::scatter:
      return rank == collective.root;
    case Op::all_gather:
    case Op::gather:
      return rank == block;
    case Op::all_to_all:
      return rank == block / collective.ranks();
    default:
      return true;
  }
}

/// Empty if the rank need not end with the block.
Contributions ends_with(const Collective& collective, Rank rank, Block block) {
  const Rank p = collective.ranks();
  const auto only_if = [](bool wanted, const Contributions& ranks) {
    return wanted ? ranks : Contributions{};
  };
  switch (collective.op) {
    case Op::broadcast:
      return {collective.root};
    case Op::reduce:
      return only_if(rank == collective.root, first_ranks(p));
    case Op::all_gather:
      return {block};
    case Op::reduce_scatter:
      return only_if(rank == block, first_ranks(p));
    case Op::scan:
      return first_ranks(rank + 1);
    case Op::scatter:
      return only_if(rank == block, {collective.root});
    case Op::gather:
      return only_if(rank == collective.root, {block});
    case Op::all_to_all:
      return only_if(rank == block % p, {block / p});
    case Op::shift:
      return {(rank + p - collective.shift) % p};
    default:
      return first_ranks(p);
  }
}

void expect_right_data(const Collective& collective, const Plan& planned) {
  const BlockSizes& blocks = planned.blocks;
  EXPECT_EQ(blocks.of(0, blocks.count()), collective.blocks.of(0, collective.blocks.count()));
  const Block result = collective.op == Op::scan ? 1 : 0;
  std::vector<Memory> memories(collective.ranks());
  for (Rank rank = 0; rank < collective.ranks(); ++rank) {
    for (Block block = 0; block < blocks.count() + result; ++block) {
      if (starts_with(collective, rank, block)) memories[rank][block] = {rank};
    }
  }
  memories = track(*planned.schedule, [&](Block block) { return blocks.of(block); }, memories);
  for (Rank rank = 0; rank < collective.ranks(); ++rank) {
    for (Block block = 0; block < blocks.count(); ++block) {
      const Contributions wanted = ends_with(collective, rank, block);
      if (wanted.empty() || blocks.of(block) == Words{0}) continue;
      ASSERT_EQ(memories[rank][block + result], wanted) << "rank " << rank << ", block " << block;
    }
  }
}

Layout layout_of(const Bench& bench) {
  std::vector<Node> nodes;
  for (Node node; node.index < bench.topology->graph.nodes(); ++node.index) nodes.push_back(node);
  return {nodes, *bench.topology};
}

void check_data(const Collective& collective, const char* algorithm, const Registry& registry) {
  SCOPED_TRACE(fmt::format("{} by {}, root and shift {}", name_of(collective.op), algorithm,
                           collective.root));
  const Plan planned = plan(collective, registry, algorithm);
  expect_right_data(collective, planned);
  const Schedule& schedule = *planned.schedule;
  const Words largest =
      std::max(schedule.largest_message(0), schedule.largest_message(collective.root));
  for (Rank rank = 0; collective.blocks.all_equal() && rank < schedule.ranks(); ++rank) {
    EXPECT_LE(schedule.largest_message(rank), largest);
  }
}

TEST(Collectives, EveryRankEndsWithExactlyTheRightData) {
  for (const char* topology :
       {"{type: line, nodes: 1}", "{type: ring, nodes: 2}", "{type: ring, nodes: 7}",
        "{type: ring, nodes: 6, unidirectional: true}", "{type: line, nodes: 5}",
        "{type: torus, dims: [4, 4]}", "{type: torus, dims: [3, 2, 3]}",
        "{type: mesh, dims: [4, 1, 3]}", "{type: hypercube, dimension: 3}",
        "{type: crossbar, nodes: 10}"}) {
    SCOPED_TRACE(topology);
    const Bench bench(topology);
    const Layout layout = layout_of(bench);
    for (const auto& [op, algorithms] : methods()) {
      const bool rooted = op == Op::broadcast || op == Op::reduce || op == Op::scatter ||
                          op == Op::gather || op == Op::shift;
      for (const char* algorithm : algorithms) {
        if (algorithm == std::string("gray_code") && (layout.ranks & (layout.ranks - 1)) != 0) {
          continue;
        }
        // Vectors both shorter than the ranks and not divisible by them.
        for (Rank variant = 0; variant < (rooted ? layout.ranks : 2); ++variant) {
          Collective collective(op, layout, Words{variant % 2 == 0 ? 3 : 37});
          collective.root = collective.shift = rooted ? variant : 0;
          check_data(collective, algorithm, bench.registry);
          if (HasFailure()) return;
        }
      }
    }
  }
}

TEST(Collectives, BlocksMayHaveSizesOfTheirOwn) {
  Random random(1, 0, Purpose::data);
  for (const char* topology : {"{type: torus, dims: [3, 4]}", "{type: hypercube, dimension: 3}"}) {
    const Bench bench(topology);
    for (const auto& [op, algorithms] : methods()) {
      Collective collective(op, layout_of(bench), Words{1});
      if (collective.blocks.count() == 1) continue;
      std::vector<Words> sizes(collective.blocks.count());
      for (Words& size : sizes) size = Words{static_cast<std::int64_t>(random.below(3))};
      collective.blocks = BlockSizes::listed(sizes);
      collective.root = 5;
      for (const char* algorithm : algorithms) check_data(collective, algorithm, bench.registry);
    }
  }
}

TEST(Collectives, ComposeOverRowsAndColumnsWithComputationBetween) {
  // A 4x2 grid. The first column's ranks broadcast their own block along their row, all compute
  // with it, and then ranks 6 and 1 reduce block 9 to rank 6.
  Bench bench("{type: mesh, dims: [4, 2]}");
  const auto planned = [&](Op op, Rank ranks) {
    return plan(Collective(op, Layout(ranks), Words{5}), bench.registry).schedule;
  };
  const auto of_row = [&](Rank first) {
    return renamed(planned(Op::broadcast, 4), [first](Block) { return first; });
  };
  const auto work = [](Rank rank, std::int64_t, Step& out) { out.compute(10, {rank / 4 * 4}); };
  const SchedulePtr schedule = sequence(
      8, {along({4, 2}, 0, of_row), make_schedule(8, 1, work),
          side_by_side(8, {{{6, 1}, renamed(planned(Op::reduce, 2), [](Block) { return 9; })}}),
          computation(8, [](Rank rank) { return rank == 6 ? 1 : 0; })});
  std::vector<Memory> memories(8);
  memories[0][0] = {0};
  memories[4][4] = {4};
  memories[1][9] = {1};
  memories[6][9] = {6};
  memories = track(*schedule, [](Block) { return Words{5}; }, memories);
  EXPECT_EQ(memories[3], (Memory{{0, {0}}}));
  EXPECT_EQ(memories[6], (Memory{{4, {4}}, {9, {1, 6}}}));

  Job job{.schedule = schedule, .tc = {2}};
  for (int node = 0; node < 8; ++node) job.nodes.emplace_back(node);
  bench.traffic = job_traffic(job, *bench.topology);
  bench.run = bench.start();
  EXPECT_EQ(bench.play_run().size(), 7);
  // Rank 1 has its block at 11, computes for 20 and sends for 5. Rank 6 has its own at 6, forwards
  // it, computes, and from 37 combines 5 words and computes once more.
  const ScheduleRun& run = *bench.run->schedules().at(0);
  EXPECT_EQ(run.completion(), Tick{49});
  EXPECT_EQ(run.times(6).computing, Tick{32});
  EXPECT_EQ(run.times(6).sending, Tick{5});
  EXPECT_EQ(run.times(6).waiting, Tick{12});
}

TEST(Collectives, ShortAndUnevenVectorsMoveTheRightTotal) {
  Bench bench("{type: ring, nodes: 8}");
  for (const std::int64_t size : {1, 5, 8, 67}) {
    Words total;
    for (const Carried& one : bench.play(fmt::format(
             "{{type: collective, op: all_reduce, algorithm: ring, size: {}}}", size))) {
      total += one.message.size;
    }
    EXPECT_EQ(total.count, 2 * 7 * size);
  }
}

TEST(Collectives, AOneWayRingIsOnlyEverCrossedOneLinkUp) {
  Bench bench("{type: ring, nodes: 5, unidirectional: true}");
  for (const char* options : {"broadcast", "reduce", "reduce, algorithm: pipelined", "all_gather",
                              "all_reduce", "all_to_all", "shift, shift: -1"}) {
    const auto carried =
        bench.play(fmt::format("{{type: collective, root: 2, size: 10, op: {}}}", options));
    EXPECT_GE(carried.size(), 4);
    for (const Carried& one : carried) {
      EXPECT_EQ(one.message.destination.index, (one.message.source.index + 1) % 5) << options;
    }
  }
}

std::vector<std::uint32_t> placed(Bench& bench, const char* options) {
  bench.play(fmt::format("{{type: collective, op: shift, {}}}", options));
  std::vector<std::uint32_t> nodes;
  for (const Node node : bench.run->schedules().at(0)->job().nodes) nodes.push_back(node.index);
  return nodes;
}

TEST(Collectives, RanksArePlacedAsAsked) {
  Bench mesh("{type: mesh, dims: [3, 3]}");
  EXPECT_THAT(placed(mesh, "placement: snake"), ElementsAre(0, 1, 2, 5, 4, 3, 6, 7, 8));
  EXPECT_THAT(placed(mesh, "nodes: [7, [1, 0], 3]"), ElementsAre(7, 1, 3));
  EXPECT_THAT(placed(mesh, "nodes: {from: 1, to: 7, step: 3}"), ElementsAre(1, 4, 7));
  EXPECT_THAT(placed(mesh, "nodes: {to: 2}, placement: [2, 0, 1]"), ElementsAre(2, 0, 1));
  EXPECT_NE(placed(mesh, "placement: random"), placed(mesh, "placement: linear"));
  Bench cube("{type: hypercube, dimension: 3}");
  EXPECT_THAT(placed(cube, "algorithm: gray_code"), ElementsAre(0, 1, 3, 2, 6, 7, 5, 4));
}

TEST(Collectives, AMulticastIsOneMessageForTheOtherNodes) {
  Bench bench;
  const auto copies = bench.play(
      "{type: collective, op: broadcast, algorithm: multicast, nodes: [9, 2, 4], root: 2, size: "
      "7}");
  EXPECT_TRUE(bench.traffic->has_multicast());
  ASSERT_EQ(copies.size(), 2);
  EXPECT_EQ(copies[0].message.id, copies[1].message.id);
  EXPECT_EQ(copies[0].message.source, Node{2});
  EXPECT_EQ(bench.run->schedules().at(0)->completion(), Tick{8});
  EXPECT_TRUE(bench.run->finished());
}

TEST(Collectives, TheDefaultSuitsTopologyAndSwitching) {
  const auto chosen = [](const char* topology, const char* op, bool stores) {
    Bench bench(topology);
    bench.store_and_forward = stores;
    bench.build(fmt::format("{{type: collective, op: {}}}", op));
    return bench.used.find("algorithm")->find("type")->text();
  };
  const char* torus = "{type: torus, dims: [4, 4]}";
  const char* cube = "{type: hypercube, dimension: 4}";
  EXPECT_EQ(chosen(torus, "One-to-all broadcast", true), "neighbor");
  EXPECT_EQ(chosen(torus, "broadcast", false), "recursive_doubling");
  EXPECT_EQ(chosen(torus, "all_to_all_broadcast", false), "rows_columns");
  EXPECT_EQ(chosen("{type: ring, nodes: 8}", "allgather", false), "ring");
  EXPECT_EQ(chosen(cube, "all_to_all", true), "recursive_doubling");
  EXPECT_EQ(chosen(cube, "all_to_all", false), "pairwise");
  EXPECT_EQ(chosen(torus, "all_reduce", false), "recursive_doubling");
  EXPECT_EQ(chosen(cube, "shift", false), "direct");
}

TEST(Collectives, BadInputIsRefusedWithTheCause) {
  Bench bench("{type: ring, nodes: 6}");
  for (const auto& [options, cause] : std::vector<std::pair<const char*, const char*>>{
           {"op: brodcast", "'broadcast'"},
           {"op: scan, algorithm: ring", "but not scan"},
           {"op: scan, algorithm: rign", "'ring'"},
           {"op: shift, algorithm: gray_code", "power of 2"},
           {"op: reduce, nodes: [1, 2], root: 0", "a node that takes part"},
           {"op: reduce, root: 6", "5"},
           {"op: reduce, nodes: []", "at least one node"},
           {"op: reduce, nodes: [1, 2], placement: [1, 3]", "in any order"},
           {"op: reduce, placement: snak", "'snake'"},
           {"op: all_gather, size: 2e14", "at most"},
           {"op: reduce, size: 9, tc: 1e18", "tick"},
       }) {
    EXPECT_THAT(bench.refusal(fmt::format("{{type: collective, {}}}", options)), HasSubstr(cause));
  }
}

TEST(Terms, ShowWhatTheyCompute) {
  const Term ts("ts", "1.5", 15);
  const Term p("p", 8);
  const Term term = (ts + 1 * p) * (p - (p - 2)) / (2 * log2(p)) - 0 * ts + min(p, 3);
  EXPECT_EQ(term.symbols(), "(ts + p)*(p - (p - 2))/(2*log2(p)) + min(p, 3)");
  EXPECT_EQ(term.numbers(), "(1.5 + 8)*(8 - (8 - 2))/(2*log2(8)) + min(8, 3)");
  EXPECT_DOUBLE_EQ(static_cast<double>(term.value()), (23.0 * 2 / 6) + 3);
}

}  // namespace
}  // namespace flitsim
