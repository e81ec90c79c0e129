#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "sim/experiment/experiment.h"

namespace flitsim {
namespace {

/// What the instruments and the traffic keep, besides the network.
constexpr std::uint64_t kBytesPerNode = 160;
constexpr std::uint64_t kBytesPerChannel = 8;

std::uint64_t memory_allowed() {
  std::uint64_t bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min<std::uint64_t>(bytes, limit.rlim_cur);
  }
  std::uint64_t container = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> container) bytes = std::min(bytes, container);
  return bytes;
}

void check_memory(const NetworkSetup& network) {
  const std::uint64_t needed = estimate_memory(network) + kBytesPerNode * network.graph->nodes() +
                               kBytesPerChannel * network.graph->channels();
  const std::uint64_t allowed = memory_allowed();
  if (needed <= allowed) return;
  throw InputError(fmt::format(
      "this run needs about {} MiB of memory, past the limit of {} MiB that the process may use. "
      "Use fewer nodes, VCs or ports",
      needed >> 20U, allowed >> 20U));
}

}  // namespace

std::vector<std::string> check_before_run(const Scenario& scenario) {
  check_memory(scenario.network());
  return {};
}

}  // namespace flitsim
