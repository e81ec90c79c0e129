// Known results on how much networks carry under each routing.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

Field run_for(const std::string& config, int cycles = 3000) {
  return Sandbox().json("run",
                        fmt::format("{}\nrun: {{warmup: 500, measure: {}}}", config, cycles));
}

TEST(Throughput, ACrossbarShowsHeadOfLineBlocking) {
  // The figure for many ports is a limit, which 256 ports exceed by 0.2%.
  for (const auto& [ports, expected] :
       {std::pair{2, 0.75}, {4, 0.655}, {8, 0.618}, {256, 2 - std::sqrt(2)}}) {
    const Field result =
        run_for(fmt::format("topology: {{type: crossbar, nodes: {}}}\n"
                            "traffic: {{type: uniform, include_self: true, load: 1}}",
                            ports),
                200'000 / ports);
    EXPECT_NEAR(result["load.accepted"].number(), expected, 0.01 * expected) << ports;
  }
}

/// At a load past the bound of the first routing, the others still carry everything.
void expect_to_beat(const std::string& network, double load, const std::string& limited,
                    const std::vector<std::string>& better) {
  const Field first = run_for(network + "\nrouting: " + limited);
  EXPECT_EQ(first["status"], "saturated");
  EXPECT_LT(first["load.accepted"].number(), 0.92 * load);
  for (const std::string& routing : better) {
    const Field result = run_for(network + "\nrouting: " + routing);
    EXPECT_EQ(result["status"], "completed") << routing;
    EXPECT_NEAR(result["load.accepted"].number(), load, 0.04 * load) << routing;
  }
}

TEST(Throughput, AdaptiveRoutingBeatsXyOnTranspose) {
  expect_to_beat(
      "topology: {type: mesh, dims: [8, 8]}\nrouter: {vcs: 4}\n"
      "traffic: {type: permutation, function: transpose, load: 0.25, size: 4}",
      0.25, "xy", {"adaptive", "o1turn"});
}

TEST(Throughput, ValiantBeatsEcubeOnTranspose) {
  expect_to_beat(
      "topology: {type: hypercube, dimension: 6}\nrouter: {vcs: 4}\n"
      "traffic: {type: permutation, function: transpose, load: 0.45}",
      0.45, "ecube", {"valiant"});
}

TEST(Throughput, ValiantAndUgalBeatMinimalWhenEachGroupSendsToTheNext) {
  expect_to_beat(
      "topology: {type: dragonfly, p: 2, a: 4, h: 2}\nrouter: {vcs: 6}\n"
      "traffic: {type: permutation, function: {type: shift, by: 8}, load: 0.25}",
      0.25, "minimal", {"valiant", "ugal"});
}

}  // namespace
}  // namespace flitsim
