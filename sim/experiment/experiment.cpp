#include "sim/experiment/experiment.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "sim/experiment/meter.h"
#include "sim/experiment/saturation_watch.h"
#include "sim/experiment/simulation.h"
#include "sim/experiment/steady_state.h"

namespace flitsim {
namespace {

/// The first epoch in hop times, and each later one as a share of the busy time before it.
constexpr std::int64_t kFirstEpochHops = 16;
constexpr std::int64_t kEpochsPerRun = 8;
/// Once its background is overloaded, finite traffic may never end. It is followed for this many
/// flit visits, or this many times the work that showed the overload.
constexpr std::int64_t kOverloadedVisits = 20'000'000;
constexpr std::int64_t kOverloadedExtension = 4;

/// While a load changes, the watch cannot tell an overload from a burst. So a backlog that outlasts
/// the finite traffic is followed, for as long again as the run has taken. Returns whether it is
/// still there.
bool follow_backlog(Simulation& simulation, SaturationWatch& watch, Tick limit) {
  const Tick end = std::min({simulation.now() * 2, limit, kLastTick});
  while (!watch.saturated() && !simulation.deadlocked() && watch.has_backlog()) {
    if (simulation.now() >= end) return true;
    simulation.advance_to(std::min(watch.next_sample(), end));
    if (simulation.now() == watch.next_sample()) watch.sample();
    simulation.watch_for_deadlock();
  }
  return false;
}

/// Measures every message until the finite traffic ends.
RunResult run_to_the_end(Simulation& simulation) {
  const TrafficRun& traffic = simulation.sources().traffic();
  Network& network = simulation.network();
  simulation.begin_phase("running");
  simulation.open_window(Tick{1});
  simulation.start_forecast();
  const Meter meter(simulation);
  Tick busy =
      std::min(simulation.hop_time(), Tick{kLastTick.count / kFirstEpochHops / kEpochsPerRun}) *
      kFirstEpochHops * kEpochsPerRun;
  const bool has_background = !simulation.sources().senders().empty();
  std::optional<SaturationWatch> watch;
  if (has_background) watch.emplace(simulation);
  const Tick limit = simulation.scenario().run().limit.value_or(kNever);
  std::int64_t most_visits = kOverloadedVisits;
  bool cut_short = false;
  while (!simulation.deadlocked() && !(has_background && traffic.finished())) {
    const Tick next = network.next_event();
    const bool empty = simulation.in_flight() == 0;
    if (next == kNever && empty) break;
    if (next != kNever && next >= kLastTick) throw_time_overflow();
    if (watch && !watch->saturated()) {
      most_visits = std::max(most_visits, kOverloadedExtension * network.flit_visits());
    }
    // What happens at the limit itself still counts.
    cut_short = simulation.now() > limit || (watch && network.flit_visits() > most_visits);
    if (cut_short) break;
    const Tick epoch{busy.count / kEpochsPerRun};
    const Tick sample = watch ? watch->next_sample() : kNever;
    // Idle time is skipped, but the end of a run must not hang on which events an engine has. So
    // the next epoch is one of a fixed grid, and does not count if nothing moves in it.
    const bool skips = empty && !has_background;
    const Tick start = skips ? epoch * (next / epoch) : simulation.now();
    const std::int64_t visits = skips ? network.flit_visits() : 0;
    simulation.advance_to(
        std::min({start + epoch, sample, std::min(limit, kLastTick - Tick{1}) + Tick{1}}));
    if (skips && simulation.in_flight() == 0 && network.flit_visits() == visits) continue;
    if (simulation.now() == sample) {
      watch->sample();
    } else {
      busy = std::min(busy + epoch, kLastTick);
    }
    simulation.watch_for_deadlock();
  }
  cut_short = cut_short && !traffic.finished();
  if (cut_short) simulation.look_for_deadlock();
  Carried carried;
  if (watch) {
    meter.read(simulation.now(), carried);
    simulation.close_window();
    const bool was_blind = watch->changes().last > Tick{0};
    watch->look_once_more(cut_short || (was_blind && follow_backlog(simulation, *watch, limit)));
  }

  // Under an overloaded background, the mean latency would only tell how long the run was.
  RunResult result = watch && watch->saturated()
                         ? simulation.result(Status::saturated, Stop::saturation)
                     : cut_short ? simulation.result(Status::undecided, Stop::limit)
                                 : simulation.result(Status::completed, Stop::finished);
  if (result.status == Status::undecided) result.doubt = Doubt::unfinished;
  if (watch) result.congestion = watch->congestion();
  result.carried = std::move(carried);
  if (!simulation.scenario().traffic()->finite()) {
    // Open-ended traffic in which no node sends has a load, of 0, and nothing to complete.
    result.carried.load = {0, 0};
  } else if (cut_short) {
    result.end_time = result.window_end = std::min(result.end_time, limit);
  } else if (result.status != Status::deadlocked) {
    if (!traffic.finished()) traffic.explain_stall();
    result.completion = simulation.sources().finished_at().value_or(simulation.last_delivery());
    result.end_time = result.window_end = *result.completion;
    result.entries = traffic.entry_times();
    result.cut = traffic.cut_entries();
    simulation.add_jobs(result);
    if (result.jobs.size() == 1 && result.entries.size() <= 1 && result.jobs[0].job->stopwatch) {
      result.completion = result.jobs[0].start + result.jobs[0].reported;
    }
    if (watch && result.status == Status::completed && simulation.count_unsent()) {
      Meter::count_offered(simulation, std::max(simulation.window().end, Tick{1}), result.carried);
    }
  }
  if (!watch) meter.read(result.end_time, result.carried);
  return result;
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> kNames{"completed", "saturated", "deadlocked",
                                                   "undecided"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(Stop stop) {
  constexpr std::array<std::string_view, 6> kNames{"finished", "window",     "precision",
                                                   "limit",    "saturation", "deadlock"};
  return kNames.at(static_cast<std::size_t>(stop));
}

std::string_view name_of(Doubt doubt) {
  constexpr std::array<std::string_view, 3> kNames{"saturation", "slow_traffic", "unfinished"};
  return kNames.at(static_cast<std::size_t>(doubt));
}

RunResult run_experiment(const Scenario& scenario, const RunOptions& options) {
  Simulation simulation(scenario, options);
  const bool ends = scenario.traffic()->finite() || simulation.sources().senders().empty();
  return ends ? run_to_the_end(simulation) : measure_steady_state(simulation);
}

}  // namespace flitsim
