#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "traffic/outbox.h"
#include "traffic/schedule/job.h"
#include "traffic/schedule/mailbox.h"
#include "traffic/schedule/send_queues.h"
#include "traffic/schedule/task.h"

namespace flitsim {

class RankGroup;

/// When each of a rank's processors has done all that it was given.
class Processors {
 public:
  Tick& free(std::uint16_t cpu) {
    if (cpu == 0) return first_;
    if (others_.size() < cpu) others_.resize(cpu, unused_);
    return others_[cpu - 1U];
  }
  /// None starts anything new before then.
  void hold(Tick until) {
    unused_ = until;
    first_ = std::max(first_, until);
    for (Tick& other : others_) other = std::max(other, until);
  }

 private:
  Tick first_;
  /// For a processor that has not been used yet.
  Tick unused_;
  std::vector<Tick> others_;
};

/// One rank's progress through a schedule. It holds the current step only.
struct alignas(64) Process {
  /// A task that depends on another, and the next of that one's followers.
  struct Follower {
    std::uint32_t task : 31 = 0;
    bool on_start : 1 = false;
    std::uint32_t next = Task::kNone;
  };

  Activity activity() const {
    if (computing > 0) return Activity::computing;
    return sending > 0 ? Activity::sending : Activity::waiting;
  }

  // What every message reads comes first, to fill few cache lines.
  RankGroup* group = nullptr;
  std::uint32_t rank = 0;
  Node node;
  /// Which of the node's streams it is.
  std::uint32_t stream = 0;
  /// The tasks of the step that have not ended. 0 once the rank has finished.
  std::uint32_t open = 0;
  std::int64_t step = -1;
  /// The operations of all earlier steps. They number the rank's messages.
  std::uint64_t earlier_operations = 0;
  std::vector<Task> tasks;
  /// The tasks of each kind under way since `accounted`.
  std::uint32_t computing = 0;
  std::uint32_t sending = 0;
  Tick accounted;
  /// By `Activity`.
  std::array<Tick, 3> times = {};
  Processors processors;
  /// The first stream's holds the messages of all.
  Outbox outbox;
  Mailbox mailbox;

  /// One for each of the step's dependencies.
  std::vector<Follower> followers;
  SendQueues queues;
  /// The step's `group` and `phase`.
  std::vector<Rank> receivers;
  std::uint8_t phase = 0;
  /// The rendezvous sends that no receive has taken yet.
  std::set<std::uint32_t> unmatched;

  /// What the job's `Stopwatch` has timed in this run. It has timed nothing while the end is
  /// `kNever`.
  Tick timed_from;
  Tick timed_until = kNever;

  struct PhaseTotals {
    Tick time;
    Tick waiting;
    Words words;
  };
  /// By `Step::phase`. Empty unless the job has a breakdown.
  std::vector<PhaseTotals> phases;
};

/// Throws an InputError that says who waits for what. Some process is unfinished, and nothing is in
/// flight or computing.
[[noreturn]] void throw_stuck(const Schedule& schedule, const std::vector<Process>& processes);

}  // namespace flitsim
