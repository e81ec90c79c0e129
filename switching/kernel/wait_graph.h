#pragma once

#include <span>
#include <utility>
#include <vector>

#include "switching/kernel/features.h"

namespace flitsim::engine {

/// Blocked VCs, each of which moves again as soon as any one of its blockers does.
class WaitGraph {
 public:
  /// In increasing order of `waiter`. A VC that is never added can move.
  void add(VcId waiter, std::span<const VcId> blockers);
  /// All of the other's waiters come after these.
  void append(const WaitGraph& other);
  /// A cycle within the VCs that wait only on each other, or nothing if there are none.
  std::vector<VcId> deadlocked_cycle() const;

 private:
  std::vector<VcId> waiters_;
  /// A position in `waiters_`, and a blocker.
  std::vector<std::pair<std::uint32_t, VcId>> waits_;
};

}  // namespace flitsim::engine
