#pragma once

#include <cstdint>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/event_heap.h"
#include "core/fifo.h"
#include "traffic/schedule/job_state.h"
#include "traffic/schedule/send_order.h"

namespace flitsim {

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
  void start(Process& process, Tick time);
  Message take(Process& process);
  void sent(Process& process, const Message& message, Tick time);
  void delivered(Process& process, const Message& message, Tick time);
  void alarm(Tick time);

 private:
  /// A message that its receiver's mailbox knows, until a receive has taken it.
  struct Incoming {
    Rank source = 0;
    std::uint64_t id = 0;
    /// 0 until it has arrived.
    Words size = {};
    /// The receive that was matched with it while it was still on its way.
    std::uint32_t receive = Task::kNone;
  };

  struct Multicast {
    std::vector<Node> group;
    /// The calls of `sent` and `delivered` that are still to come.
    std::size_t calls_left = 0;
  };

  /// When a task gets its processor, or ends its work on it. Those that are due together go by
  /// rank, then ends first, and then by task.
  class Timer {
   public:
    Timer() = default;
    Timer(std::uint64_t of_rank, bool is_end, std::uint32_t of_task)
        : key_((((2 * of_rank) + (is_end ? 0 : 1)) << 32U) + of_task) {}

    std::uint64_t rank() const { return key_ >> 33U; }
    bool ends() const { return (key_ >> 32U) % 2 == 0; }
    std::uint32_t task() const { return static_cast<std::uint32_t>(key_); }
    bool operator<(const Timer& other) const { return key_ < other.key_; }

   private:
    std::uint64_t key_ = 0;
  };

  Tick now() const { return progress_.latest; }
  Process& process_of(Rank rank) const { return state_.processes[rank]; }

  void next_step(Process& process);
  void settle(Process& process);
  void settle_others();
  void issue_ready(Process& process);
  void issue(Process& process, std::uint32_t index);

  std::uint32_t keep(const Incoming& message);
  void offer(Process& process, const Envelope& envelope, const Incoming& message);
  void arrive_in_order(Process& process, const Envelope& envelope, const Incoming& message);
  void match(Process& process, std::uint32_t index, std::uint32_t slot);
  void accept(Process& process, std::uint32_t index, const Incoming& message);

  void queue_for_cpu(Process& process, std::uint32_t index);
  void set(Tick time, Timer timer);
  void begin(Process& process, std::uint32_t index, Tick until);
  void end_work(Process& process, std::uint32_t index);
  void end(Process& process, std::uint32_t index);
  void release(Process& process, std::uint32_t index, bool on_start);
  void launch(Process& process, std::uint32_t index);
  void open_multicast(Process& process, std::uint32_t index);
  void hand_over(Process& process, SendQueues::Send send);
  void count_call(const Message& message);
  void account(Process& process);

  JobState& state_;
  WorkloadHost& host_;
  std::uint32_t index_;
  Progress progress_;
  EventHeap<Timer> timers_;
  std::vector<Timer> due_;
  /// The time of the last alarm that was set. Timers in a row often share one.
  Tick last_alarm_ = kNever;
  /// The step that a rank is about to begin.
  Step next_;
  /// Tasks of the rank being settled.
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
  SendOrder launched_;
};

}  // namespace flitsim
