#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/random.h"
#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

struct Lone {
  MessageRecord record;
  NetworkSetup network;
  std::optional<std::int64_t> buffer_needed;
};

Lone send_one(const std::string& settings, const std::string& message) {
  const std::string text =
      fmt::format("{}\ntraffic: {{type: messages, list: [{{{}}}]}}\n", settings, message);
  const Scenario scenario({parse_yaml(text, "test")}, test_registry());
  Lone lone{.network = scenario.network()};
  MessageProbe probe([&](const MessageRecord& record) { lone.record = record; });
  const RunResult result = run_experiment(scenario, {.probes = {&probe}});
  EXPECT_EQ(result.measured, 1) << text;
  lone.buffer_needed = result.buffer_needed;
  return lone;
}

/// The simulated latency, after checking that the model agrees.
std::int64_t latency_of(const std::string& settings, const std::string& message) {
  const MessageRecord record = send_one(settings, message).record;
  EXPECT_EQ(record.latency().count, record.model.count) << settings << "\n" << message;
  return record.latency().count;
}

TEST(ZeroLoad, TextbookValues) {
  struct Case {
    const char* network;
    const char* ends;
    int stored;
    int cut_through;
    int acknowledged;
  };
  const char* mesh = "topology: {type: mesh, dims: [8, 8]}\nrouting: X-Y";
  const char* cube = "topology: {type: hypercube, dimension: 4}\nrouting: E-cube";
  for (const Case& of : {Case{mesh, "src: [2, 1], dst: [7, 6]", 450, 162, 222},
                         Case{mesh, "src: [0, 7], dst: [4, 2]", 415, 159, 213},
                         Case{mesh, "src: [5, 4], dst: [2, 0]", 345, 153, 195},
                         Case{mesh, "src: [6, 3], dst: [1, 5]", 345, 153, 195},
                         Case{mesh, "src: 9, dst: 9", 132, 132, 132},
                         Case{cube, "src: 0b0110, dst: 0b1101", 205, 141, 159}}) {
    const auto under = [&](const char* mode) {
      return latency_of(
          fmt::format("{}\nswitching: {}\ntiming: {{ts: 100, th: 3, tw: 2}}", of.network, mode),
          fmt::format("{}, size: 16", of.ends));
    };
    EXPECT_EQ(under("store-and-forward"), of.stored);
    EXPECT_EQ(under("wormhole"), of.cut_through);
    EXPECT_EQ(under("cut_through"), of.cut_through);
    EXPECT_EQ(under("circuit"), of.cut_through);
    EXPECT_EQ(under("{type: circuit, acknowledge: true}"), of.acknowledged);
  }
}

TEST(ZeroLoad, PacketsHeadersSwitchesAndUnequalLinks) {
  const std::string line = "topology: {type: line, nodes: 4}\ntiming: {th: 3, tw: 2";
  const std::string message = "src: 0, dst: 3, size: 10";
  const std::string stored = "\nswitching: store_and_forward";
  const std::string packets = "\nframing: {packet: 4, header: 1}";
  EXPECT_EQ(latency_of(line + "}" + packets, message), 9 + 13 * 2);
  EXPECT_EQ(latency_of(line + "}" + packets + stored, message), 9 + (13 + 2 * 5) * 2);
  EXPECT_EQ(latency_of(line + ", switch_latency: 7}", message), 9 + 14 + 20);

  // The path is one link with th 1 and tw 5, then two with th 4 and tw 2.
  const std::string unequal =
      "topology: {type: mesh, dims: [2, 3], links: {dim_0: {tw: 5}, dim_1: {th: 4, tw: 2}}}";
  const std::string corner = "src: 0, dst: 5, size: 10";
  EXPECT_EQ(latency_of(unequal, corner), 9 + 10 * 5);
  EXPECT_EQ(latency_of(unequal + stored, corner), 9 + 10 * (5 + 2 + 2));
  // The last packet, of 2 words, leaves the first link at 50 and queues behind the one before it.
  EXPECT_EQ(latency_of(unequal + stored + "\nframing: {packet: 4}", corner), 9 + 56 + 4);
}

TEST(ZeroLoad, DecimalsUnitsAndHugeMessages) {
  const Sandbox box;
  const auto latency = [&](const std::string& timing, const std::string& size) {
    const Field result =
        box.json("run", fmt::format("topology: {{type: line, nodes: 3}}\ntiming: {}\ntraffic: "
                                    "{{type: messages, list: [{{src: 0, dst: 2, size: {}}}]}}",
                                    timing, size));
    EXPECT_EQ(result["model.exact_share"], 1);
    return result["latency.mean"].number();
  };
  EXPECT_DOUBLE_EQ(latency("{th: 0}", "7"), 7);
  EXPECT_DOUBLE_EQ(latency("{th: 170, tw: 0.018}", "100"), 341.8);
  EXPECT_DOUBLE_EQ(latency("{th: 170ns, bandwidth: 56Gb/s}", "7000B"), 1340);
  EXPECT_DOUBLE_EQ(latency("{th: 1us, bandwidth: 25GB/s}", "8MB"), 322000);
  EXPECT_DOUBLE_EQ(latency("{th: 1}", "5GiB"), 2 + 5.0 * (1 << 28));
}

