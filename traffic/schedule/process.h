#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "traffic/outbox.h"
#include "traffic/schedule/job.h"
#include "traffic/schedule/mailbox.h"
#include "traffic/schedule/send_queues.h"

namespace flitsim {

class RankGroup;

/// One rank's progress through a schedule. It holds the current step only.
struct alignas(64) Process {
  /// An operation's part in the dependencies of its step.
  struct Links {
    /// Those not yet met.
    std::uint32_t awaited = 0;
    /// Where its `followers` begin. They end where those of the next operation begin.
    std::uint32_t first_follower = 0;
  };
  /// An operation that depends on another.
  struct Follower {
    std::uint32_t operation = 0;
    bool on_start = false;
  };

  // What every message reads comes first, to fill few cache lines.
  RankGroup* group = nullptr;
  Node node;
  /// Which of the node's streams it is.
  std::uint32_t stream = 0;
  std::int64_t step = -1;
  /// The operations of the step that have not ended. 0 once the rank has finished.
  std::size_t open = 0;
  /// The operations of all earlier steps. They number the rank's messages.
  std::uint64_t earlier_operations = 0;
  /// The operations of each kind under way since `accounted`.
  std::uint32_t computing = 0;
  std::uint32_t sending = 0;
  Tick accounted;
  /// Whether any operation of the step waits for the end of another, or for its start.
  bool awaits_ends = false;
  bool awaits_starts = false;
  /// The first stream's holds the messages of all.
  Outbox outbox;
  RankTimes times;
  /// By processor: when it has done all that it was given.
  std::vector<Tick> cpu_free;
  Step current;
  Mailbox mailbox;

  /// By operation, and one more. Only for a step with dependencies.
  std::vector<Links> links;
  std::vector<Follower> followers;
  SendQueues queues;
  /// When a processor that has not been used yet is free.
  Tick first_free;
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
