#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <vector>

namespace flitsim {

/// The rows of a table, each worked out when it is first read. Several threads may read at once.
template <class Row>
class LazyRows {
 public:
  explicit LazyRows(std::size_t count) : slots_(count) {}

  /// `make` returns the row, and depends on nothing that changes.
  template <class Make>
  const Row& get(std::size_t position, Make make) const {
    Slot& slot = slots_[position];
    if (!slot.made.load(std::memory_order_acquire)) [[unlikely]] {
      const std::scoped_lock lock(slot.making);
      if (!slot.made.load(std::memory_order_relaxed)) slot.row = make();
      slot.made.store(true, std::memory_order_release);
    }
    return slot.row;
  }

 private:
  struct Slot {
    std::atomic<bool> made = false;
    Row row;
    std::mutex making;
  };
  mutable std::vector<Slot> slots_;
};

}  // namespace flitsim
