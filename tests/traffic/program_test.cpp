// Programs move the right data. Their times are tested with the simulator.

#include "traffic/program/program.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "core/random.h"
#include "tests/traffic/bench.h"
#include "tests/traffic/tracker.h"
#include "traffic/program/luby.h"
#include "traffic/program/sorting.h"
#include "traffic/schedule/compose.h"
#include "traffic/schedule/longest_path.h"

namespace flitsim {
namespace {

using Kind = Operation::Kind;
using testing::HasSubstr;

constexpr std::uint64_t kSeed = 7;

Program build(const std::string& name, const std::string& topology, std::int64_t n) {
  const Bench bench("{type: " + topology + "}");
  std::vector<Node> nodes;
  for (Node node; node.index < bench.topology->graph.nodes(); ++node.index) nodes.push_back(node);
  const Problem problem{bench.registry, Layout(nodes, *bench.topology), Value::scalar(name),
                        Value::scalar(std::to_string(n)), kSeed};
  return std::move(*bench.registry.build<Program>(parse_spec(name), problem).product);
}

std::string complete(Rank ranks) { return fmt::format("complete, nodes: {}", ranks); }

/// Tracks blocks of one size, which start on the ranks that `held` gives them to.
std::vector<Memory> follow(const Program& program, std::int64_t words,
                           const std::function<std::vector<Block>(Rank)>& held) {
  std::vector<Memory> memories(program.schedule->ranks());
  for (Rank rank = 0; rank < program.schedule->ranks(); ++rank) {
    for (const Block block : held(rank)) memories[rank][block] = {rank};
  }
  return track(*program.schedule, [&](Block) { return Words{words}; }, memories);
}

struct Act {
  Rank rank;
  Operation operation;
  std::vector<Block> blocks;
};

/// The operations of one kind, in order of step and rank.
std::vector<Act> acts(const Program& program, Kind kind) {
  std::vector<Act> found;
  for (std::int64_t index = 0; index < program.schedule->steps(); ++index) {
    for (Rank rank = 0; rank < program.schedule->ranks(); ++rank) {
      Step step{.tracking = true};
      program.schedule->produce(rank, index, step);
      for (std::size_t i = 0; i < step.operations.size(); ++i) {
        if (step.operations[i].kind == kind) {
          found.push_back({rank, step.operations[i], step.blocks[i]});
        }
      }
    }
  }
  return found;
}

double total(const Program& program, Kind kind) {
  double sum = 0;
  for (const Act& act : acts(program, kind)) sum += static_cast<double>(act.operation.amount);
  return sum;
}

Contributions every(Rank first, Rank stride, Rank count) {
  Contributions ranks;
  for (Rank i = 0; i < count; ++i) ranks.push_back(first + (i * stride));
  return ranks;
}

const std::vector<std::pair<std::string, Rank>> kSquares{
    {"line, nodes: 1", 1},     {"torus, dims: [3, 3]", 3}, {"torus, dims: [4, 4]", 4},
    {"mesh, dims: [5, 5]", 5}, {"ring, nodes: 9", 3},      {"hypercube, dimension: 4", 4}};

TEST(Programs, MatrixTimesVectorHasTheVectorAndSumsEachRow) {
  for (const auto& square : kSquares) {
    SCOPED_TRACE(square.first);
    const Rank q = square.second;
    const Program by_rows = build("matvec_1d", square.first, 2 * q * q);
    follow(by_rows, 2, [](Rank rank) { return std::vector{rank}; });
    for (const Act& act : acts(by_rows, Kind::compute)) EXPECT_EQ(act.blocks, every(0, 1, q * q));
    EXPECT_EQ(total(by_rows, Kind::compute), by_rows.theory.serial_work);

    const Program by_blocks = build("matvec_2d", square.first, 3 * q);
    const auto ended = follow(by_blocks, 3, [&](Rank rank) {
      return rank % q == q - 1 ? std::vector{rank / q, q + (rank / q)}
                               : std::vector{q + (rank / q)};
    });
    for (const Act& act : acts(by_blocks, Kind::compute)) {
      EXPECT_EQ(act.blocks, std::vector{act.rank % q});
    }
    for (Rank row = 0; row < q; ++row) {
      EXPECT_EQ(ended[(row * q) + q - 1].at(q + row), every(row * q, 1, q));
    }
    EXPECT_EQ(total(by_blocks, Kind::compute), by_blocks.theory.serial_work);
  }
}

/// Every A(i,k)*B(k,j) is computed once, above C(i,j).
void expect_whole_product(const Program& program, Rank q) {
  std::set<std::pair<Block, Block>> products;
  for (const Act& act : acts(program, Kind::compute)) {
    const Block a = act.blocks.at(0);
    const Block b = act.blocks.at(1) - (q * q);
    EXPECT_EQ(a % q, b / q);
    EXPECT_EQ((a / q * q) + (b % q), act.rank % (q * q));
    EXPECT_TRUE(products.emplace(a, b).second);
  }
  EXPECT_EQ(std::ssize(products), q * q * q);
  EXPECT_EQ(total(program, Kind::compute), program.theory.serial_work);
}

TEST(Programs, MatrixProductsMultiplyEachPairOfBlocksWhereItIsHeld) {
  for (const auto& square : kSquares) {
    SCOPED_TRACE(square.first);
    const Rank q = square.second;
    for (const char* name : {"cannon", "{type: cannon, skew: neighbor}"}) {
      const Program cannon = build(name, square.first, 2 * q);
      follow(cannon, 4, [&](Rank rank) { return std::vector{rank, (q * q) + rank}; });
      expect_whole_product(cannon, q);
    }
  }
  for (const auto& cube : {std::pair<std::string, Rank>{"hypercube, dimension: 6", 4},
                           {"torus, dims: [3, 3, 3]", 3},
                           {"star, nodes: 8", 2}}) {
    SCOPED_TRACE(cube.first);
    const Rank q = cube.second;
    const Rank plane = q * q;
    const Program dns = build("dns", cube.first, 2 * q);
    const auto ended = follow(dns, 4, [&](Rank rank) {
      const Block c = (2 * plane) + (rank % plane);
      return rank < plane ? std::vector{rank, plane + rank, c} : std::vector{c};
    });
    expect_whole_product(dns, q);
    for (Rank rank = 0; rank < plane; ++rank) {
      EXPECT_EQ(ended[rank].at((2 * plane) + rank), every(rank, plane, q));
    }
  }
  const Program squaring = build("all_pairs_squaring", complete(8), 20);
  EXPECT_EQ(total(squaring, Kind::compute), 5 * 20 * 20 * 20);
  EXPECT_EQ(total(squaring, Kind::send), 5 * total(build("dns", complete(8), 20), Kind::send));
}

TEST(Programs, GaussGivesEveryRankEachPivotRow) {
  constexpr std::int64_t kRows = 13;
  for (const char* name : {"gauss", "{type: gauss, pivot: pipelined}"}) {
    for (const Rank ranks : {1, 2, 5, 8, 16}) {
      const Program gauss = build(name, complete(ranks), kRows);
      std::vector<Memory> memories(ranks);
      for (Block row = 0; row < kRows; ++row) memories[row % ranks][row] = {row % ranks};
      const auto size_of = [](Block row) { return Words{kRows - row}; };
      for (const Memory& memory : track(*gauss.schedule, size_of, memories)) {
        EXPECT_EQ(std::ssize(memory), kRows);
      }
      // Each row is divided once, and subtracted from each row below it.
      double work = 0;
      for (Block row = 0; row < kRows; ++row) work += (kRows - row) * (1 + 2.0 * (kRows - row - 1));
      EXPECT_EQ(total(gauss, Kind::compute), work);
      EXPECT_EQ(gauss.theory.serial_work, work);
    }
  }
}

TEST(Programs, GraphRoundsReachEveryRank) {
  for (const auto& square : kSquares) {
    SCOPED_TRACE(square.first);
    const Rank q = square.second;
    const Rank ranks = q * q;
    for (const char* name : {"prim", "dijkstra"}) {
      const Program program = build(name, square.first, ranks);
      for (const Memory& memory : follow(program, 1, [&](Rank) { return every(0, 1, ranks); })) {
        for (const auto& [round, voters] : memory) EXPECT_EQ(voters, every(0, 1, ranks));
      }
    }
    const Program forests = build("components", square.first, ranks);
    EXPECT_EQ(follow(forests, ranks, [](Rank) { return std::vector<Block>{0}; })[0].at(0),
              every(0, 1, ranks));

    const Program floyd = build("floyd", square.first, 2 * q);
    follow(floyd, 2, [&](Rank rank) {
      std::vector<Block> own;
      for (Rank k = 0; k < 2 * q; ++k) {
        if (k / 2 == rank % q) own.push_back((2 * k * q) + (rank / q));
        if (k / 2 == rank / q) own.push_back((((2 * k) + 1) * q) + (rank % q));
      }
      return own;
    });
    std::vector<Rank> rounds(ranks);
    for (const Act& act : acts(floyd, Kind::compute)) {
      const Block first = 2 * q * rounds[act.rank]++;
      EXPECT_EQ(act.blocks, (std::vector{first + (act.rank / q), first + q + (act.rank % q)}));
    }
    EXPECT_EQ(total(floyd, Kind::compute), floyd.theory.serial_work);
  }
}

void expect_sorted(const std::vector<Keys>& hands, std::int64_t n) {
  Keys all;
  for (const Keys& hand : hands) all.insert(all.end(), hand.begin(), hand.end());
  std::erase(all, ~std::uint64_t{0});
  Keys expected = random_keys(n, kSeed);
  std::ranges::sort(expected);
  EXPECT_EQ(all, expected);
}

/// Does the schedule's swaps of `each` keys on real ones. Pair number i keeps the low keys on its
/// lower rank if `ascends(i, rank)`.
std::vector<Keys> replay(const Program& program, std::int64_t each,
                         const std::function<bool(std::int64_t, Rank)>& ascends) {
  const Rank ranks = program.schedule->ranks();
  std::vector<Keys> hands = deal(random_keys(each * ranks, kSeed), ranks);
  for (Keys& hand : hands) std::ranges::sort(hand);
  std::int64_t pair = 0;
  for (const Act& act : acts(program, Kind::send)) {
    if (act.operation.amount != each || act.operation.peer <= act.rank) continue;
    Keys both = hands[act.rank];
    both.insert(both.end(), hands[act.operation.peer].begin(), hands[act.operation.peer].end());
    std::ranges::sort(both);
    const std::vector<Keys> halves = deal(both, 2);
    const bool up = ascends(pair++, act.rank);
    hands[act.rank] = halves[up ? 0 : 1];
    hands[act.operation.peer] = halves[up ? 1 : 0];
  }
  return hands;
}

TEST(Programs, TheExchangesOfCompareSplitSortsDoSort) {
  const auto always = [](std::int64_t, Rank) { return true; };
  for (const Rank ranks : {1, 2, 3, 8, 11}) {
    expect_sorted(replay(build("odd_even_sort", complete(ranks), 5 * ranks), 5, always), 5 * ranks);
  }
  for (const Rank ranks : {2, 8, 32}) {
    const auto by_stage = [&](std::int64_t pair, Rank rank) {
      int stage = 1;
      for (std::int64_t step = pair / (ranks / 2); step >= stage;) step -= stage++;
      return ((rank >> stage) & 1) == 0;
    };
    expect_sorted(replay(build("bitonic_sort", complete(ranks), 5 * ranks), 5, by_stage),
                  5 * ranks);
    expect_sorted(replay(build("shell_sort", complete(ranks), 5 * ranks), 5, always), 5 * ranks);
  }
}

TEST(Programs, SortsThatDependOnTheKeysEndSorted) {
  for (const std::int64_t n : {1, 5, 100, 2000}) {
    for (const Rank ranks : {1, 2, 7, 16}) {
      SCOPED_TRACE(fmt::format("{} keys on {} ranks", n, ranks));
      for (const std::string name : {"sample_sort", "quicksort", "shell_sort"}) {
        if (name == "shell_sort" && ranks == 7) continue;
        expect_sorted(build(name, complete(ranks), n).answer, n);
        Bench bench("{type: " + complete(ranks) + "}");
        bench.play(fmt::format("{{type: program, name: {}, n: {}}}", name, n));
        EXPECT_TRUE(bench.run->finished());
      }
    }
  }
}

TEST(Programs, MessagesCarryTheKeysThatChangeHands) {
  constexpr std::int64_t kKeys = 1000;
  // Besides keys, each rank sends a splitter; or there are the pivot, the scan and the totals.
  for (const auto& [name, others] : {std::pair{"sample_sort", 2}, {"quicksort", 1 + 4 + 2}}) {
    const Program program = build(name, complete(2), kKeys);
    const std::vector<Keys> started = deal(random_keys(kKeys, kSeed), 2);
    double moved = 0;
    for (const Rank rank : {0, 1}) {
      for (const std::uint64_t key : started[rank]) {
        if (!std::ranges::binary_search(program.answer[rank], key)) ++moved;
      }
    }
    EXPECT_EQ(total(program, Kind::send), moved + others) << name;
  }
}

TEST(Programs, LubysSetIsIndependentAndMaximal) {
  for (const auto& [n, degree] : {std::pair{1, 8}, {40, 0}, {40, 30}, {500, 6}}) {
    const Adjacency graph = random_graph(n, degree, kSeed);
    for (const Rank ranks : {1, 5, 64}) {
      const Program luby =
          build(fmt::format("{{type: luby, degree: {}}}", degree), complete(ranks), n);
      std::set<std::uint64_t> set;
      for (const Keys& own : luby.answer) set.insert(own.begin(), own.end());
      for (std::size_t vertex = 0; vertex < graph.size(); ++vertex) {
        const bool covered =
            std::ranges::any_of(graph[vertex], [&](auto other) { return set.contains(other); });
        EXPECT_NE(set.contains(vertex), covered) << vertex;
      }
      EXPECT_EQ(total(luby, Kind::compute), luby.theory.serial_work);
      EXPECT_EQ(total(luby, Kind::send), total(luby, Kind::receive));
    }
  }
}

TEST(Programs, BadCombinationsSayWhatIsNeeded) {
  Bench bench("{type: ring, nodes: 12}");
  const auto refusal = [&](const char* settings) {
    return bench.refusal(fmt::format("{{type: program, {}}}", settings));
  };
  EXPECT_THAT(refusal("name: cannon, n: 12"), HasSubstr("a square, such as 9 or 16"));
  EXPECT_THAT(refusal("name: dns, n: 12"), HasSubstr("a cube, such as 8 or 27"));
  EXPECT_THAT(refusal("name: bitonic_sort, n: 12"), HasSubstr("a power of 2, such as 8 or 16"));
  EXPECT_THAT(refusal("name: canon, n: 12"), HasSubstr("'cannon'"));
  EXPECT_THAT(refusal("name: gauss, n: 0"), HasSubstr("from 1"));
  EXPECT_THAT(refusal("name: gauss, n: 1e9"), HasSubstr("from 1"));
  EXPECT_EQ(refusal("name: cannon, n: 10, nodes: {to: 8}"), "accepted");
  EXPECT_THAT(bench.findings.notes, testing::Contains(HasSubstr("padded to n = 12")));
}

/// Steps of random messages and computation. A rank's receives in a step are mostly alike and last.
SchedulePtr random_steps(Rank ranks, std::int64_t steps, Random& random) {
  std::vector<Step> all(ranks * steps);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random.below(end)); };
  for (std::int64_t first = 0; first < std::ssize(all); first += ranks) {
    const Merge usual = below(2) == 0 ? Merge::replace : Merge::combine;
    for (std::int64_t left = below(2 * ranks); left > 0; --left) {
      const Rank from = below(ranks);
      const Rank to = below(ranks);
      const Cargo cargo{Words{1 + below(9)}};
      all[first + from].send(to, cargo);
      all[first + to].receive(from, cargo, below(40) == 0 ? Merge::combine : usual);
      if (below(3) == 0) all[first + below(ranks)].compute(below(9));
    }
  }
  for (Step& step : all) {
    if (below(20) == 0) continue;
    std::ranges::stable_sort(step.operations, {},
                             [](const Operation& each) { return each.kind == Kind::receive; });
  }
  return make_schedule(ranks, steps, [=](Rank rank, std::int64_t step, Step& out) {
    out.operations = all[(step * ranks) + rank].operations;
  });
}