class RandomSettings {
 public:
  explicit RandomSettings(int seed) : random_(seed, 0, Purpose::data) {}
  int from(int least, int most) {
    return least + static_cast<int>(random_.below(most - least + 1));
  }
  const char* of(std::initializer_list<const char*> choices) {
    return *(choices.begin() + random_.below(choices.size()));
  }
  std::string time() { return of({"0", "0", "1", "2", "7", "0.5", "0.018", "12.25"}); }
  std::string word_time() { return of({"1", "1", "2", "3", "0.25", "0.018", "1.7"}); }

 private:
  Random random_;
};

TEST(ZeroLoad, RandomNetworksEqualTheirModelToTheTick) {
  for (int seed = 0; seed < 1500; ++seed) {
    RandomSettings pick(seed);
    std::string network =
        pick.of({"line, nodes: 12", "ring, nodes: 13", "ring, nodes: 12, unidirectional: true",
                 "hypercube, dimension: 4", "star, nodes: 12", "crossbar, nodes: 12",
                 "omega, nodes: 16", "switch_tree, arity: 4, height: 2",
                 "tree, arity: 2, height: 3", "torus, dims: [2, 1, 7]"});
    if (seed % 3 == 0) {
      network = fmt::format(
          "{}, dims: [3, 2, 3], links: {{dim_0: {{th: {}, tw: {}}}, dim_2: {{tw: {}}}}}",
          pick.of({"mesh", "torus"}), pick.time(), pick.word_time(), pick.word_time());
    }
    const std::string settings = fmt::format(
        "topology: {{type: {}}}\nswitching: {}\n"
        "timing: {{ts: {}, th: {}, tw: {}, credit_delay: {}, switch_latency: {}}}\n"
        "framing: {{flit: {}, packet: {}, header: {}}}",
        network,
        pick.of({"wormhole", "cut_through", "store_and_forward", "circuit",
                 "{type: circuit, acknowledge: true}"}),
        pick.time(), pick.time(), pick.word_time(), pick.time(), pick.of({"0", "0", "1.5"}),
        pick.from(1, 4), pick.of({"null", "null", "1", "5", "16"}), pick.from(0, 2));
    latency_of(settings, fmt::format("src: {}, dst: {}, size: {}, at: {}", pick.from(0, 11),
                                     pick.from(0, 11), pick.from(1, 70), pick.time()));
  }
}

TEST(ZeroLoad, ShortBuffersStallByTheCreditLoopAndTheHintRemovesIt) {
  int stalls = 0;
  for (int seed = 0; seed < 400; ++seed) {
    RandomSettings pick(seed);
    const int flit = pick.from(1, 3);
    const int flits = pick.from(1, 40);
    const int slots = pick.from(1, 6);
    const std::string settings = fmt::format(
        "topology: {{type: mesh, dims: [4, 4]}}\ntiming: {{th: {}, tw: {}, credit_delay: {}}}\n"
        "framing: {{flit: {}}}\nrouter:\n  buffer: ",
        pick.time(), pick.word_time(), pick.time(), flit);
    const std::string message =
        fmt::format("src: 0, dst: {}, size: {}", pick.from(1, 15), flits * flit);
    SCOPED_TRACE(fmt::format("{}{}\n{}", settings, slots, message));
    const Lone lone = send_one(settings + std::to_string(slots), message);
    const LinkTiming& link = lone.network.timing.base;
    const Tick idle = std::max(Tick{0}, link.th + link.credit_delay - link.tw * flit * slots);
    const Tick expected = idle * ((flits - 1) / slots);
    EXPECT_EQ((lone.record.latency() - lone.record.model).count, expected.count);
    EXPECT_EQ(lone.record.stalled.count, expected.count);
    ASSERT_EQ(lone.buffer_needed.has_value(), expected > Tick{0});
    if (!lone.buffer_needed) continue;
    ++stalls;
    latency_of(settings + std::to_string(*lone.buffer_needed), message);
    EXPECT_GT(
        send_one(settings + std::to_string(*lone.buffer_needed - 1), message).record.stalled.count,
        0);
  }
  EXPECT_GT(stalls, 50);
}

}  // namespace
}  // namespace flitsim
