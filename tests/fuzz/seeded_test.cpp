#include <gtest/gtest.h>

#include "tests/fuzz/mutate.h"

namespace flitsim {
namespace {

constexpr int kInputsPerTarget = 150;

TEST(Fuzz, ChangedInputsRunOrAreClearlyRefused) {
  for (const FuzzTarget& target : fuzz_targets()) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same inputs every time
    int accepted = 0;
    for (int i = 0; i < kInputsPerTarget; ++i) {
      std::string input = target.seeds.at(i % target.seeds.size());
      for (int changes = 0; changes <= i % 2; ++changes) input = mutate(target, input, random);
      EXPECT_NO_THROW(accepted += target.accepts(input) ? 1 : 0) << target.name << ":\n" << input;
    }
    // Otherwise the seeds have gone stale, or the changes are too mild to test anything.
    EXPECT_GT(accepted, 0) << target.name;
    EXPECT_LT(accepted, kInputsPerTarget) << target.name;
  }
}

}  // namespace
}  // namespace flitsim
