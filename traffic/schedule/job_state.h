#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "traffic/origin.h"
#include "traffic/schedule/cpu_times.h"
#include "traffic/schedule/job.h"
#include "traffic/schedule/process.h"

namespace flitsim {

/// What all the groups of a running job share. Each changes only its own ranks' processes.
struct JobState {
  static constexpr std::uint32_t kNoRank = std::numeric_limits<std::uint32_t>::max();

  JobState(const Job& given, std::uint32_t nodes, const WorkloadSetup& given_setup);

  std::int64_t step_of(const Message& message) const {
    return static_cast<std::int64_t>((message.tag >> stream_bits) &
                                     ((std::uint64_t{1} << step_bits) - 1));
  }
  /// The rank at either end of a message.
  Rank rank_at(Node node, const Message& message) const {
    return rank_of[node.index] + static_cast<Rank>(message.tag & ((1U << stream_bits) - 1));
  }

  /// A message's number is the position of its send among all the operations of its source, times
  /// the ranks, plus its source.
  std::uint64_t number_of(const Process& source, std::uint32_t task) const {
    return ((source.earlier_operations + task) * ranks) + source.rank;
  }
  std::uint64_t send_of(std::uint64_t id) const { return id / (setup.parts * ranks); }

  /// The rank comes to the job's start, or to that of its timed part.
  void enter(Process& process, Tick now) const;
  /// For a job with a stopwatch or a breakdown: the rank goes on to `next`, which is step `number`
  /// and is empty if it has finished.
  void note_step(Process& process, std::int64_t number, const Step& next, Tick now) const;
  /// For a job with a watcher or a breakdown: a span of the rank's timeline has ended.
  void note_span(Process& process, Activity activity, Tick from, Tick to) const;

  const Job& job;
  WorkloadSetup setup;
  Origin origin;
  CpuTimes cpu_times;
  /// A message's `tag` holds its stream and its step in so many bits, from the lowest up, and its
  /// operation's tag above them.
  unsigned stream_bits;
  unsigned step_bits;
  ScheduleRun::Watcher watcher;
  bool notes_steps;
  bool notes_spans;
  std::uint64_t ranks;
  std::vector<Process> processes;
  /// By rank. To read it from a peer's process would take a cache line from the thread that runs
  /// it.
  std::vector<Node> node_of;
  /// By node: its first stream.
  std::vector<std::uint32_t> rank_of;
};

}  // namespace flitsim
