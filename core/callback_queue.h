#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "core/event_heap.h"
#include "core/workload.h"

namespace flitsim {

/// A call that a network owes its workload.
struct Callback {
  enum class Kind : std::uint8_t { sent, delivered, alarm };

  Kind kind = Kind::alarm;
  Tick time;
  /// An alarm has none.
  Message message = {};
};

/// Makes the calls for one group of nodes, in the order that `Workload` promises.
class CallbackQueue {
 public:
  /// If `postponed` is given, calls are not made but appended to it, for another queue to make.
  CallbackQueue(Workload& workload, std::uint32_t group, std::vector<Callback>* postponed = nullptr)
      : workload_(workload), group_(group), postponed_(postponed) {}

  /// `time` is not before that of any call made. A workload's callback may add only alarms.
  void add(Callback::Kind kind, Tick time, const Message& message = {});
  /// Adds them all, and leaves the list empty.
  void take_over(std::vector<Callback>& calls);

  Tick next() const { return next_; }
  /// Makes every call that is due at `next()`.
  void call_next();

 private:
  struct Entry {
    std::uint64_t id = 0;
    /// The source for `sent`, and the destination for `delivered`.
    std::uint32_t node = 0;
    /// A position in `messages_`.
    std::uint32_t slot = 0;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  void report(EventHeap<Entry>& events, void (Workload::*call)(const Message&, Tick), Tick now);

  Tick next_ = kNever;
  Workload& workload_;
  std::uint32_t group_;
  std::vector<Callback>* postponed_;
  std::vector<Message> messages_;
  std::vector<std::uint32_t> free_slots_;
  std::vector<Entry> due_;
  EventHeap<Entry> sent_;
  EventHeap<Entry> delivered_;
  EventHeap<Tick> alarms_;
};

}  // namespace flitsim
