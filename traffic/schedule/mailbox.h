#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "traffic/schedule/envelope_table.h"
#include "traffic/schedule/task.h"

namespace flitsim {

/// Matches one rank's receives with the messages that reach it. Whichever comes first waits for the
/// other, and among several that fit the oldest is taken. Receives are known by their position
/// among the step's tasks, and messages by the caller's number. `Task::kNone` stands for neither.
class Mailbox {
 public:
  /// No receive is waiting. The tasks stay in place until the next step.
  void begin_step(std::int64_t step, std::span<Task> tasks) {
    step_ = step;
    tasks_ = tasks;
    posted_ = 0;
    chains_.clear();
  }

  /// The message that the receive takes. Without one it is kept for `claim`.
  std::uint32_t post(std::uint32_t receive) {
    Task& task = tasks_[receive];
    if (!messages_.empty() || task.peer == kAny || task.tag == kAny) {
      if (const Held* found = take_message({step_, task.peer, task.tag})) return found->message;
    }
    task.posted = posted_++;
    if (++waiting_ > kMostInOneChain && chains_.empty()) spread_out();
    append(receive);
    return Task::kNone;
  }
  /// The receive that takes a message, if one is waiting.
  std::uint32_t claim(const Envelope& message) {
    if (message.step != step_) return Task::kNone;
    const Found found = has_wildcards_ ? oldest_fit(message) : find(message.source, message.tag);
    return found.before == Task::kNone ? Task::kNone : remove(found);
  }
  /// Keeps for `post` a message that no receive has claimed.
  void hold(const Envelope& envelope, std::uint32_t message) {
    if (has_wildcards_) index(envelope, held_);
    messages_.add(envelope, {held_++, message});
  }
  bool has_messages() const { return !messages_.empty(); }
  /// The oldest receive that is still waiting.
  std::optional<std::uint32_t> first_waiting() const;

 private:
  static constexpr std::uint32_t kMostInOneChain = 8;

  /// Receives that wait, as a circle through `Task::next_posted` in which the oldest follows the
  /// newest.
  struct Chain {
    std::uint32_t newest = Task::kNone;
  };
  /// A receive, by the one before it in its chain.
  struct Found {
    Chain* chain = nullptr;
    std::uint32_t before = Task::kNone;
  };
  struct Held {
    std::uint64_t order = 0;
    std::uint32_t message = 0;
  };

  Chain& chain_of(Rank source, std::int64_t tag) {
    if (chains_.empty()) return only_chain_;
    return chains_[Envelope{0, source, tag}.hash() & (chains_.size() - 1)];
  }
  void append(std::uint32_t receive) {
    Task& task = tasks_[receive];
    const std::uint32_t last = std::exchange(chain_of(task.peer, task.tag).newest, receive);
    task.next_posted =
        last == Task::kNone ? receive : std::exchange(tasks_[last].next_posted, receive);
  }
  /// The oldest that was posted with just this source and tag.
  Found find(Rank source, std::int64_t tag) {
    Chain& chain = chain_of(source, tag);
    for (std::uint32_t before = chain.newest; before != Task::kNone;) {
      const std::uint32_t at = tasks_[before].next_posted;
      if (tasks_[at].peer == source && tasks_[at].tag == tag) return {&chain, before};
      before = at == chain.newest ? Task::kNone : at;
    }
    return {};
  }
  std::uint32_t remove(const Found& found) {
    const std::uint32_t at = tasks_[found.before].next_posted;
    tasks_[found.before].next_posted = tasks_[at].next_posted;
    if (found.chain->newest == at) {
      found.chain->newest = found.before == at ? Task::kNone : found.before;
    }
    --waiting_;
    return at;
  }
  /// Shares the receives out among chains, by the hash of their envelope.
  void spread_out();

  const Held* take_message(const Envelope& wanted);
  // These are for a rank that uses wildcards.
  Found oldest_fit(const Envelope& message);
  void index(const Envelope& message, std::uint64_t order);

  std::int64_t step_ = -1;
  std::span<Task> tasks_;
  std::uint32_t posted_ = 0;
  std::uint32_t waiting_ = 0;
  Chain only_chain_;
  bool has_wildcards_ = false;
  /// Empty until many receives of the step wait at once.
  std::vector<Chain> chains_;
  EnvelopeTable<Held> messages_;
  std::uint64_t held_ = 0;
  /// Each waiting message under every wildcard that it fits, by age. Kept from the first wildcard.
  std::map<std::pair<Envelope, std::uint64_t>, Envelope> by_pattern_;
};

}  // namespace flitsim
