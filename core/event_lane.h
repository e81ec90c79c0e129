#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/fifo.h"
#include "core/units.h"

namespace flitsim {

/// Events that all have the same delay, and so fall due in the order in which they were made. The
/// events of one instant form a batch with one time stamp.
template <class Event>
class EventLane {
 public:
  Tick delay() const { return delay_; }
  void set_delay(Tick delay) { delay_ = delay; }

  void push(const Event& event) { events_.push(event); }
  void reserve(std::size_t more) { events_.reserve(more); }
  void put_if(bool wanted, const Event& event) { events_.put_if(wanted, event); }
  /// Only to be appended to.
  Fifo<Event>& events() { return events_; }

  /// Stamps the events pushed since the last call, which were made at `now`.
  void seal(Tick now) {
    const std::size_t fresh = events_.size() - sealed_;
    if (fresh == 0) return;
    batches_.push({now + delay_, fresh});
    sealed_ += fresh;
    next_ = std::min(next_, now + delay_);
  }
  Tick next() const { return next_; }

  /// Removes every sealed event that is due at `next()`. The span is valid until the next push.
  std::span<const Event> pop() {
    std::size_t count = 0;
    do {
      count += batches_.pop(1).front().count;
    } while (!batches_.empty() && batches_.front().due == next_);
    next_ = batches_.empty() ? kNever : batches_.front().due;
    sealed_ -= count;
    return events_.pop(count);
  }

  /// Calls `visit(due, event)` for every sealed event.
  template <class Visitor>
  void for_each(Visitor& visit) const {
    std::span<const Event> rest = events_.items();
    for (const Batch& batch : batches_.items()) {
      for (const Event& event : rest.first(batch.count)) visit(batch.due, event);
      rest = rest.subspan(batch.count);
    }
  }

 private:
  struct Batch {
    Tick due;
    std::size_t count = 0;
  };

  Fifo<Event> events_;
  std::size_t sealed_ = 0;
  Tick next_ = kNever;
  /// No delay equals this until one is set.
  Tick delay_{-1};
  Fifo<Batch> batches_;
};

}  // namespace flitsim