TEST(Schedules, TheLongestPathIsWhatARunOnTheIdealNetworkTakes) {
  struct ByMessage final : IdealNetwork {
    Transit carry(const Message& message, Tick /*start*/) override {
      const Tick sent{message.size.count};
      return {sent, sent + Tick{static_cast<std::int64_t>(scramble(message.id) % 7)}};
    }
  } network;
  int found = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed, 0, Purpose::data);
    const auto few = [&] { return static_cast<std::int64_t>(random.below(3)); };
    Job job{.schedule = random_steps(5, 4, random), .tc = {few()}};
    while (job.nodes.size() < 5) job.nodes.emplace_back(job.nodes.size());
    if (few() == 0) job.receive = {{few()}, Words{4}};
    if (few() == 0) job.op = Op::all_gather;
    WorkloadSetup setup;
    setup.timing.ts = Tick{2 * few()};
    setup.timing.copy = Tick{few()};
    setup.timing.launch = Tick{5 * few()};
    const bool one_port = few() > 0;
    const auto time = longest_path(
        job, setup, one_port, [&](const Message& message) { return network.carry(message, {}); });
    if (!time) continue;
    ++found;
    const auto run = start_job(job, 5, setup);
    network.run(*run, 5, one_port);
    EXPECT_EQ(*time, run->completion()) << seed;
  }
  EXPECT_GT(found, 200);
}

TEST(Schedules, ARoundThatIsRepeatedKeepsItsSteps) {
  Random random(kSeed, 0, Purpose::data);
  // The rounds of the longer sequence have no room to be recorded.
  for (const std::int64_t steps : {5, 1100}) {
    const SchedulePtr round = random_steps(3, steps, random);
    const SchedulePtr all =
        sequence(3, {round, carrying(1, round), random_steps(3, 2, random), round});
    Step next;
    for (Rank rank = 0; rank < 3; ++rank) {
      for (std::int64_t step = 0; step < all->steps(); ++step) {
        Step plain;
        all->produce(rank, step, plain);
        ASSERT_EQ(all->produce_next(rank, step, next) == step, !plain.operations.empty());
        const auto brief = [](const Operation& each) {
          return std::tuple(each.kind, each.merge, each.peer, each.amount);
        };
        ASSERT_TRUE(plain.operations.empty() ||
                    std::ranges::equal(next.operations, plain.operations, {}, brief, brief));
      }
    }
  }
}

}  // namespace
}  // namespace flitsim
