#include "switching/kernel/wait_graph.h"

#include <algorithm>

namespace flitsim::engine {

void WaitGraph::add(VcId waiter, std::span<const VcId> blockers) {
  for (const VcId blocker : blockers) waits_.emplace_back(waiters_.size(), blocker);
  waiters_.push_back(waiter);
}

void WaitGraph::append(const WaitGraph& other) {
  const auto before = static_cast<std::uint32_t>(waiters_.size());
  waiters_.insert(waiters_.end(), other.waiters_.begin(), other.waiters_.end());
  for (const auto& [waiter, blocker] : other.waits_) waits_.emplace_back(before + waiter, blocker);
}

std::vector<VcId> WaitGraph::deadlocked_cycle() const {
  std::vector<bool> moves(waiters_.size());
  std::vector<std::uint32_t> freed;
  const auto release = [&](std::uint32_t waiter) {
    if (!moves[waiter]) freed.push_back(waiter);
    moves[waiter] = true;
  };

  std::vector<std::uint32_t> some_blocker(waiters_.size());
  std::vector<std::pair<std::uint32_t, std::uint32_t>> blocker_and_waiter;
  for (const auto& [waiter, blocker] : waits_) {
    const auto found = std::ranges::lower_bound(waiters_, blocker);
    if (found == waiters_.end() || *found != blocker) {
      release(waiter);
      continue;
    }
    some_blocker[waiter] = static_cast<std::uint32_t>(found - waiters_.begin());
    blocker_and_waiter.emplace_back(some_blocker[waiter], waiter);
  }
  std::ranges::sort(blocker_and_waiter);
  while (!freed.empty()) {
    const std::uint32_t blocker = freed.back();
    freed.pop_back();
    for (const auto& wait : std::ranges::equal_range(blocker_and_waiter, blocker, {},
                                                     [](const auto& pair) { return pair.first; })) {
      release(wait.second);
    }
  }

  const auto stuck = std::find(moves.begin(), moves.end(), false);
  if (stuck == moves.end()) return {};
  // Every blocker of a stuck VC is stuck, so a walk as long as the graph ends inside a cycle.
  auto at = static_cast<std::uint32_t>(stuck - moves.begin());
  for (std::size_t step = 0; step < waiters_.size(); ++step) at = some_blocker[at];
  std::vector<VcId> cycle{waiters_[at]};
  for (std::uint32_t next = some_blocker[at]; next != at; next = some_blocker[next]) {
    cycle.push_back(waiters_[next]);
  }
  std::ranges::rotate(cycle, std::ranges::min_element(cycle));
  return cycle;
}

}  // namespace flitsim::engine
