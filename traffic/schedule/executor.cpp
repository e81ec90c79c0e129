// Runs a schedule as a closed-loop workload.

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "traffic/origin.h"
#include "traffic/schedule/process.h"

namespace flitsim {
namespace {

using Kind = Operation::Kind;

class Executor final : public ScheduleRun {
 public:
  Executor(const Job& job, std::uint32_t nodes, const WorkloadSetup& setup)
      : job_(job),
        setup_(setup),
        origin_(setup),
        tc_(setup.clock.ticks(job.tc)),
        processes_(job.nodes.size()),
        rank_of_(nodes, kNoRank),
        unfinished_(job.nodes.size()) {
    for (std::uint32_t rank = 0; rank < job.nodes.size(); ++rank) {
      rank_of_[job.nodes[rank].index] = rank;
    }
  }

  const Job& job() const override { return job_; }
  const WorkloadSetup& setup() const override { return setup_; }
  void watch(Watcher watcher) override { watcher_ = std::move(watcher); }
  Tick completion() const override { return now_; }
  RankTimes times(Rank rank) const override { return processes_[rank].times; }
  std::uint64_t messages() const override { return messages_; }
  bool closed_loop() const override { return true; }
  bool finished() const override { return unfinished_ == 0 && quiet(); }

  void start(WorkloadHost& host) override {
    host_ = &host;
    for (Rank rank = 0; rank < job_.schedule->ranks(); ++rank) {
      next_step(rank);
      settle(rank);
    }
    explain_stall();
  }

  Tick next_ready(Node node) const override {
    const std::uint32_t rank = rank_of_[node.index];
    return rank == kNoRank ? kNever : processes_[rank].outbox.next_ready();
  }

  Message take(Node node) override {
    const Outgoing next = processes_[rank_of_[node.index]].outbox.take();
    Message message = origin_.message(next.number, node, next.destination, next.size, next.ready);
    message.tag = next.tag;
    message.group = flights_[next.tag].group.get();
    return message;
  }

  void sent(const Message& message, Tick now) override {
    now_ = now;
    const Rank rank = flights_[message.tag].envelope.source;
    const std::uint32_t operation = flights_[message.tag].operation;
    --events_ahead_;
    --account(rank).sending;
    if (!flights_[message.tag].rendezvous) end(rank, operation);
    drop(static_cast<std::uint32_t>(message.tag));
    settle(rank);
    explain_stall();
  }

  void delivered(const Message& message, Tick now) override {
    now_ = now;
    const Rank rank = rank_of_[message.destination.index];
    const auto slot = static_cast<std::uint32_t>(message.tag);
    --events_ahead_;
    flights_[slot].arrived = true;
    if (flights_[slot].receive) {
      take_message(rank, *flights_[slot].receive, slot);
    } else if (job_.matches_in_order) {
      offer_up_to(rank, slot);
    } else {
      offer(rank, slot);
    }
    settle(rank);
    explain_stall();
  }

  void alarm(Tick now) override {
    while (!timers_.empty() && timers_.top().time <= now) {
      const Timer timer = timers_.top();
      timers_.pop();
      now_ = now;
      timer.ends ? end_work(timer.rank, timer.operation) : begin(timer.rank, timer.operation);
      settle(timer.rank);
    }
    explain_stall();
  }

  /// Called after every event, since background traffic would keep the network from going idle.
  void explain_stall() const override {
    if (unfinished_ > 0 && quiet()) throw_stuck(*job_.schedule, processes_);
  }

 private:
  static constexpr std::uint32_t kNoRank = std::numeric_limits<std::uint32_t>::max();

  /// A message from its creation until it has been sent and a receive has taken every copy.
  struct Flight {
    Envelope envelope;
    std::uint32_t operation = 0;
    Words size;
    /// Its position among the job's messages.
    std::uint64_t order = 0;
    bool rendezvous = false;
    std::uint32_t uses_left = 2;
    bool arrived = false;
    /// The receive that was matched with it while it was still on its way.
    std::optional<std::uint32_t> receive = {};
    std::unique_ptr<std::vector<Node>> group = {};
  };

  /// When an operation gets its processor, or `ends` its work on it.
  struct Timer {
    Tick time;
    Rank rank = 0;
    bool ends = false;
    std::uint32_t operation = 0;

    bool operator<(const Timer& other) const {
      return std::tie(time, rank, other.ends, operation) >
             std::tie(other.time, other.rank, ends, other.operation);
    }
  };

