#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "tests/traffic/bench.h"

namespace flitsim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double real(Tick time) { return static_cast<double>(time.count); }

std::vector<Message> take(TrafficRun& run, int node, int count) {
  std::vector<Message> messages;
  while (count-- > 0) messages.push_back(run.take(Node{node}));
  return messages;
}

std::vector<Message> first_messages(Bench& bench, const std::string& spec, int count) {
  bench.build(spec);
  return take(*bench.start(), 0, count);
}

/// The variance of the gaps over their squared mean.
double burstiness(const std::vector<Message>& messages) {
  double squares = 0;
  for (std::size_t i = 1; i < messages.size(); ++i) {
    squares += std::pow(real(messages[i].created - messages[i - 1].created), 2);
  }
  const auto gaps = static_cast<double>(messages.size() - 1);
  const double span = real(messages.back().created - messages[0].created);
  return (squares / gaps / std::pow(span / gaps, 2)) - 1;
}

TEST(Injection, EveryProcessOffersItsLoadHeadersIncluded) {
  Bench bench("{type: ring, nodes: 4}", {.flit = Words{4}, .packet = Words{8}, .header = Words{2}});
  bench.timing.base.tw = Tick{3};
  for (const char* process : {"bernoulli", "poisson", "periodic", "{type: on_off, burst: 1}"}) {
    for (const double load : {1e-7, 0.3, 1.0, 5.0}) {
      for (const char* size : {"1", "{min: 3, max: 29}", "[{size: 2, weight: 3}, 20]"}) {
        const auto spec = fmt::format("{{type: uniform, load: {}, size: {}, injection: {}}}", load,
                                      size, process);
        const auto messages = first_messages(bench, spec, 40'000);
        Tick busy;
        for (const Message& message : messages) {
          busy += Tick{3} * bench.setting.framing.on_wire(message.size).count;
        }
        EXPECT_NEAR(real(busy) / real(messages.back().created) / load, 1, 0.04) << spec;
      }
    }
  }
}

TEST(Injection, GapsHaveTheSpreadOfTheirProcess) {
  Bench bench;
  const auto spread = [&](const char* process) {
    const auto spec = fmt::format("{{type: uniform, load: 0.5, size: 20, injection: {}}}", process);
    return burstiness(first_messages(bench, spec, 100'000));
  };
  EXPECT_EQ(spread("periodic"), 0);
  EXPECT_NEAR(spread("poisson"), 1, 0.02);
  EXPECT_NEAR(spread("bernoulli"), 1 - (1.0 / 40), 0.02);
  // An interrupted Poisson process: 1 + 2 * (rate while on) * burst * (1 - duty)^2.
  EXPECT_NEAR(spread("{type: on_off, burst: 100, duty: 0.25}"), 1 + (2 * 0.1 * 100 * 0.5625), 0.8);
}

TEST(Injection, GapsAccumulateBeforeTheyAreRounded) {
  Bench bench;
  const auto messages = first_messages(
      bench, "{type: uniform, load: 0.3, injection: {type: periodic, aligned: true}}", 3001);
  EXPECT_EQ(messages[1].created, Tick{3});
  EXPECT_EQ(messages[2].created, Tick{7});
  EXPECT_EQ(messages[3000].created, Tick{10'000});
}

TEST(Injection, FullBernoulliLoadFillsEveryFlitTime) {
  Bench bench("{type: ring, nodes: 4}", {.flit = Words{4}});
  const auto messages = first_messages(bench, "{type: uniform, load: 1, size: 4}", 100);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(messages[i].created, Tick{4} * i);
}

TEST(Injection, TheSizeOfTheTickChangesNothing) {
  Bench bench;
  for (const char* process : {"bernoulli", "poisson", "periodic", "on_off"}) {
    const auto spec = fmt::format("{{type: uniform, load: 0.37, size: 3, injection: {}}}", process);
    bench.timing.base.tw = Tick{1};
    const auto coarse = first_messages(bench, spec, 500);
    bench.timing.base.tw = Tick{1000};
    const auto fine = first_messages(bench, spec, 500);
    for (int i = 0; i < 500; ++i) ASSERT_EQ(fine[i].created, coarse[i].created * 1000) << process;
  }
}

TEST(Injection, ASourceFallsSilentPastTheLastTick) {
  Bench bench;
  bench.timing.ts = Tick{5};
  bench.timing.base.tw = Tick{1000};
  for (const char* process : {"bernoulli", "poisson", "periodic", "on_off"}) {
    for (const char* load : {"0", "1e-18", "1e-14"}) {
      const auto carried =
          bench.play(fmt::format("{{type: uniform, load: {}, injection: {}}}", load, process));
      EXPECT_EQ(carried.empty(), std::string(load) != "1e-14") << process << load;
      for (const Carried& one : carried) ASSERT_LE(one.message.ready, kLastTick);
    }
  }
}

TEST(Patterns, MessagesDoNotDependOnWhoIsAskedFirst) {
  Bench bench;
  bench.build(
      "[{type: uniform, load: 0.2, size: [1, 9]}, {type: uniform, load: 0.2, size: [1, 9]},"
      " {type: flows, list: [{src: 1, dst: 2, load: 0.1}, {src: 1, dst: 3, load: 0.2}]}]");
  const auto upwards = bench.start();
  const auto downwards = bench.start();
  std::map<int, std::vector<Message>> expected;
  for (int node = 0; node < 16; ++node) expected[node] = take(*upwards, node, 50);
  std::set<std::uint64_t> ids;
  std::set<Tick> times_of_node_0;
  for (int i = 0; i < 50; ++i) {
    for (int node = 15; node >= 0; --node) {
      const Message got = downwards->take(Node{node});
      const Message& wanted = expected[node][i];
      EXPECT_TRUE(std::tie(got.id, got.destination, got.size, got.ready) ==
                  std::tie(wanted.id, wanted.destination, wanted.size, wanted.ready));
      EXPECT_EQ(got.id % 3, got.part);
      EXPECT_LE(got.ready, downwards->next_ready(Node{node}));
      ids.insert(got.id);
      if (node == 0) times_of_node_0.insert(got.ready);
    }
  }
  EXPECT_EQ(ids.size(), 16 * 50);
  EXPECT_GT(times_of_node_0.size(), 40) << "equal entries must draw from different streams";
  EXPECT_DOUBLE_EQ(bench.traffic->load(Node{1}), 0.7);
}

TEST(Patterns, DemandIsWhatIsSent) {
  Bench bench("{type: ring, nodes: 5}");
  const char* flows =
      "{type: flows, list: [{src: 0, dst: 1, load: 0.2, size: 2}, {src: 0, dst: 4, load: 0.3},"
      " {src: 0, dst: 1, load: 0.1}, {src: 3, dst: 3, load: 0}]}";
  for (const char* spec : {
           "{type: uniform, load: 0.5}",
           "{type: uniform, load: 0.5, include_self: true}",
           "{type: hotspot, load: 0.5, nodes: 2, fraction: 0.4}",
           "{type: hotspot, load: 0.5, nodes: [3, 0, 1], weights: [1, 2, 5], fraction: 0.7}",
           "{type: hotspot, load: 0.5, nodes: [4, 1], fraction: 1, include_self: true}",
           "{type: permutation, load: 0.5, map: [1, 1, 1, 0, 2]}",
           flows,
       }) {
    constexpr Tick kTime{20'000};
    std::map<std::pair<Node, Node>, double> error;
    for (const Carried& one : bench.play(spec, kTime)) {
      error[{one.message.source, one.message.destination}] +=
          static_cast<double>(one.message.size.count) / real(kTime);
    }
    const std::size_t pairs_seen = error.size();
    std::size_t pairs_stated = 0;
    for (Node to; to.index < 5; ++to.index) {
      bench.traffic->senders_to(to, [&](Node from, double amount) {
        error[{from, to}] -= amount;
        ++pairs_stated;
      });
    }
    EXPECT_EQ(pairs_stated, pairs_seen) << spec;
    for (const auto& [pair, difference] : error) EXPECT_NEAR(difference, 0, 0.012) << spec;
  }
}

TEST(Patterns, AHotspotGetsItsFractionOnTopOfTheUniformShare) {
  Bench bench;
  int hits = 0;
  for (const Message& message :
       first_messages(bench, "{type: hotspot, nodes: [[1, 2]], fraction: 0.25, load: 1}", 50'000)) {
    hits += message.destination == Node{9} ? 1 : 0;
  }
  EXPECT_NEAR(hits / 50'000.0, 0.25 + (0.75 / 15), 0.007);
}

TEST(Patterns, CountSendsExactlyThatManyOfEverySizeAtTimeZero) {
  Bench bench;
  bench.timing.ts = Tick{7};
  std::vector<int> counts(16);
  std::set<std::int64_t> sizes;
  for (const Carried& one : bench.play("{type: uniform, count: 500, size: {min: 200, max: 201}}")) {
    ++counts[one.message.source.index];
    sizes.insert(one.message.size.count);
    ASSERT_EQ(one.message.created, Tick{0});
    ASSERT_EQ(one.message.ready, Tick{7});
  }
  EXPECT_EQ(counts, std::vector<int>(16, 500));
  EXPECT_THAT(sizes, ElementsAre(200, 201));
  EXPECT_TRUE(bench.run->finished());
  EXPECT_FALSE(bench.start()->finished());
}

std::vector<std::uint32_t> permutation(Bench& bench, const char* function) {
  std::vector<std::uint32_t> destinations;
  for (const Carried& one : bench.play(fmt::format(
           "{{type: permutation, count: 1, include_self: true, function: {}}}", function))) {
    destinations.push_back(one.message.destination.index);
  }
  return destinations;
}

TEST(Permutations, EachMapsAKnownAddressAndIsOneToOne) {
  Bench bench("{type: torus, dims: [8, 8]}");
  for (const auto& [function, image] : std::vector<std::pair<const char*, std::uint32_t>>{
           {"identity", 0b101100},
           {"exchange", 0b101101},
           {"{type: cube, bit: 3}", 0b100100},
           {"shuffle", 0b011001},
           {"inverse_shuffle", 0b010110},
           {"{type: sub_shuffle, bits: 4}", 0b101001},
           {"{type: super_shuffle, bits: 3}", 0b011100},
           {"shuffle_exchange", 0b011000},
           {"butterfly", 0b001101},
           {"bit_reversal", 0b001101},
           {"bit_complement", 0b010011},
           {"transpose", 0b100101},
           {"{type: pm2i, i: 5}", 12},
           {"{type: pm2i, i: 2, sign: -}", 40},
           {"{type: shift, by: -109}", 63},
           {"tornado", 0b000111},
           {"neighbor", 0b110101},
       }) {
    const auto destinations = permutation(bench, function);
    EXPECT_EQ(destinations.at(0b101100), image) << function;
    EXPECT_EQ(std::set(destinations.begin(), destinations.end()).size(), 64) << function;
  }
  EXPECT_EQ(permutation(bench, "butterfly")[0b100010], 0b000011);
  EXPECT_EQ(permutation(bench, "bit_reversal")[0b100010], 0b010001);
}

TEST(Permutations, WorkOnOddGridsAndFollowTheSeed) {
  Bench bench("{type: mesh, dims: [3, 3]}");
  EXPECT_THAT(permutation(bench, "transpose"), ElementsAre(0, 3, 6, 1, 4, 7, 2, 5, 8));
  EXPECT_THAT(permutation(bench, "tornado"), ElementsAre(4, 5, 3, 7, 8, 6, 1, 2, 0));
  EXPECT_EQ(bench.play("{type: permutation, function: transpose, count: 1}").size(), 6);
  const auto first = permutation(bench, "random");
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 9);
  bench.setting.seed = 2;
  EXPECT_NE(permutation(bench, "random"), first);
  EXPECT_EQ(permutation(bench, "{type: random, seed: 1}"), first);
}

TEST(Patterns, BadInputIsRefusedWithTheCause) {
  Bench bench("{type: mesh, dims: [20, 5]}");
  for (const auto& [spec, cause] : std::vector<std::pair<const char*, const char*>>{
           {"uniform", "give 'load'"},
           {"[]", "at least one"},
           {"{type: uniform, load: 0.1, count: 2}", "exclude each other"},
           {"{type: uniform, load: -1}", "-1"},
           {"{type: uniform, count: 0}", "from 1"},
           {"{type: uniform, load: 1, size: 0}", "0"},
           {"{type: uniform, load: 1, size: {min: 5, max: 4}}", "5"},
           {"{type: uniform, load: 1, size: [{size: 1, weight: 0}]}", "weight above 0"},
           {"{type: uniform, load: 1, injection: poison}", "poisson"},
           {"{type: hotspot, load: 1, nodes: [100], fraction: 0.5}", "99"},
           {"{type: hotspot, load: 1, nodes: [1], fraction: 1.5}", "1.5"},
           {"{type: hotspot, load: 1, nodes: [3, 3], fraction: 1}", "[[3, 3]]"},
           {"{type: hotspot, load: 1, nodes: [1], weights: [1, 2], fraction: 1}", "1 weights"},
           {"{type: permutation, load: 1}", "'function'"},
           {"{type: permutation, load: 1, function: bit_reversal}", "power of 2"},
           {"{type: permutation, load: 1, function: transpose}", "square"},
           {"{type: permutation, load: 1, map: [1, 0]}", "each of the 100 nodes"},
           {"{type: flows, list: []}", "no flows"},
       }) {
    EXPECT_THAT(bench.refusal(spec), HasSubstr(cause)) << spec;
  }
}

}  // namespace
}  // namespace flitsim
