#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "core/units.h"

namespace flitsim {

template <class Event>
struct Timed {
  Tick due;
  Event event;
};

/// Events at any times, as a radix heap: a push takes constant time, and an event moves at most
/// once for every six bits of its delay. Events due together come out in the order pushed.
template <class Event>
class EventHeap {
 public:
  /// `due` is not before the last time popped.
  void push_at(Tick due, const Event& event) {
    place(due, event);
    next_ = Tick{std::min(next_.count, due.count)};
  }
  Tick next() const { return next_; }

  /// Removes every event that is due at `next()`. The span is valid until the next pop.
  std::span<const Event> pop() {
    const unsigned level = lowest(filled_levels_);
    Bucket& bucket = first_bucket();
    std::uint64_t& filled = levels_[level].filled;
    filled &= filled - 1;
    filled_levels_ ^= std::uint64_t{filled == 0} << level;
    bucket.least = kNever;
    base_ = next_;
    due_.clear();
    // Whatever is not due shares a longer prefix with the new base, so it goes to a lower level.
    for (const Entry& entry : bucket.entries) {
      if (entry.due == base_) {
        due_.push_back(entry.event);
      } else {
        place(entry.due, entry.event);
      }
    }
    bucket.entries.clear();
    if (bucket.entries.capacity() > kMostKept) bucket.entries.shrink_to_fit();
    next_ = filled_levels_ == 0 ? kNever : first_bucket().least;
    return due_;
  }

  /// Calls `visit(due, event)` for every event, in no order.
  template <class Visitor>
  void for_each(Visitor& visit) const {
    for (const Level& level : levels_) {
      for (std::uint64_t left = level.filled; left != 0; left &= left - 1) {
        for (const Entry& entry : level.buckets[lowest(left)].entries)
          visit(entry.due, entry.event);
      }
    }
  }

 private:
  static constexpr unsigned kDigitBits = 6;
  static constexpr unsigned kDigits = 1U << kDigitBits;
  /// A crowd of events may visit every bucket in turn, and must not leave its memory in each.
  static constexpr std::size_t kMostKept = 4096;

  using Entry = Timed<Event>;
  struct Bucket {
    std::vector<Entry> entries;
    Tick least = kNever;
  };
  /// Level i holds the times whose highest digit to differ from `base_` is digit i, by that digit.
  struct Level {
    std::uint64_t filled = 0;
    std::array<Bucket, kDigits> buckets;
  };

  static unsigned lowest(std::uint64_t bits) {
    return static_cast<unsigned>(std::countr_zero(bits));
  }
  Bucket& first_bucket() {
    Level& level = levels_[lowest(filled_levels_)];
    return level.buckets[lowest(level.filled)];
  }
  [[gnu::always_inline]] void place(Tick due, const Event& event) {
    const auto bits = static_cast<std::uint64_t>(due.count);
    const std::uint64_t changed = (bits ^ static_cast<std::uint64_t>(base_.count)) | 1U;
    const unsigned level = static_cast<unsigned>(std::bit_width(changed) - 1) / kDigitBits;
    if (level >= levels_.size()) [[unlikely]] {
      add_levels(level);
    }
    const std::uint64_t digit = (bits >> (level * kDigitBits)) % kDigits;
    Bucket& bucket = levels_[level].buckets[digit];
    // An entry that was put together elsewhere would be read back whole, which stalls the
    // processor.
    Entry& entry = bucket.entries.emplace_back();
    entry.due = due;
    entry.event = event;
    bucket.least = Tick{std::min(bucket.least.count, due.count)};
    levels_[level].filled |= std::uint64_t{1} << digit;
    filled_levels_ |= std::uint64_t{1} << level;
  }
  [[gnu::noinline]] void add_levels(unsigned highest) { levels_.resize(highest + 1); }

  Tick next_ = kNever;
  Tick base_;
  std::uint64_t filled_levels_ = 0;
  std::vector<Event> due_;
  std::vector<Level> levels_;
};

}  // namespace flitsim
