#include "core/memory.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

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

std::size_t require_memory_for_lines(const std::filesystem::path& file, double bytes_each,
                                     std::string_view what) {
  std::size_t feeds = 0;
  std::size_t returns = 0;
  std::ifstream stream(file, std::ios::binary);
  for (std::string block(std::size_t{1} << 16U, '\0'); stream;) {
    stream.read(block.data(), std::ssize(block));
    const std::string_view text(block.data(), static_cast<std::size_t>(stream.gcount()));
    feeds += std::ranges::count(text, '\n');
    returns += std::ranges::count(text, '\r');
  }
  const std::size_t lines = std::max(feeds, returns);
  require_memory(bytes_each * static_cast<double>(lines),
                 fmt::format("the {} lines of {}", lines, what),
                 {std::make_shared<const std::string>(file.string())});
  return lines;
}

}  // namespace flitsim
