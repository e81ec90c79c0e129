#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/experiment/sources.h"
#include "tests/sim/sandbox.h"
#include "tests/switching/reference/reference.h"
#include "tests/switching/script.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

void expect_parts(const Field& found,
                  std::initializer_list<std::pair<const char*, double>> wanted) {
  for (const auto& [name, value] : wanted) {
    EXPECT_NEAR(found[name].number(), value, 1e-9 * value) << name;
  }
}

/// Ten flits of 32 bits cross three links in 13 cycles. The routers have 2, 3, 3 and 2 ports.
const std::string kCostedLine = R"(
topology: {type: line, nodes: 4}
router: {vcs: 2, buffer: 5}
traffic: {type: messages, list: [{src: 0, dst: 3, size: 10}]}
)";

TEST(Energy, IsTheSumOfCountsTimesCosts) {
  const Field result = run(kCostedLine + R"(
energy:
  frequency: 500MHz
  buffer_write: vcs*depth
  buffer_read: 2pJ
  crossbar_traversal: ports
  arbitration: 100fJ
  allocation: 7
  link_traversal: 0.25pJ/bit/mm
  link_length: 2mm
  clock_cycle: 3
  buffer_leakage: 1000μW
  crossbar_leakage: ports^2
  allocator_leakage: 500uW
  link_leakage: wires/32
  buffer_area: bits*vcs*depth
  crossbar_area: ports
  allocator_area: 250000um2
  link_area: wires*length
)");
  const double leakage = (6 + 26 + 4 * 0.5 + 6) * 26;
  const double total = 360 + 100 + 32 + 480 + 156 + leakage;
  expect_parts(result["energy"], {{"nanoseconds", 26},
                                  {"buffers", 30 * (10 + 2)},
                                  {"crossbars", 10 * (2 + 3 + 3 + 2)},
                                  {"allocators", 40 * 0.1 + 4 * 7},
                                  {"links", 30 * 0.25 * 32 * 2},
                                  {"clock", 4 * 3 * 13},
                                  {"leakage", leakage},
                                  {"total", total},
                                  {"per_bit", total / 320},
                                  {"dynamic_per_bit", (360 + 100 + 32 + 480) / 320.0},
                                  {"power", total / 26}});
  expect_parts(result["area"], {{"buffers", 6 * 320},
                                {"crossbars", 10},
                                {"allocators", 1},
                                {"links", 6 * 64},
                                {"total", 1920 + 10 + 1 + 384}});
}

TEST(Energy, HeadersCostEnergyAndAreNotPayload) {
  const Field result = run(
      kCostedLine + "framing: {flit: 2, packet: 5, header: 2}\nenergy: {link_traversal: 1pJ/bit}");
  expect_parts(result["energy"], {{"links", 3 * 14 * 32}, {"per_bit", 3 * 1.4}});
}

TEST(Energy, EachClassOfLinkHasItsOwnCostsWidthAndDepth) {
  const Field result = run(R"(
topology: {type: mesh, dims: [2, 2], links: {dim_1: {tw: 4, buffer: 20}}}
router: {vcs: 1, buffer: 8}
traffic: {type: messages, list: [{src: 0, dst: 3, size: 10}]}
energy:
  buffer_write: depth
  link_traversal: length
  link_area: wires
  links: {dim_1: {link_length: 5*distance}}
)");
  expect_parts(result, {{"energy.buffers", 10 * (8 + 20)},
                        {"energy.link_classes.dim_0", 10},
                        {"energy.link_classes.dim_1", 50},
                        {"area.link_classes.dim_0", 4 * 32},
                        {"area.link_classes.dim_1", 4 * 8}});
}

TEST(Energy, AWrapAroundLinkIsAsLongAsItsRow) {
  expect_parts(run(R"(
topology: {type: torus, dims: [5, 5]}
traffic: {type: messages, list: [{src: 0, dst: 4, size: 1}]}
energy: {link_traversal: length}
)"),
               {{"energy.links", 4}, {"energy.link_length", 8 / 5.0}});
}

TEST(Energy, TheUnitOfAGraphFilesCoordinatesDoesNotMatter) {
  const auto mean_length = [](double unit) {
    const Sandbox box;
    box.write("g.dot", fmt::format("graph {{ a [x=0, y=0]; b [x={0}, y=0]; c [x={0}, y={0}]; "
                                   "d [x={1}, y={0}]; a -- b -- c -- d }}",
                                   unit, 5 * unit));
    return box
        .json("run", R"(
topology: {type: graph, file: g.dot}
traffic: {type: uniform, count: 1}
energy: {link_traversal: length}
)")["energy.link_length"]
        .number();
  };
  for (const double unit : {1.0, 72.0, 0.01})
    EXPECT_NEAR(mean_length(unit), (1 + 1 + 4) / 3.0, 1e-5);
  EXPECT_NEAR(mean_length(0), 1, 1e-5);
}

