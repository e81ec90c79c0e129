#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "core/units.h"

namespace flitsim {

template <class Item>
class Appender;

/// A first-in first-out queue that stays contiguous, so that a batch can be read as a span. All
/// operations take amortised constant time, and memory follows the most items ever held.
template <class Item>
class Fifo {
 public:
  Fifo() = default;
  Fifo(const Fifo&) = delete;
  Fifo& operator=(const Fifo&) = delete;
  ~Fifo() = default;

  bool empty() const { return front_ == back_; }
  std::size_t size() const { return static_cast<std::size_t>(back_ - front_); }
  const Item& front() const { return *front_; }
  std::span<const Item> items() const { return {front_, back_}; }
  Item& operator[](std::size_t position) { return front_[position]; }
  /// Removes the newest item, and returns it.
  Item drop_back() { return *--back_; }

  void push(const Item& item) {
    reserve(1);
    put_if(true, item);
  }
  void append(std::span<const Item> more) {
    reserve(more.size());
    back_ = std::copy(more.begin(), more.end(), back_);
  }
  /// Makes room for so many calls of `put_if`, which leaves a loop free of checks and calls.
  void reserve(std::size_t more) {
    if (static_cast<std::size_t>(end_ - back_) < more) [[unlikely]] {
      make_room(more);
    }
  }
  /// Does not branch on `wanted`, which a processor could not predict.
  void put_if(bool wanted, const Item& item) {
    Item* const slot = back_;
    *slot = item;
    back_ = slot + wanted;
  }
  std::span<const Item> pop_all() { return pop(size()); }
  /// The span is valid until the next push.
  std::span<const Item> pop(std::size_t count) {
    const std::span<const Item> popped(front_, count);
    front_ += count;
    if (front_ == back_) clear();
    return popped;
  }
  void clear() { front_ = back_ = slots_.data(); }

 private:
  friend class Appender<Item>;

  [[gnu::noinline]] void make_room(std::size_t more) {
    const std::size_t held = size();
    if (front_ != slots_.data()) std::copy(front_, back_, slots_.data());
    if (held + held / 2 + more > slots_.size()) slots_.resize(2 * (held + more));
    front_ = slots_.data();
    back_ = front_ + held;
    end_ = front_ + slots_.size();
  }

  Item* front_ = nullptr;
  Item* back_ = nullptr;
  Item* end_ = nullptr;
  std::vector<Item> slots_;
};

/// Adds up to `most` items to a `Fifo`, which nothing else may use meanwhile. The end of the queue
/// can then stay in a register.
template <class Item>
class Appender {
 public:
  Appender(Fifo<Item>& fifo, std::size_t most) : fifo_(fifo) {
    fifo.reserve(most);
    back_ = fifo.back_;
  }
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  ~Appender() { fifo_.back_ = back_; }

  std::size_t size() const { return static_cast<std::size_t>(back_ - fifo_.front_); }
  void put_if(bool wanted, const Item& item) {
    *back_ = item;
    back_ += wanted;
  }

 private:
  Fifo<Item>& fifo_;
  Item* back_;
};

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
  void clear() {
    while (next_ != kNever) pop();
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
