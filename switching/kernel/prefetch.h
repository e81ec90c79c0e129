#pragma once

#include <cstddef>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace flitsim::engine {

#ifdef __x86_64__
/// Compilers emit `prefetchw` only if told to, since the oldest processors lack it.
inline const bool kHasPrefetchw = []() noexcept {
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(0x80000001, &unused, &unused, &features, &unused);
  return (features & bit_PRFCHW) != 0;
}();
#endif

/// Asks for a line to write to. One that another core has written then moves once and not twice.
inline void fetch_line(const char* line) {
#ifdef __x86_64__
  if (kHasPrefetchw) {
    asm volatile("prefetchw (%0)" : : "r"(line));
    return;
  }
#endif
  __builtin_prefetch(line, 1);
  // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("");
}

template <class Item>
inline void fetch_early(const Item& item) {
  constexpr std::size_t kLine = 64;
  for (std::size_t at = 0; at < sizeof(Item); at += kLine) {
    fetch_line(reinterpret_cast<const char*>(&item) + at);
  }
}

}  // namespace flitsim::engine
