#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// One rank's queued sends: see `Operation::queue`. Each queue lets one message out at a time.
class SendQueues {
 public:
  struct Send {
    Tick ready;
    /// Its position in the step.
    std::uint32_t task = 0;
  };

  /// Whether the message may go to the network now. Otherwise it is kept for `next`. It is ready no
  /// earlier than those before it.
  bool admit(std::uint16_t queue, Send send) {
    if (queues_.size() <= queue) queues_.resize(queue + 1U);
    Queue& chosen = queues_[queue];
    if (chosen.busy) {
      chosen.sends.push_back(send);
      return false;
    }
    chosen.busy = true;
    return true;
  }

  /// The queue's message has left. The next is the first in the step of those that are ready, or
  /// else of those that will be first.
  std::optional<Send> next(std::uint16_t queue, Tick now) {
    Queue& chosen = queues_[queue];
    std::vector<Send>& sends = chosen.sends;
    for (; chosen.starting < sends.size(); ++chosen.starting) {
      const Send send = sends[chosen.starting];
      if (chosen.ready == 0) now = std::max(now, send.ready);
      if (send.ready > now) break;
      sends[chosen.ready++] = send;
      std::ranges::push_heap(std::span(sends).first(chosen.ready), kLater, &Send::task);
    }
    chosen.busy = chosen.ready > 0;
    if (!chosen.busy) return std::nullopt;
    std::ranges::pop_heap(std::span(sends).first(chosen.ready), kLater, &Send::task);
    const Send first = sends[--chosen.ready];
    if (chosen.starting == sends.size()) sends.resize(chosen.starting = chosen.ready);
    return first;
  }

 private:
  static constexpr std::ranges::greater kLater{};

  struct Queue {
    /// The first `ready` are a heap. Those from `starting` on are in order of time.
    std::vector<Send> sends;
    std::uint32_t ready = 0;
    std::uint32_t starting = 0;
    bool busy = false;
  };

  std::vector<Queue> queues_;
};

}  // namespace flitsim
