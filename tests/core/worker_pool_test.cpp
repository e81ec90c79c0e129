#include "core/worker_pool.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <stdexcept>

namespace flitsim {
namespace {

constexpr std::uint32_t kWorkers = 3;

TEST(WorkerPool, KeepsItsThreadsFromJobToJobAndInStep) {
  WorkerPool workers(kWorkers);
  std::array<int, kWorkers> jobs_seen{};
  for (int job = 1; job <= 20; ++job) {
    workers.run([&](WorkerPool::Workers own) {
      const std::uint32_t member = own.first;
      thread_local int jobs = 0;
      jobs_seen[member] = member == 0 ? job : ++jobs;
      EXPECT_TRUE(workers.barrier(own));
      EXPECT_EQ(std::reduce(jobs_seen.begin(), jobs_seen.end()), job * kWorkers);
    });
  }
}

TEST(WorkerPool, AMemberThatThrowsStopsTheOthers) {
  for (std::uint32_t failing = 0; failing < kWorkers; ++failing) {
    WorkerPool workers(kWorkers);
    const auto job = [&](WorkerPool::Workers own) {
      for (int meetings = 0; workers.barrier(own); ++meetings) {
        if (own.first == failing && meetings == 5) throw std::range_error("failed");
      }
    };
    EXPECT_THROW(workers.run(job), std::range_error);
  }
}

}  // namespace
}  // namespace flitsim
