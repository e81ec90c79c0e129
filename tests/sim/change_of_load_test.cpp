// The search for saturation changes the load of a running network.

#include <gtest/gtest.h>

#include <string>

#include "sim/experiment/meter.h"
#include "sim/experiment/saturation_search.h"
#include "sim/experiment/simulation.h"
#include "tests/sim/from_text.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

TEST(ChangeOfLoad, KeepsTheMessagesUnderWayAndCountsFromZero) {
  for (const std::string router : {"single_stage", "pipelined"}) {
    const Config config = config_of(
        "topology: {type: mesh, dims: [4, 4]}\ntiming: {ts: 500, th: 10}\nrouter: {type: " +
        router + "}\ntraffic: {type: uniform, load: 0.1, size: 4}");
    Scenario scenario(config, test_registry());
    const RunOptions options;
    Simulation simulation(scenario, options);
    simulation.skip_startup(scenario.timing().ts);
    simulation.advance_to(Tick{300});
    const std::int64_t under_way = simulation.in_flight();
    ASSERT_GT(under_way, 0);

    scenario.change_load(with_load(config, 0.3, test_registry()), test_registry());
    simulation.restart_traffic(1);
    EXPECT_EQ(simulation.now(), Tick{0});
    EXPECT_EQ(simulation.ejected(), Words{0});
    EXPECT_EQ(simulation.in_flight(), under_way);

    simulation.advance_to(Tick{3000});
    EXPECT_NEAR(Meter::load_of(simulation.ejected(), simulation.now(), simulation.sources()), 0.3,
                0.02);
    simulation.stop_sources();
    simulation.advance_to(Tick{4000});
    EXPECT_EQ(simulation.in_flight(), 0);
  }
}

TEST(ChangeOfLoad, WakesSourcesThatWereSilentForLong) {
  const Config config =
      config_of("topology: {type: ring, nodes: 8}\ntraffic: {type: uniform, load: 0.000001}");
  Scenario scenario(config, test_registry());
  const RunOptions options;
  Simulation simulation(scenario, options);
  simulation.advance_to(Tick{10});
  scenario.change_load(with_load(config, 0.2, test_registry()), test_registry());
  simulation.restart_traffic(1);
  simulation.advance_to(Tick{200});
  for (Node node; node.index < 8; ++node.index) EXPECT_LT(simulation.lag(node), 20) << node.index;
}

TEST(ChangeOfLoad, GivesTheSameTrialsOnAnyNumberOfThreads) {
  const Sandbox box;
  const std::string config =
      "topology: {type: torus, dims: [6, 6]}\nrun: {limit: 600}\ntraffic: {type: uniform, size: 4}";
  const Field alone = box.json("saturate", config, {"--threads", "1"});
  EXPECT_GT(alone["trials.1.load"].number(), 0);
  EXPECT_EQ(box.json("saturate", config, {"--threads", "3"}), alone);
}

}  // namespace
}  // namespace flitsim
