#include "switching/engine/crew.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <stdexcept>

namespace flitsim::engine {
namespace {

constexpr std::uint32_t kSize = 3;

TEST(Crew, KeepsItsThreadsFromJobToJobAndInStep) {
  Crew crew(kSize);
  std::array<int, kSize> jobs_seen{};
  for (int job = 1; job <= 20; ++job) {
    crew.run([&](std::uint32_t member) {
      thread_local int jobs = 0;
      jobs_seen[member] = member == 0 ? job : ++jobs;
      EXPECT_TRUE(crew.meet());
      EXPECT_EQ(std::reduce(jobs_seen.begin(), jobs_seen.end()), job * kSize);
    });
  }
}

TEST(Crew, AMemberThatThrowsStopsTheOthers) {
  for (std::uint32_t failing = 0; failing < kSize; ++failing) {
    Crew crew(kSize);
    const auto job = [&](std::uint32_t member) {
      for (int meetings = 0; crew.meet(); ++meetings) {
        if (member == failing && meetings == 5) throw std::range_error("failed");
      }
    };
    EXPECT_THROW(crew.run(job), std::range_error);
  }
}

}  // namespace
}  // namespace flitsim::engine
