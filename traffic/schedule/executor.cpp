// Runs a schedule as a closed-loop workload.

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "traffic/schedule/rank_group.h"

namespace flitsim {
namespace {

/// Hands each call to the group of the node that it concerns.
class Executor final : public ScheduleRun {
 public:
  Executor(const Job& job, std::uint32_t nodes, const WorkloadSetup& setup)
      : state_(job, nodes, setup) {}

  const Job& job() const override { return state_.job; }
  const WorkloadSetup& setup() const override { return state_.setup; }
  void watch(Watcher watcher) override {
    state_.watcher = std::move(watcher);
    state_.notes_spans = true;
  }
  RankTimes times(Rank rank) const override {
    const auto [computing, sending, waiting] = state_.processes[rank * job().streams].times;
    return {computing, sending, waiting};
  }
  std::vector<PhaseUse> phases() const override {
    std::vector<PhaseUse> all;
    for (std::size_t phase = 1; phase < state_.processes.front().phases.size(); ++phase) {
      all.push_back(use_of(phase));
    }
    return all;
  }
  std::int64_t step_of(const Message& message) const override { return state_.step_of(message); }
  std::int64_t runs() const override { return runs_; }
  Tick completion() const override { return total().latest; }
  std::uint64_t messages() const override { return total().messages; }
  std::uint64_t computations() const override { return total().computations; }
  Tick reported_time() const override {
    return job().stopwatch ? reported_earlier_ + read_stopwatches() : completion();
  }
  bool finished() const override {
    const RankGroup::Progress progress =
        groups_.size() == 1 ? groups_.front()->progress() : total();
    return progress.finished == state_.processes.size() && progress.events_ahead == 0;
  }

  bool closed_loop() const override { return true; }
  bool is_local() const override { return !job().has_rendezvous && !job().has_multicast; }
  Tick least_response_time() const override {
    return job().has_send_queues ? Tick{0} : state_.origin.ts();
  }

  void set_start(Tick time) override { state_.setup.start = time; }
  void start(WorkloadHost& host) override {
    for (std::uint32_t group = 0; group < host.groups(); ++group) {
      groups_.push_back(std::make_unique<RankGroup>(state_, host, group));
    }
    for (Process& process : state_.processes)
      process.group = groups_[host.group_of(process.node)].get();
    run_again(Tick{0});
  }
  void run_again(Tick now) override {
    if (runs_++ > 0 && job().stopwatch) reported_earlier_ += read_stopwatches();
    for (Process& process : state_.processes) process.group->start(process, now);
    explain_stall();
  }

  Tick next_ready(Node node) const override {
    const std::uint32_t rank = state_.rank_of[node.index];
    return rank == JobState::kNoRank ? kNever : state_.processes[rank].outbox.next_ready();
  }
  Message take(Node node) override {
    Process& process = state_.processes[state_.rank_of[node.index]];
    return process.group->take(process);
  }

  void sent(const Message& message, Tick now) override {
    Process& process = state_.processes[state_.rank_at(message.source, message)];
    process.group->sent(process, message, now);
    watch_for_stall();
  }
  void delivered(const Message& message, Tick now) override {
    Process& process = state_.processes[state_.rank_at(message.destination, message)];
    process.group->delivered(process, message, now);
    watch_for_stall();
  }
  void alarm(Tick now) override { alarm_in(0, now); }
  void alarm_in(std::uint32_t group, Tick now) override {
    groups_[group]->alarm(now);
    watch_for_stall();
  }
  void synchronize() override { explain_stall(); }

  void explain_stall() const override {
    const RankGroup::Progress progress = total();
    if (progress.finished < state_.processes.size() && progress.events_ahead == 0) {
      throw_stuck(*job().schedule, state_.processes);
    }
  }

 private:
  /// Background traffic would keep the network from going idle, so a job does not wait for that.
  /// With several groups it can only tell when they synchronize.
  void watch_for_stall() const {
    if (groups_.size() == 1 && groups_.front()->progress().events_ahead == 0) explain_stall();
  }

  /// Of the latest run, to the nearest tick.
  Tick read_stopwatches() const {
    using Statistic = Stopwatch::Statistic;
    std::vector<std::int64_t> times;
    for (const Process& process : state_.processes) {
      if (process.timed_until != kNever)
        times.push_back((process.timed_until - process.timed_from).count);
    }
    if (times.empty()) return Tick{0};
    std::ranges::sort(times);
    const Statistic statistic = job().stopwatch->statistic;
    if (statistic == Statistic::max) return Tick{times.back()};
    if (statistic == Statistic::median)
      times = {times[(times.size() - 1) / 2], times[times.size() / 2]};
    const __int128_t sum = std::accumulate(times.begin(), times.end(), __int128_t{0});
    return Tick{static_cast<std::int64_t>((sum + (std::ssize(times) / 2)) / std::ssize(times))};
  }

  PhaseUse use_of(std::size_t phase) const {
    const auto nodes = static_cast<double>(job().nodes.size());
    PhaseUse use;
    std::vector<double> by_stream(static_cast<std::size_t>(job().streams));
    Words of_node;
    for (const Process& process : state_.processes) {
      const Process::PhaseTotals& own = process.phases[phase];
      by_stream[process.stream] += static_cast<double>(own.time.count) / nodes;
      if (process.stream == 0) use.waiting += static_cast<double>(own.waiting.count) / nodes;
      of_node = process.stream == 0 ? own.words : of_node + own.words;
      use.words = std::max(use.words, of_node);
    }
    use.time = by_stream.front();
    use.busy = std::ranges::max(by_stream);
    return use;
  }

  RankGroup::Progress total() const {
    RankGroup::Progress sum;
    for (const auto& group : groups_) {
      const RankGroup::Progress& own = group->progress();
      sum.latest = std::max(sum.latest, own.latest);
      sum.finished += own.finished;
      sum.messages += own.messages;
      sum.computations += own.computations;
      sum.events_ahead += own.events_ahead;
    }
    return sum;
  }

  JobState state_;
  std::vector<std::unique_ptr<RankGroup>> groups_;
  std::int64_t runs_ = 0;
  Tick reported_earlier_;
};

}  // namespace

std::unique_ptr<ScheduleRun> start_job(const Job& job, std::uint32_t nodes,
                                       const WorkloadSetup& setup) {
  return std::make_unique<Executor>(job, nodes, setup);
}

}  // namespace flitsim
