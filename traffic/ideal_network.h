#pragma once

#include <cstdint>

#include "core/units.h"
#include "core/workload.h"

namespace flitsim {

/// A network in which no message delays another's journey. A schedule's time on it is its
/// contention-free critical path.
class IdealNetwork {
 public:
  /// Both are spans from the moment that the message starts to leave.
  struct Transit {
    /// Until its last word has left the source.
    Tick sent;
    Tick delivered;
  };

  virtual ~IdealNetwork() = default;

  /// Runs the workload until nothing is left to happen before `limit`. With `one_port` a node
  /// sends one message at a time.
  void run(Workload& workload, std::uint32_t nodes, bool one_port, Tick limit = kNever);

 protected:
  /// Called for each message, and for each copy of a multicast, in order of `start`.
  virtual Transit carry(const Message& message, Tick start) = 0;

 private:
  class Run;
};

}  // namespace flitsim
