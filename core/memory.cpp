#include "core/memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/control_group.h"

namespace flitsim {

double usable_memory() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return std::min(bytes, control_group_memory());
}

void require_memory(double bytes, std::string_view what, const Place& place) {
  constexpr double kGibibyte = 1U << 30U;
  const double usable = usable_memory();
  if (bytes <= usable) return;
  throw InputError(place, fmt::format("{} would need about {:.2f} GiB of memory, but the limit for "
                                      "this process is {:.2f} GiB",
                                      what, bytes / kGibibyte, usable / kGibibyte));
}

}  // namespace flitsim
