#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/event_heap.h"
#include "core/fifo.h"
#include "traffic/origin.h"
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

  const Job& job;
  WorkloadSetup setup;
  Origin origin;
  Tick tc;
  /// `Job::receive`'s time, and whether any receive may hold a processor.
  Tick tr;
  bool receives_work;
  /// A message's `tag` holds its stream and its step in so many bits, from the lowest up, and its
  /// operation's tag above them.
  unsigned stream_bits;
  unsigned step_bits;
  ScheduleRun::Watcher watcher;
  std::vector<Process> processes;
  /// By rank. To read it from a peer's process would take a cache line from the thread that runs
  /// it.
  std::vector<Node> node_of;
  /// By node: its first stream.
  std::vector<std::uint32_t> rank_of;
};

/// Takes the ranks on one thread's nodes through their steps. All that a receiver needs to know of
/// a message travels in it, so groups share no record. Only a rendezvous and a multicast reach
/// into another rank, and a job that has them is a single group.
class alignas(64) RankGroup {
 public:
  /// It adds up over the groups.
  struct Progress {
    /// The time of the latest event.
    Tick latest;
    std::size_t finished = 0;
    std::uint64_t messages = 0;
    std::uint64_t computations = 0;
    /// Timers, and calls of `sent` and `delivered`, that are still to come. One group counts a
    /// delivery in and another counts it out.
    std::int64_t events_ahead = 0;
  };

  RankGroup(JobState& state, WorkloadHost& host, std::uint32_t index)
      : state_(state), host_(host), index_(index) {}

  const Progress& progress() const { return progress_; }

  /// From the first step, also if the rank has been through them all.
  void start(Rank rank, Tick time);
  Message take(Rank rank);
  void sent(Rank rank, const Message& message, Tick time);
  void delivered(Rank rank, const Message& message, Tick time);
  void alarm(Tick time);

 private:
  /// A message that its receiver's mailbox knows, until a receive has taken it.
  struct Incoming {
    Rank source = 0;
    /// The position of its send among all the operations of the source.
    std::uint64_t send = 0;
    /// 0 until it has arrived.
    Words size = {};
    /// The receive that was matched with it while it was still on its way.
    std::optional<std::uint32_t> receive = {};
  };

  /// A message that has been launched, and that its receiver's mailbox does not know yet.
  struct Announced {
    std::uint64_t send = 0;
    Envelope envelope;
  };

  struct Multicast {
    std::vector<Node> group;
    /// The calls of `sent` and `delivered` that are still to come.
    std::size_t calls_left = 0;
  };

  /// When an operation gets its processor, or `ends` its work on it.
  struct Timer {
    Rank rank = 0;
    bool ends = false;
    std::uint32_t operation = 0;

    /// The order of those that are due together.
    bool operator<(const Timer& other) const {
      return std::tie(rank, other.ends, operation) < std::tie(other.rank, ends, other.operation);
    }
  };

  Tick now() const { return progress_.latest; }
  Process& process_of(Rank rank) const { return state_.processes[rank]; }
  Operation& operation_of(Rank rank, std::uint32_t index) const {
    return process_of(rank).current.operations[index];
  }
  /// A queued send keeps its step open, because its queue goes on when it has left.
  bool ends_when_sent(const Operation& send) const {
    return !send.rendezvous && (!state_.job.nonblocking || send.queue != 0);
  }
  std::uint64_t send_of(const Message& message) const;

  void next_step(Rank rank);
  void settle(Rank rank);
  void settle_others();
  void issue_ready(Rank rank);
  void issue(Rank rank, std::uint32_t index);

  std::uint32_t keep(const Incoming& message);
  void offer(Rank rank, const Envelope& envelope, const Incoming& message);
  void arrive_in_order(Rank rank, const Envelope& envelope, const Incoming& message);
  void match(Rank rank, std::uint32_t index, std::uint32_t slot);
  void accept(Rank rank, std::uint32_t index, const Incoming& message);

  Tick cpu_time(const Operation& operation) const;
  void queue_for_cpu(Rank rank, std::uint32_t index);
  void set(Tick time, const Timer& timer);
  void begin(Rank rank, std::uint32_t index);
  void end_work(Rank rank, std::uint32_t index);
  void end(Rank rank, std::uint32_t index);
  void release(Process& process, std::uint32_t index, bool on_start);
  void launch(Rank rank, std::uint32_t index);
  void count_call(const Message& message);
  Process& account(Rank rank);
  void book(Rank rank, Process& process);

  JobState& state_;
  WorkloadHost& host_;
  std::uint32_t index_;
  Progress progress_;
  EventHeap<Timer> timers_;
  std::vector<Timer> due_;
  /// The time of the last alarm that was set. Timers in a row often share one.
  Tick last_alarm_ = kNever;
  /// Operations of the rank being settled.
  Fifo<std::uint32_t> ready_;
  std::vector<Incoming> incoming_;
  std::vector<std::uint32_t> free_slots_;
  /// Rendezvous sends that have been taken and are about to end: each rank and operation.
  std::queue<std::pair<Rank, std::uint32_t>> taken_sends_;
  /// Signals that have been given and are about to arrive: each receiver and envelope.
  std::queue<std::pair<Rank, Envelope>> signals_;
  /// By message number.
  std::unordered_map<std::uint64_t, Multicast> multicasts_;

  /// With `matches_in_order`: the slots of messages that have been overtaken, by source and send.
  std::map<std::pair<Rank, std::uint64_t>, std::uint32_t> overtaken_;
  std::vector<Announced> overtaking_;
  /// In the order launched, with the receiver in place of the step. Other groups add to it.
  EnvelopeTable<Announced> announced_;
  std::mutex announcing_;
};

}  // namespace flitsim
