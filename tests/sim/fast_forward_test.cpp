#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <string>

#include "core/random.h"
#include "tests/sim/sandbox.h"
#include "tests/soak.h"

namespace flitsim {
namespace {

/// Whole runs, so that what is built on the engine's reports is compared too, such as `contended`.
TEST(FastForward, ChangesNoResultOfACollective) {
  const std::array topologies{"{type: fat_tree, arity: 3, levels: 2}",
                              "{type: torus, dims: [3, 3]}", "{type: dragonfly, p: 1, a: 3, h: 1}",
                              "{type: mesh, dims: [4, 2]}"};
  const std::array modes{"wormhole", "cut_through", "store_and_forward"};
  const std::array collectives{"op: all_reduce, algorithm: ring", "op: all_to_all",
                               "op: all_gather", "op: gather"};
  const std::array framings{"{packet: 8}", "{packet: 15, header: 1, flit: 4}", "{packet: 1}", "{}"};
  const std::array routers{"{}", "{vcs: 4}", "{vcs: 4, ports: all}"};
  const Sandbox sandbox;
  int contended = 0;
  for (std::uint64_t seed = 0; seed < seeds(60); ++seed) {
    Random random(seed, 0, Purpose::data);
    const auto pick = [&](const auto& names) { return names.at(random.below(names.size())); };
    const std::array chosen{pick(topologies), pick(modes), pick(collectives), pick(framings)};
    const std::array numbers{random.below(9) + 1, random.below(2), random.below(700) + 1};
    const std::uint64_t header_delay = random.below(3) * random.below(3);
    const char* router = pick(routers);
    const std::string config = fmt::format(
        "topology: {}\nswitching: {}\nframing: {}\nrouter: {}\n"
        "timing: {{ts: 3, th: {}, header_delay: {}, switch_latency: {}}}\n"
        "traffic: {{type: collective, {}, size: {}}}\n{}",
        chosen[0], chosen[1], chosen[3], router, numbers[0] + header_delay, header_delay,
        numbers[1], chosen[2], numbers[2], seed % 4 == 0 ? "run: {limit: 400}" : "");
    SCOPED_TRACE(config);
    const Field fast = sandbox.json("run", config);
    const Field plain = sandbox.json("run", config, setting({"run.fast_forward=none"}));
    for (const char* name : {"latency", "breakdown", "links", "completion", "activity"}) {
      EXPECT_EQ(to_json(fast[name]), to_json(plain[name])) << name;
    }
    contended += to_json(fast).find("meetings") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(contended, 3);
}

void expect_no_change(const std::string& config, const std::vector<const char*>& names) {
  const Sandbox sandbox;
  const Field fast = sandbox.json("run", config);
  const Field plain = sandbox.json("run", config, setting({"run.fast_forward=none"}));
  for (const char* name : names) EXPECT_EQ(to_json(fast[name]), to_json(plain[name])) << name;
}

TEST(FastForward, ChangesNoCongestionTree) {
  expect_no_change(
      "topology: {type: ring, nodes: 4, terminals: true}\nswitching: cut_through\n"
      "framing: {packet: 2}\nrouter: {vcs: 4}\n"
      "traffic: {type: uniform, include_self: true, load: 0.8, size: {min: 1, max: 30}}",
      {"status", "congestion"});
}

TEST(FastForward, ChangesNotWhenADeadlockIsFound) {
  std::string list = "{src: 0, dst: 2, size: 40}";
  for (int node = 0; node < 6; ++node) {
    list += fmt::format(", {{src: {}, dst: {}, size: 2000, at: 5000}}", node, (node + 2) % 6);
  }
  expect_no_change(
      "topology: {type: ring, nodes: 6}\nrouting: {type: dor, dateline: false}\n"
      "switching: cut_through\ntiming: {th: 2}\nframing: {packet: 16}\nrouter: {buffer: 16}\n"
      "traffic: {type: messages, list: [" +
          list + "]}",
      {"status", "end_time", "deadlock"});
}

TEST(Contention, AMulticastThroughSwitchesUsesNoPortOfTheirs) {
  const Field result =
      Sandbox().json("run",
                     "topology: {type: omega, nodes: 256}\n"
                     "traffic: {type: collective, op: broadcast, algorithm: multicast, size: 40}");
  EXPECT_EQ(to_json(result["completion.contended"]), "[]");
}

}  // namespace
}  // namespace flitsim
