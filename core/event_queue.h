#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/event_heap.h"
#include "core/event_lane.h"
#include "core/units.h"

namespace flitsim {

/// A moment of the simulation. An event with no delay lands in the next round of the same tick.
struct Instant {
  Tick tick;
  std::int64_t round = 0;

  friend constexpr bool operator==(Instant, Instant) = default;
  friend constexpr auto operator<=>(Instant, Instant) = default;

  /// When an event made now lands.
  constexpr Instant after(Tick delay) const {
    return delay == Tick{0} ? Instant{tick, round + 1} : Instant{tick + delay, 0};
  }
};

/// Pending events of one type. Nearly all delays in a network are one of a few constants; each of
/// those gets a lane, which costs the same at any size of tick. The rest go to a heap.
///
/// An instant is `drain`, then any number of pushes, then `seal`.
template <class Event>
class EventQueue {
 public:
  /// Returns the delay's lane, which it may have had before. Null if all lanes are taken.
  EventLane<Event>* add_lane(Tick delay) {
    EventLane<Event>* lane = find_lane(delay);
    if (lane == nullptr && lane_count_ < kMostLanes) {
      lane = &lanes_[lane_count_++];
      lane->set_delay(delay);
    }
    return lane;
  }
  /// The lane that was added first, for a caller that knows its delay.
  EventLane<Event>& first_lane() { return lanes_[0]; }

  void push(Tick now, Tick delay, const Event& event) {
    if (delay == lanes_[0].delay()) [[likely]] {
      lanes_[0].push(event);
    } else {
      push_elsewhere(now, delay, event);
    }
  }
  [[gnu::always_inline]] void push_if(bool wanted, Tick now, Tick delay, const Event& event) {
    lanes_[0].reserve(1);
    put_if(wanted, now, delay, event);
  }
  /// Has no branch on `wanted` if the delay is that of the first lane, in which the caller has
  /// reserved room.
  [[gnu::always_inline]] void put_if(bool wanted, Tick now, Tick delay, const Event& event) {
    if (delay == lanes_[0].delay()) [[likely]] {
      lanes_[0].put_if(wanted, event);
    } else if (wanted) {
      push_elsewhere(now, delay, event);
    }
  }
  /// Events pushed this way that are due together keep their order. It needs no `seal`.
  [[gnu::noinline]] void push_at(Tick due, const Event& event) {
    heap_.push_at(due, event);
    next_ = std::min(next_, due);
  }

  /// Ends the instant at `now`, and returns `next()`.
  Tick seal(Tick now) {
    next_ = heap_.next();
    for (std::size_t i = 0; i < lane_count_; ++i) {
      lanes_[i].seal(now);
      next_ = std::min(next_, lanes_[i].next());
    }
    return next_;
  }
  Tick next() const { return next_; }

  /// Hands the events due at `now` to `handle` as spans. It must not push to this queue.
  template <class Handler>
  void drain(Tick now, Handler&& handle) {
    if (next_ != now) return;
    for (std::size_t i = 0; i <= lane_count_; ++i) {
      const bool in_lane = i < lane_count_;
      if ((in_lane ? lanes_[i].next() : heap_.next()) != now) continue;
      handle(in_lane ? lanes_[i].pop() : heap_.pop());
    }
  }

  /// Between instants: calls `visit(due, event)` for every event, in no order.
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (const EventLane<Event>& lane : lanes_) lane.for_each(visit);
    heap_.for_each(visit);
  }

 private:
  static constexpr std::size_t kMostLanes = 16;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): most events then stay in registers.
  [[gnu::noinline]] void push_elsewhere(Tick now, Tick delay, Event event) {
    if (EventLane<Event>* lane = find_lane(delay)) {
      lane->push(event);
    } else {
      push_at(now + delay, event);
    }
  }

  EventLane<Event>* find_lane(Tick delay) {
    for (std::size_t i = 0; i < lane_count_; ++i) {
      if (lanes_[i].delay() == delay) return &lanes_[i];
    }
    return nullptr;
  }

  Tick next_ = kNever;
  std::size_t lane_count_ = 0;
  std::array<EventLane<Event>, kMostLanes> lanes_;
  EventHeap<Event> heap_;
};

}  // namespace flitsim
