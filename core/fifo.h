#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <span>
#include <vector>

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
    assert(back_ != end_);
    Item* const slot = back_;
    *slot = item;
    back_ = slot + wanted;
  }
  std::span<const Item> pop_all() { return pop(size()); }
  /// The span is valid until something is next reserved or added.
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
    assert(back_ != fifo_.end_);
    *back_ = item;
    back_ += wanted;
  }
  /// Adds an item for the caller to fill in. A large one that was put together elsewhere would be
  /// read back whole, which stalls the processor.
  Item& add() {
    assert(back_ != fifo_.end_);
    return *back_++;
  }

 private:
  Fifo<Item>& fifo_;
  Item* back_;
};

}  // namespace flitsim
