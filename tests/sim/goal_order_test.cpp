#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

/// The short message arrives first, on another VC. Work of 10,000 follows one of the receives.
double goal_completion(const char* match, const char* awaited) {
  const Sandbox sandbox;
  sandbox.write("s.goal", fmt::format(R"(num_ranks 2
    rank 0 {{ big: send 8000b to 1 tag 1  small: send 8b to 1 tag 1  small irequires big }}
    rank 1 {{ r1: recv 8000b from {0}  r2: recv 8b from {0}  r2 irequires r1
              use: calc 10000  use requires {1} }})",
                                      match, awaited));
  return sandbox
      .json("run",
            "topology: {type: ring, nodes: 4}\ntraffic: {type: goal, file: s.goal}\n"
            "router: {ports: all, vcs: 4}")["completion.time"]
      .number();
}

TEST(GoalOrder, AMessageThatOvertakesAnotherLeavesItsReceiveAlone) {
  for (const char* match : {"0 tag 1", "-1 tag -1"}) {
    EXPECT_EQ(goal_completion(match, "r1"), 12'003);
    EXPECT_LT(goal_completion(match, "r2"), 10'010);
  }
}

}  // namespace
}  // namespace flitsim
