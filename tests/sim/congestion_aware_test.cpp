// Routings and selections that look beyond their own router, against those that do not.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

const std::string kGlobal = "{type: ugal, view: global}";

Field run_routed(const std::string& topology, const std::string& routing,
                 const std::string& traffic, const std::vector<std::string>& more = {}) {
  return Sandbox().json(
      "run",
      fmt::format("topology: {{type: {}}}\nrouting: {}\ntraffic: {{type: {}, size: 1}}\n"
                  "router: {{vcs: 6, buffer: 16}}\nrun: {{warmup: 300, measure: 400}}",
                  topology, routing, traffic),
      more);
}

const std::string kDragonfly = "dragonfly, p: 2, a: 4, h: 2";
const std::string kNextGroup = "permutation, function: {type: shift, by: 8}";

TEST(Ugal, CarriesWhatTheBetterOfMinimalAndValiantDoesOnADragonfly) {
  const auto accepted = [](const std::string& routing, const std::string& traffic) {
    return run_routed(kDragonfly, routing, traffic)["load.accepted"].number();
  };
  const std::string uniform = "uniform, load: 0.6";
  EXPECT_LT(accepted("valiant", uniform), 0.5);
  const std::string adverse = kNextGroup + ", load: 0.3";
  EXPECT_NEAR(accepted("minimal", adverse), 1.0 / 8, 0.015);
  for (const std::string& routing : {std::string("minimal"), kGlobal}) {
    EXPECT_NEAR(accepted(routing, uniform), 0.6, 0.02) << routing;
  }
  for (const std::string& routing : {std::string("valiant"), kGlobal}) {
    EXPECT_NEAR(accepted(routing, adverse), 0.3, 0.01) << routing;
  }
}

TEST(Ugal, GlobalViewSeesAFullLinkAtAnotherRouter) {
  const std::string traffic = kNextGroup + ", load: 0.3";
  const Field global = run_routed(kDragonfly, kGlobal, traffic);
  EXPECT_LT(global["latency.mean"].number(),
            0.7 * run_routed(kDragonfly, "ugal", traffic)["latency.mean"].number());
  EXPECT_EQ(run_routed(kDragonfly, kGlobal, traffic, {"--threads", "2"})["latency"],
            global["latency"]);
}

TEST(Ugal, GlobalViewDoesNotDependOnShortcuts) {
  const Sandbox box;
  const std::string config = fmt::format(
      "topology: {{type: {}}}\nrouting: {}\nrouter: {{buffer: 16}}\n"
      "traffic: {{type: uniform, count: 4, size: {{min: 1, max: 100}}}}",
      kDragonfly, kGlobal);
  EXPECT_EQ(box.json("run", config)["latency"],
            box.json("run", config, setting({"run.fast_forward=none"}))["latency"]);
}

TEST(Ugal, GlobalViewPassesTheBoundOfMinimalRoutingOnOtherNetworks) {
  const std::pair<const char*, int> cases[] = {{"hyperx, dims: [4, 4], concentration: 4", 4},
                                               {"slim_fly, q: 3, concentration: 4", 4}};
  for (const auto& [topology, by] : cases) {
    const Field result =
        run_routed(topology, kGlobal,
                   fmt::format("permutation, function: {{type: shift, by: {}}}, load: 0.3", by));
    // The 4 nodes of a router would share one link.
    EXPECT_NEAR(result["load.accepted"].number(), 0.3, 0.015) << topology;
  }
}

TEST(RegionalSelection, CarriesATransposeThatSaturatesLocalSelection) {
  const std::string config =
      "topology: {type: mesh, dims: [8, 8]}\nrouting: adaptive\nrouter: {vcs: 4}\n"
      "traffic: {type: permutation, function: transpose, load: 0.36, size: 4}\n"
      "run: {warmup: 1000, measure: 2000}";
  const Sandbox box;
  EXPECT_EQ(box.json("run", config)["status"], "saturated");
  EXPECT_LT(
      box.json("run", config, setting({"router.selection=regional"}))["latency.mean"].number(), 45);
}

}  // namespace
}  // namespace flitsim
