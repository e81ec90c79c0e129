#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace flitsim::engine {

/// Asks for huge pages behind large arrays. Routers are visited in no order, so with small pages a
/// large network would miss the address cache at nearly every flit.
template <class Item>
struct HugePageAllocator {
  using value_type = Item;

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}
  friend bool operator==(const HugePageAllocator&, const HugePageAllocator&) = default;

  Item* allocate(std::size_t count) {
    const std::size_t unit = alignment(count);
    const std::size_t bytes = (count * sizeof(Item) + unit - 1) / unit * unit;
    void* memory = ::operator new(bytes, std::align_val_t{unit});
#ifdef MADV_HUGEPAGE
    if (unit == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return static_cast<Item*>(memory);
  }
  void deallocate(Item* items, std::size_t count) {
    ::operator delete(items, std::align_val_t{alignment(count)});
  }

 private:
  static constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  static constexpr std::size_t kCacheLine = 64;

  static std::size_t alignment(std::size_t count) {
    return count * sizeof(Item) >= kHugePage / 2 ? kHugePage : kCacheLine;
  }
};

template <class Item>
using LargeArray = std::vector<Item, HugePageAllocator<Item>>;

}  // namespace flitsim::engine
