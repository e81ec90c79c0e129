#include "traffic/schedule/job_state.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "traffic/schedule/breakdown.h"

namespace flitsim {
namespace {

/// If the step begins a phase that is a collective, its first messages wait for the launch time.
void await_launch(const JobState& state, Process& process, const Step& step, Tick now) {
  if (step.phase == 0 || state.job.breakdown->phases[step.phase - 1].algorithm.empty()) return;
  const Timing& timing = state.setup.timing;
  Words largest;
  for (const Operation& operation : step.operations) {
    if (state.node_of[operation.peer] != process.node)
      largest = std::max(largest, Words{operation.amount});
  }
  if (largest == Words{0}) return;
  process.processors.hold(
      checked_sum(now, timing.protocols.empty() ? timing.launch : timing.protocol(largest).launch));
}

}  // namespace

JobState::JobState(const Job& given, std::uint32_t nodes, const WorkloadSetup& given_setup)
    : job(given),
      setup(given_setup),
      origin(setup),
      cpu_times(job, setup.clock, setup.timing),
      stream_bits(
          static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(job.streams - 1)))),
      step_bits(static_cast<unsigned>(std::bit_width(
          static_cast<std::uint64_t>(std::max<std::int64_t>(job.schedule->steps(), 1) - 1)))),
      notes_steps(job.stopwatch || job.breakdown),
      notes_spans(job.breakdown != nullptr),
      ranks(job.nodes.size() * job.streams),
      processes(ranks),
      rank_of(nodes, kNoRank) {
  const auto streams = static_cast<std::uint32_t>(job.streams);
  for (std::uint32_t rank = 0; rank < processes.size(); ++rank) {
    Process& process = processes[rank];
    process.node = node_of.emplace_back(job.node_of(rank));
    process.rank = rank;
    process.stream = rank % streams;
    if (job.breakdown) process.phases.resize(job.breakdown->phases.size() + 1);
    if (process.stream == 0) rank_of[process.node.index] = rank;
  }
}

void JobState::enter(Process& process, Tick now) const {
  process.processors.hold(checked_sum(now, lead_in(job, setup.timing).total));
  process.timed_from = now;
  process.timed_until = kNever;
}

void JobState::note_step(Process& process, std::int64_t number, const Step& next, Tick now) const {
  if (const auto& stopwatch = job.stopwatch) {
    if (process.step < stopwatch->first_step && number >= stopwatch->first_step)
      enter(process, now);
    if (next.operations.empty() && !stopwatch->times_sends) process.timed_until = now;
  }
  if (std::exchange(process.phase, next.phase) != next.phase)
    await_launch(*this, process, next, now);
}

void JobState::note_span(Process& process, Activity activity, Tick from, Tick to) const {
  if (job.breakdown) {
    Process::PhaseTotals& phase = process.phases[process.phase];
    phase.time += to - from;
    if (activity == Activity::waiting) phase.waiting += to - from;
  }
  if (watcher && process.stream == 0) watcher(process.rank / job.streams, activity, from, to);
}

}  // namespace flitsim
