#include "core/control_group.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

namespace flitsim {
namespace {

TEST(ControlGroup, TheLimitIsTheLeastOnTheWayToTheProcess) {
  const auto root =
      std::filesystem::temp_directory_path() / ("flitsim-groups-" + std::to_string(getpid()));
  const auto write = [&](const char* file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  EXPECT_TRUE(std::isinf(control_group_memory(root)));

  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/memory.max", "9000\n");
  write("sys/fs/cgroup/other/memory.max", "1\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(control_group_memory(root), 9000);
  write("sys/fs/cgroup/job/memory.max", "4000\n");
  EXPECT_EQ(control_group_memory(root), 4000);

  write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(control_group_memory(root), 5000);

  EXPECT_TRUE(std::isinf(control_group_cores(root)));
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_TRUE(std::isinf(control_group_cores(root)));
  write("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "150000\n");
  write("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(control_group_cores(root), 3);

  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_TRUE(std::isinf(control_group_cores(root)));
  write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  EXPECT_EQ(control_group_cores(root), 4);
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  EXPECT_EQ(control_group_cores(root), 0.5);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace flitsim
