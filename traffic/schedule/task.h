#pragma once

#include <cstdint>
#include <limits>

#include "traffic/schedule/step.h"

namespace flitsim {

/// An operation of a rank's current step, with all that is kept about it while the step runs. A
/// step may have thousands, so each event should find what it needs in one place.
struct Task : Operation {
  /// Ends a list.
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  explicit Task(const Operation& operation) : Operation(operation) {}

  /// Its dependencies that are not yet met.
  std::uint32_t awaited = 0;
  /// Where the list of those that depend on it begins, in `Process::followers`.
  std::uint32_t first_follower = kNone;
  /// The mailbox's, for a receive that waits: the next task in its chain, and how many receives of
  /// the step had to wait before it.
  std::uint32_t next_posted = kNone;
  std::uint32_t posted = 0;
};

}  // namespace flitsim
