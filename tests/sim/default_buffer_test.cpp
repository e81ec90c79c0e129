#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

TEST(DefaultBuffer, HoldsTheSameBytesForEveryFlitSize) {
  // A packet, and what 400 Gb/s carry in the 1,000 ns of a credit's round trip.
  constexpr std::int64_t kBytes = 4096 + 50'000;
  for (const std::int64_t flit : {4, 64, 256, 1024, 4096}) {
    const Field result = Sandbox().json("run", fmt::format(R"(
topology: {{type: fat_tree, arity: 4, levels: 2}}
switching: cut_through
timing: {{th: 500ns, bandwidth: 400Gb/s}}
framing: {{packet: 4KiB, flit: {}B}}
traffic: {{type: messages, list: [{{src: 0, dst: 15, size: 128KiB}}]}})",
                                                           flit));
    const std::int64_t bytes = result["config.router.buffer"].integer() * flit;
    EXPECT_GE(bytes, kBytes) << flit;
    EXPECT_LT(bytes, kBytes + flit) << flit;
    EXPECT_EQ(result["model.exact_share"].number(), 1) << flit;
  }
}

TEST(DefaultBuffer, LetsMessagesShorterThanAFlitFillALink) {
  const Field result = Sandbox().json("run", R"(
topology: {type: line, nodes: 2}
timing: {th: 100}
framing: {flit: 64}
traffic: {type: uniform, count: 500, size: 2})");
  EXPECT_EQ(result["completion.time"].number(), 100 + (500 * 2));
}

TEST(DefaultBuffer, NeverStallsALoneMessage) {
  std::mt19937 random(1);
  const auto from = [&](unsigned least, unsigned most) {
    return least + (random() % (most - least + 1));
  };
  constexpr std::array kModes{"wormhole", "cut_through", "store_and_forward", "circuit"};
  const Sandbox box;
  for (int trial = 0; trial < 200; ++trial) {
    const auto mode = from(0, 3);
    const std::array draws{from(1, 60), from(1, 3),  from(0, 9), from(1, 60), from(1, 3),
                           from(1, 9),  from(1, 30), from(0, 3), from(1, 600)};
    const std::string config = fmt::format(
        "switching: {}\ntiming: {{th: {}, tw: {}, switch_latency: {}}}\n"
        "topology: {{type: mesh, dims: [3, 3], links: {{dim_1: {{th: {}, tw: {}}}}}}}\n"
        "framing: {{flit: {}, packet: {}, header: {}}}\n"
        "traffic: {{type: messages, list: [{{src: 0, dst: 8, size: {}}}]}}\n",
        kModes.at(mode), draws[0], draws[1], draws[2], draws[3], draws[4], draws[5], draws[6],
        draws[7], draws[8]);
    const Field result = box.json("run", config);
    EXPECT_EQ(result["latency.mean"],
              box.json("run", config + "router: {buffer: 100000}")["latency.mean"])
        << config;
    EXPECT_TRUE(result["buffer_needed"].is_null()) << config;
  }
}

}  // namespace
}  // namespace flitsim