  bool quiet() const { return timers_.empty() && events_ahead_ == 0; }
  Operation& operation_of(Rank rank, std::uint32_t index) {
    return processes_[rank].current.operations[index];
  }

  void next_step(Rank rank) {
    Process& process = processes_[rank];
    Step& step = process.current;
    process.earlier_operations += step.operations.size();
    process.step = job_.schedule->produce_next(rank, process.step + 1, step);
    process.open = step.operations.size();
    if (process.open == 0) {
      account(rank);
      --unfinished_;
    }
    process.awaited.assign(step.dependencies.empty() ? 0 : process.open, 0);
    std::ranges::stable_sort(step.dependencies, {}, &Dependency::before);
    for (const Dependency& dependency : step.dependencies) ++process.awaited[dependency.after];
    for (std::uint32_t index = 0; index < process.open; ++index) {
      if (process.awaited.empty() || process.awaited[index] == 0) ready_.push_back(index);
    }
  }

  /// Lets the rank go on, and then the ranks whose rendezvous sends that ends.
  void settle(Rank rank) {
    issue_ready(rank);
    while (!taken_sends_.empty()) {
      const auto [sender, index] = taken_sends_.front();
      taken_sends_.pop();
      processes_[sender].unmatched.erase(index);
      end(sender, index);
      issue_ready(sender);
    }
  }

  /// Issues the rank's ready operations, and those that they make ready, in that order.
  void issue_ready(Rank rank) {
    while (!ready_.empty()) {
      issuing_.swap(ready_);
      for (const std::uint32_t index : issuing_) issue(rank, index);
      issuing_.clear();
    }
  }

  void issue(Rank rank, std::uint32_t index) {
    Process& process = processes_[rank];
    const Operation& operation = operation_of(rank, index);
    if (operation.kind != Kind::receive) {
      queue_for_cpu(rank, index);
      return;
    }
    release(process, index, true);
    if (const auto slot =
            process.mailbox.post({process.step, operation.peer, operation.tag}, index)) {
      match(rank, index, *slot);
    }
  }

  void offer(Rank rank, std::uint32_t slot) {
    if (const auto receive = processes_[rank].mailbox.arrive(flights_[slot].envelope, slot)) {
      match(rank, *receive, slot);
    }
  }

  /// Messages that this one has overtaken choose their receives before it does.
  void offer_up_to(Rank rank, std::uint32_t slot) {
    const Rank source = flights_[slot].envelope.source;
    const auto first = unoffered_.lower_bound({source, rank, 0});
    const auto last = unoffered_.upper_bound({source, rank, flights_[slot].order});
    for (auto entry = first; entry != last; ++entry) offer(rank, entry->second);
    unoffered_.erase(first, last);
  }

  void match(Rank rank, std::uint32_t index, std::uint32_t slot) {
    if (flights_[slot].arrived) {
      take_message(rank, index, slot);
    } else {
      flights_[slot].receive = index;
    }
  }

  void take_message(Rank rank, std::uint32_t index, std::uint32_t slot) {
    const Flight& flight = flights_[slot];
    const Words size = flight.size;
    if (flight.rendezvous) taken_sends_.emplace(flight.envelope.source, flight.operation);
    drop(slot);
    Operation& operation = operation_of(rank, index);
    if (operation.merge == Merge::replace || tc_ == Tick{0}) {
      end(rank, index);
    } else {
      operation.amount = size.count;
      queue_for_cpu(rank, index);
    }
  }

  static bool sends(const Operation& operation) {
    return operation.kind == Kind::send || operation.kind == Kind::multicast;
  }
  Tick cpu_time(const Operation& operation) const {
    return sends(operation) ? origin_.ts() : checked_product(tc_, operation.amount);
  }

  /// A processor serves operations in the order they became ready, so its time can be booked now.
  void queue_for_cpu(Rank rank, std::uint32_t index) {
    const Operation& operation = operation_of(rank, index);
    std::vector<Tick>& cpu_free = processes_[rank].cpu_free;
    if (cpu_free.size() <= operation.cpu) cpu_free.resize(operation.cpu + 1U);
    const Tick start = std::max(now_, cpu_free[operation.cpu]);
    cpu_free[operation.cpu] = checked_sum(start, cpu_time(operation));
    start == now_ ? begin(rank, index) : set({start, rank, false, index});
  }

  void set(const Timer& timer) {
    timers_.push(timer);
    host_->set_alarm(timer.time);
  }