TEST(Energy, ANodeOnASwitchHasNoRouterAndABusHasOneWire) {
  const auto area = [](const std::string& config) {
    return Sandbox().json("area", config)["area.total"].number();
  };
  EXPECT_EQ(area("topology: {type: crossbar, nodes: 6}\nenergy: {crossbar_area: ports}"), 6);
  EXPECT_EQ(area("topology: {type: bus, nodes: 6}\nenergy: {link_area: 1}"), 1);
}

TEST(Energy, CountsOnlyTheWindowAndAgreesWithTheReferenceEngine) {
  const std::string config = R"(
topology: {type: torus, dims: [3, 3]}
traffic: {type: uniform, load: 0.4, size: {min: 1, max: 9}}
run: {warmup: 101, measure: 300}
energy: {buffer_write: 2, buffer_read: 3, crossbar_traversal: 5, allocation: 7, link_traversal: 11}
)";
  const Scenario scenario({parse_yaml(config, "config")}, test_registry());
  const auto before = [&](std::int64_t time) {
    const Window window;
    Sources sources(scenario, window, 0);
    Recorder deliveries;
    return run_reference(scenario.network(), sources, deliveries, Tick{time}).activity;
  };
  const RouterActivity start = before(101);
  const RouterActivity end = before(401);
  const auto count = [&](std::int64_t RouterActivity::* of) {
    return static_cast<double>(end.*of - start.*of);
  };
  const double writes = count(&RouterActivity::buffer_writes);
  const double reads = count(&RouterActivity::buffer_reads);
  ASSERT_NE(writes, reads);
  expect_parts(run(config)["energy"],
               {{"activity.buffer_writes", writes},
                {"activity.buffer_reads", reads},
                {"buffers", 2 * writes + 3 * reads},
                {"crossbars", 5 * count(&RouterActivity::crossbar_traversals)},
                {"allocators", 7 * count(&RouterActivity::allocations)},
                {"links", 11 * count(&RouterActivity::link_traversals)},
                {"nanoseconds", 300}});
}

/// One flit crosses one link of 1 mm, between routers of 5 ports and 64 bits with 1 VC of 4 flits.
Field one_hop(const std::string& table) {
  return run(R"(
topology: {type: torus, dims: [3, 3]}
routing: {type: dimension_order, dateline: false}
framing: {word: 8B}
router: {vcs: 1, buffer: 4}
traffic: {type: messages, list: [{src: 0, dst: 1, size: 1}]}
energy: )" + table);
}

TEST(Energy, TheShippedTablesGiveTheirSourcesFigures) {
  expect_parts(one_hop("noxim")["energy"],
               {{"buffers", 1.50 + 1.03}, {"crossbars", 2 * 0.400}, {"links", 64 * 0.0488}});
  EXPECT_TRUE(one_hop("noxim")["area"].is_null());
  // As DSENT prints them for this router and link.
  const Field dsent = one_hop("dsent_45nm");
  for (const auto& [name, value] : {std::pair{"energy.buffers", 1.241 + 0.859},
                                    {"energy.crossbars", 2 * 1.074},
                                    {"energy.links", 2.583},
                                    {"area.buffers", 9 * 0.013596 * 4 / 5},
                                    {"area.crossbars", 9 * 0.006651}}) {
    EXPECT_NEAR(dsent[name].number(), value, 0.06 * value) << name;
  }
}

TEST(Energy, AreaNeedsNoRunAndTheUsedConfigRepeatsIt) {
  const std::string config = kCostedLine + "energy: dsent_22nm";
  const Field result = run(config);
  EXPECT_EQ(Sandbox().json("area", config)["area"], result["area"]);
  EXPECT_EQ(run(to_json(result["config"]))["energy"], result["energy"]);
  EXPECT_THAT(Sandbox().command("run", config).out, HasSubstr("pJ per bit"));
  EXPECT_TRUE(run(kCostedLine)["energy"].is_null());
  EXPECT_THAT(Sandbox().command("area", kCostedLine).err, HasSubstr("energy: dsent_45nm"));
}

TEST(Energy, BadTablesAreRefusedWithThePlace) {
  for (const auto& [table, message] :
       {std::pair{"dsent_54nm", "did you mean 'dsent_45nm'"},
        {"{buffer_write: 2mW}",
         "energy.buffer_write: expected a formula, or a number in one of fJ"},
        {"{buffer_write: ports}", "unknown name 'ports'"},
        {"{buffer_write: 4 - depth}", "cannot be below 0"},
        {"{buffer_write: -1pJ}", "cannot be below 0"},
        {"{buffer_write: [1]}", "a number or a formula"},
        {"{frequency: 0}", "a frequency above 0"},
        {"{links: {global: {link_length: 2}}}", "unknown key 'global'"},
        {"{links: {dim_0: {length: 2}}}", "link_length"}}) {
    const Outcome outcome =
        Sandbox().command("run", fmt::format("{}energy: {}", kCostedLine, table));
    EXPECT_EQ(outcome.exit_code, 2) << table;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace flitsim
