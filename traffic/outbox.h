#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// A message that its node has yet to hand to the network.
struct Outgoing {
  Tick ready;
  std::uint64_t number = 0;
  Words size = {};
  Node destination = {};
  std::uint64_t tag = 0;
};

/// One node's waiting messages, by time and then by number. Most are added in that order, and
/// then take constant time.
class Outbox {
 public:
  Tick next_ready() const { return first_.ready; }

  /// Whether this makes `next_ready` earlier.
  bool add(const Outgoing& message) {
    if (first_.ready != kNever) return add_another(message);
    first_ = message;
    return true;
  }

  Outgoing take() {
    const Outgoing message = first_;
    first_.ready = kNever;
    if (!in_order_.empty()) advance();
    return message;
  }

 private:
  struct Later {
    bool operator()(const Outgoing& a, const Outgoing& b) const {
      return std::tie(a.ready, a.number) > std::tie(b.ready, b.number);
    }
  };

  bool add_another(Outgoing message) {
    const bool is_earlier = message.ready < first_.ready;
    if (Later{}(first_, message)) std::swap(first_, message);
    if (in_order_.empty() || Later{}(message, in_order_.back())) {
      in_order_.push_back(message);
    } else {
      heap_.push_back(message);
      std::push_heap(heap_.begin(), heap_.end(), Later{});
    }
    return is_earlier;
  }

  /// The queue's last message is later than all in the heap, so the queue is the last to empty.
  void advance() {
    first_ = in_order_[taken_];
    if (heap_.empty() || Later{}(heap_.front(), first_)) {
      if (2 * ++taken_ >= in_order_.size()) {
        in_order_.erase(in_order_.begin(),
                        in_order_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
      }
    } else {
      std::pop_heap(heap_.begin(), heap_.end(), Later{});
      first_ = heap_.back();
      heap_.pop_back();
    }
  }

  /// Apart from the rest, as most nodes have one at a time.
  Outgoing first_{.ready = kNever};
  /// A queue, whose first `taken_` messages are gone.
  std::vector<Outgoing> in_order_;
  std::size_t taken_ = 0;
  std::vector<Outgoing> heap_;
};

}  // namespace flitsim