  void begin(Rank rank, std::uint32_t index) {
    const Operation& operation = operation_of(rank, index);
    Process& process = account(rank);
    if (operation.kind != Kind::receive) release(process, index, true);
    if (sends(operation)) {
      ++process.sending;
      launch(rank, index);
      return;
    }
    ++process.computing;
    const Tick time = cpu_time(operation);
    time == Tick{0} ? end_work(rank, index) : set({now_ + time, rank, true, index});
  }

  void end_work(Rank rank, std::uint32_t index) {
    --account(rank).computing;
    end(rank, index);
  }

  void end(Rank rank, std::uint32_t index) {
    Process& process = processes_[rank];
    release(process, index, false);
    if (--process.open == 0) next_step(rank);
  }

  void release(Process& process, std::uint32_t index, bool on_start) {
    for (const Dependency& dependency :
         std::ranges::equal_range(process.current.dependencies, index, {}, &Dependency::before)) {
      if (dependency.on_start == on_start && --process.awaited[dependency.after] == 0) {
        ready_.push_back(dependency.after);
      }
    }
  }

  void launch(Rank rank, std::uint32_t index) {
    Process& process = processes_[rank];
    const Operation& operation = operation_of(rank, index);
    if (free_flights_.empty()) {
      free_flights_.push_back(static_cast<std::uint32_t>(flights_.size()));
      flights_.emplace_back();
    }
    Outgoing message{.ready = now_ + origin_.ts(),
                     .number = ((process.earlier_operations + index) * processes_.size()) + rank,
                     .size = Words{operation.amount},
                     .destination = job_.nodes[operation.peer],
                     .tag = free_flights_.back()};
    free_flights_.pop_back();
    Flight& flight = flights_[message.tag] = {
        {process.step, rank, operation.tag}, index, message.size, messages_, operation.rendezvous};
    if (operation.kind == Kind::multicast) {
      flight.group = std::make_unique<std::vector<Node>>();
      for (const Rank member : process.current.group) flight.group->push_back(job_.nodes[member]);
      flight.uses_left = static_cast<std::uint32_t>(flight.group->size()) + 1;
      message.destination = flight.group->front();
    }
    if (job_.matches_in_order) unoffered_[{rank, operation.peer, messages_}] = message.tag;
    if (operation.rendezvous) process.unmatched.insert(index);
    events_ahead_ += flight.uses_left;
    ++messages_;
    if (process.outbox.add(message)) host_->poke(job_.nodes[rank]);
  }

  void drop(std::uint32_t slot) {
    if (--flights_[slot].uses_left == 0) free_flights_.push_back(slot);
  }

  /// Books the time up to now. It is called before the rank's activity changes.
  Process& account(Rank rank) {
    Process& process = processes_[rank];
    const Tick from = std::exchange(process.accounted, now_);
    if (from == now_) return process;
    const auto book = [&](Activity activity, Tick& total) {
      total += now_ - from;
      if (watcher_) watcher_(rank, activity, from, now_);
    };
    if (process.computing > 0) {
      book(Activity::computing, process.times.computing);
    } else if (process.sending > 0) {
      book(Activity::sending, process.times.sending);
    } else {
      book(Activity::waiting, process.times.waiting);
    }
    return process;
  }

  const Job& job_;
  WorkloadSetup setup_;
  Origin origin_;
  Tick tc_;
  WorkloadHost* host_ = nullptr;
  Watcher watcher_;
  /// The time of the job's own latest event.
  Tick now_;
  std::vector<Process> processes_;
  std::vector<std::uint32_t> rank_of_;
  std::size_t unfinished_;
  std::uint64_t messages_ = 0;
  std::vector<Flight> flights_;
  std::vector<std::uint32_t> free_flights_;
  /// The calls of `sent` and `delivered` that are still to come.
  std::uint64_t events_ahead_ = 0;
  /// With `matches_in_order`: the flights that no mailbox knows yet, by source, receiver and order.
  std::map<std::tuple<Rank, Rank, std::uint64_t>, std::uint32_t> unoffered_;
  /// Rendezvous sends that have been taken and are about to end: each rank and operation.
  std::queue<std::pair<Rank, std::uint32_t>> taken_sends_;
  std::priority_queue<Timer> timers_;
  /// Operations of the rank being settled.
  std::vector<std::uint32_t> ready_;
  std::vector<std::uint32_t> issuing_;
};

}  // namespace

std::unique_ptr<ScheduleRun> start_job(const Job& job, std::uint32_t nodes,
                                       const WorkloadSetup& setup) {
  return std::make_unique<Executor>(job, nodes, setup);
}

}  // namespace flitsim
