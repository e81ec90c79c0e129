#include "core/callback_queue.h"

#include <algorithm>
#include <bitset>
#include <span>

namespace flitsim {

void CallbackQueue::add(Callback::Kind kind, Tick time, const Message& message) {
  if (postponed_ != nullptr) {
    postponed_->push_back({kind, time, message});
    return;
  }
  next_ = std::min(next_, time);
  if (kind == Callback::Kind::alarm) {
    alarms_.push_at(time, time);
    return;
  }
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(messages_.size()));
    messages_.emplace_back();
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  messages_[slot] = message;
  if (kind == Callback::Kind::sent) {
    sent_.push_at(time, {message.id, message.source.index, slot});
  } else {
    delivered_.push_at(time, {message.id, message.destination.index, slot});
  }
}

void CallbackQueue::take_over(std::vector<Callback>& calls) {
  for (const Callback& call : calls) add(call.kind, call.time, call.message);
  calls.clear();
}

void CallbackQueue::call_next() {
  const Tick now = next_;
  if (sent_.next() == now) report(sent_, &Workload::sent, now);
  if (delivered_.next() == now) report(delivered_, &Workload::delivered, now);
  while (alarms_.next() == now) {
    alarms_.pop();
    workload_.alarm_in(group_, now);
  }
  next_ = std::min({sent_.next(), delivered_.next(), alarms_.next()});
}

/// A local workload needs only the calls for each node in order. Most calls are their node's only
/// one in the tick, and are then not sorted at all.
void CallbackQueue::report(EventHeap<Entry>& events, void (Workload::*call)(const Message&, Tick),
                           Tick now) {
  const auto make = [&](const Entry& entry) {
    (workload_.*call)(messages_[entry.slot], now);
    free_slots_.push_back(entry.slot);
  };
  std::span<const Entry> due = events.pop();
  if (!std::ranges::is_sorted(due)) {
    // Nodes that share a bit are merely sorted without need.
    constexpr std::size_t kBits = 2048;
    std::bitset<kBits> seen;
    std::bitset<kBits> shared;
    if (!workload_.is_local()) shared.set();
    for (const Entry& entry : due) {
      if (seen[entry.node % kBits]) shared[entry.node % kBits] = true;
      seen[entry.node % kBits] = true;
    }
    due_.clear();
    for (const Entry& entry : due) {
      shared[entry.node % kBits] ? due_.push_back(entry) : make(entry);
    }
    std::ranges::sort(due_);
    due = due_;
  }
  for (const Entry& entry : due) make(entry);
}

}  // namespace flitsim
