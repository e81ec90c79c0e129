#include "core/control_group.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace flitsim {
namespace {

namespace fs = std::filesystem;

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// The first number in the file. Where there is no limit it has "max" or -1, or is absent.
double read_limit(const fs::path& file) {
  double limit = 0;
  return std::ifstream(file) >> limit && limit >= 0 ? limit : kNoLimit;
}

/// The least of `limit_in(folder)` over the controller's groups from the top down to the process's.
double least_limit(const fs::path& root, const std::string& controller,
                   double (*limit_in)(const fs::path&)) {
  double least = kNoLimit;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH, with commas between controllers. Version 2 names none.
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    const bool named = (',' + controllers + ',').find(',' + controller + ',') != std::string::npos;
    if (!controllers.empty() && !named) continue;
    // A folder of several controllers also goes by the name of each.
    fs::path folder = root / "sys/fs/cgroup" / (named ? controller : "");
    for (const fs::path& step : fs::path(group)) {
      folder /= step.relative_path();
      least = std::min(least, limit_in(folder));
    }
  }
  return least;
}

}  // namespace

double control_group_memory(const fs::path& root) {
  return least_limit(root, "memory", [](const fs::path& folder) {
    return std::min(read_limit(folder / "memory.max"),
                    read_limit(folder / "memory.limit_in_bytes"));
  });
}

double control_group_cores(const fs::path& root) {
  return least_limit(root, "cpu", [](const fs::path& folder) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(folder / "cpu.max") >> quota >> period) return quota / period;
    if (!(std::ifstream(folder / "cpu.cfs_period_us") >> period)) return kNoLimit;
    return read_limit(folder / "cpu.cfs_quota_us") / period;
  });
}

}  // namespace flitsim
