#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "traffic/schedule/schedule.h"

namespace flitsim {

/// A short schedule's steps, stored when the first is asked for. However deeply the schedule is
/// composed, a step is then one look-up. It serves only callers that are not `tracking`. A schedule
/// that has dependencies or multicasts, or outgrows its room, is produced as usual.
class Recording final : public Schedule {
 public:
  /// How many steps and operations may be stored for so many ranks. It comes to a few megabytes,
  /// beyond which reading them would be no quicker than producing them.
  static std::size_t room_for(Rank count) {
    constexpr Rank kPerRank = 1024;
    constexpr Rank kMost = 1 << 18;
    return static_cast<std::size_t>(std::min(kPerRank * count, kMost));
  }

  /// The original outlives it.
  Recording(const Schedule& original, std::size_t room)
      : Schedule(original.ranks(), original.steps()), original_(original), room_(room) {}

  void produce(Rank rank, std::int64_t step, Step& out) const override {
    original_.produce(rank, step, out);
  }
  std::int64_t produce_next(Rank rank, std::int64_t step, Step& out) const override {
    if (!tried_.load(std::memory_order_acquire)) try_once();
    if (next_.empty() || step >= steps()) return original_.produce_next(rank, step, out);
    const Stored& next = next_[static_cast<std::size_t>((step * ranks()) + rank)];
    out.clear();
    out.phase = next.phase;
    for (std::uint32_t at = next.first; at < next.end; ++at) {
      out.operations.push_back(operations_[at]);
    }
    return next.step;
  }

 private:
  struct Stored {
    std::uint32_t step = 0;
    /// Positions in `operations_`.
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::uint8_t phase = 0;
  };

  [[gnu::noinline]] void try_once() const {
    const std::scoped_lock lock(recording_);
    if (!tried_ && !record()) {
      next_ = std::vector<Stored>();
      operations_ = std::vector<Operation>();
    }
    tried_ = true;
  }

  bool record() const {
    if (steps() > static_cast<Rank>(room_) / ranks()) return false;
    next_.reserve(static_cast<std::size_t>(ranks() * steps()));
    Step out;
    for (std::int64_t step = 0; step < steps(); ++step) {
      for (Rank rank = 0; rank < ranks(); ++rank) {
        if (step > 0 && next_.end()[-ranks()].step >= step) {
          next_.push_back(next_.end()[-ranks()]);
          continue;
        }
        const std::int64_t found = original_.produce_next(rank, step, out);
        const std::size_t end = operations_.size() + out.operations.size();
        if (!out.dependencies.empty() || !out.group.empty() || end > room_) return false;
        next_.push_back({static_cast<std::uint32_t>(found),
                         static_cast<std::uint32_t>(operations_.size()),
                         static_cast<std::uint32_t>(end), out.phase});
        operations_.insert(operations_.end(), out.operations.begin(), out.operations.end());
      }
    }
    return true;
  }

  const Schedule& original_;
  std::size_t room_;
  /// By step and then by rank, which is the order of use: what `produce_next` gives.
  mutable std::vector<Stored> next_;
  mutable std::vector<Operation> operations_;
  mutable std::atomic<bool> tried_ = false;
  mutable std::mutex recording_;
};

}  // namespace flitsim
