#include <gmock/gmock.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

/// Far past saturation.
double accepted(const std::string& network, const std::string& traffic) {
  return Sandbox()
      .json("run", network + "\nrun: {warmup: 300, measure: 1500}\ntraffic: {load: 1, " + traffic +
                       "}")["load.accepted"]
      .number();
}

TEST(LatticeRouting, UgalOnAHyperXGoesRoundTheOneMinimalLink) {
  const std::string network =
      "topology: {type: hyperx, dims: [8], concentration: 4}\nrouter: {vcs: 4}\nrouting: ";
  const std::string next_router = "type: permutation, function: {type: shift, by: 4}";
  EXPECT_NEAR(accepted(network + "dimension_order", next_router), 0.25, 0.01);
  EXPECT_GT(accepted(network + "ugal", next_router), 0.5);
}

TEST(LatticeRouting, RommTakesShortestPathsAndSpreadsATranspose) {
  const auto check = [](const std::string& routing) {
    return Sandbox().json("run",
                          "topology: {type: mesh, dims: [6, 6]}\nrun: {warmup: 100, measure: 500}\n"
                          "traffic: {type: permutation, function: transpose, load: 0.05}\n"
                          "routing: " +
                              routing);
  };
  const Field romm = check("romm");
  const Field xy = check("xy");
  EXPECT_EQ(romm["hops.mean"], xy["hops.mean"]);
  EXPECT_GT(romm["load.bound"].number(), 1.3 * xy["load.bound"].number());
}

TEST(Planes, EachAddsItsCapacity) {
  const auto with_planes = [](const std::string& count) {
    return accepted(
        "topology: {type: planes, base: {type: line, nodes: 2, concentration: 8}, count: " + count +
            "}",
        "type: permutation, function: {type: shift, by: 8}");
  };
  EXPECT_NEAR(with_planes("1"), 1.0 / 8, 0.01);
  EXPECT_NEAR(with_planes("3"), 3.0 / 8, 0.04);
}

TEST(Planes, NeedNodesThatHangOffSwitches) {
  EXPECT_THAT(
      Sandbox()
          .command("topology", "topology: {type: planes, count: 2, base: {type: line, nodes: 3}}")
          .err,
      testing::HasSubstr("terminals: true"));
}

}  // namespace
}  // namespace flitsim
