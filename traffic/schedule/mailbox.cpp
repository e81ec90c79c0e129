#include "traffic/schedule/mailbox.h"

#include <algorithm>
#include <array>
#include <bit>

namespace flitsim {
namespace {

/// The receives with a wildcard that the message fits.
std::array<Envelope, 3> patterns(const Envelope& message) {
  const auto [step, source, tag] = message;
  return {{{step, kAny, tag}, {step, source, kAny}, {step, kAny, kAny}}};
}

}  // namespace

void Mailbox::index(const Envelope& message, std::uint64_t order) {
  for (const Envelope& pattern : patterns(message)) {
    by_pattern_.emplace(std::pair(pattern, order), message);
  }
}

void Mailbox::spread_out() {
  chains_.resize(std::bit_ceil(tasks_.size()));
  const std::uint32_t newest = std::exchange(only_chain_, {}).newest;
  for (std::uint32_t next = tasks_[newest].next_posted, at = Task::kNone; at != newest;) {
    at = std::exchange(next, tasks_[next].next_posted);
    append(at);
  }
}

const Mailbox::Held* Mailbox::take_message(const Envelope& wanted) {
  const bool exact = wanted.source != kAny && wanted.tag != kAny;
  if (exact && !has_wildcards_) return messages_.take(wanted);
  if (!std::exchange(has_wildcards_, true)) {
    messages_.for_each([&](const Envelope& key, const Held& held) { index(key, held.order); });
  }
  Envelope message = wanted;
  if (!exact) {
    const auto fit = by_pattern_.lower_bound({wanted, 0});
    if (fit == by_pattern_.end() || fit->first.first != wanted) return nullptr;
    message = fit->second;
  }
  const Held* found = messages_.take(message);
  if (found == nullptr) return nullptr;
  for (const Envelope& pattern : patterns(message)) by_pattern_.erase({pattern, found->order});
  return found;
}

Mailbox::Found Mailbox::oldest_fit(const Envelope& message) {
  const auto age = [&](const Found& found) {
    return found.before == Task::kNone ? posted_ : tasks_[tasks_[found.before].next_posted].posted;
  };
  Found best = find(message.source, message.tag);
  for (const Envelope& pattern : patterns(message)) {
    best = std::ranges::min(best, find(pattern.source, pattern.tag), {}, age);
  }
  return best;
}

std::optional<std::uint32_t> Mailbox::first_waiting() const {
  std::optional<std::uint32_t> first;
  for (const Chain chain : chains_.empty() ? std::span(&only_chain_, 1) : std::span(chains_)) {
    if (chain.newest == Task::kNone) continue;
    const std::uint32_t oldest = tasks_[chain.newest].next_posted;
    if (!first || tasks_[oldest].posted < tasks_[*first].posted) first = oldest;
  }
  return first;
}

}  // namespace flitsim
