#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "traffic/schedule/envelope_table.h"

namespace flitsim {

/// The messages on their way to one group of ranks, in the order in which each source launched
/// them. A job that `matches_in_order` learns from it which of them an arrival has overtaken.
class SendOrder {
 public:
  struct Launched {
    /// The position of its send among all the operations of the source.
    std::uint64_t send = 0;
    Envelope envelope;
  };

  /// Any group's thread may call it.
  void add(Rank receiver, const Launched& message) {
    const std::scoped_lock lock(mutex_);
    launched_.add({receiver, message.envelope.source}, message);
  }
  /// Removes a message, and the earlier ones from its source to its receiver. Returns those, which
  /// are valid until the next call.
  std::span<const Launched> take_until(Rank receiver, Rank source, std::uint64_t send) {
    const std::scoped_lock lock(mutex_);
    const Envelope pair{receiver, source};
    earlier_.clear();
    for (const Launched* next = launched_.take(pair); next->send != send;
         next = launched_.take(pair)) {
      earlier_.push_back(*next);
    }
    return earlier_;
  }

 private:
  /// With the receiver in place of the step.
  EnvelopeTable<Launched> launched_;
  std::vector<Launched> earlier_;
  std::mutex mutex_;
};

}  // namespace flitsim
