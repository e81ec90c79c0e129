#pragma once

namespace flitsim::engine {

template <class Item>
inline void fetch_early(const Item& item) {
  __builtin_prefetch(&item);
  // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
  asm volatile("");
}

}  // namespace flitsim::engine
