#pragma once

#include <cstddef>

namespace flitsim::engine {

/// Asks for a line to write to. One that another core has written then moves once and not twice.
inline void fetch_line(const char* line) {
#ifdef __x86_64__
  // Compilers emit it only if told to. An Intel Core that lacks it does nothing.
  asm volatile("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
  // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("");
#endif
}

template <class Item>
inline void fetch_early(const Item& item) {
  constexpr std::size_t kLine = 64;
  for (std::size_t at = 0; at < sizeof(Item); at += kLine) {
    fetch_line(reinterpret_cast<const char*>(&item) + at);
  }
}

}  // namespace flitsim::engine
