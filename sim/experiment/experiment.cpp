#include "sim/experiment/experiment.h"

#include <algorithm>
#include <array>
#include <optional>

#include "sim/experiment/meter.h"
#include "sim/experiment/overload.h"
#include "sim/experiment/simulation.h"
#include "sim/experiment/steady_state.h"
#include "sim/model/load_bound.h"

namespace flitsim {
namespace {

/// The first epoch in hop times, and each later one as a share of the busy time before it.
constexpr std::int64_t kFirstEpochHops = 16;
constexpr std::int64_t kEpochsPerRun = 8;
/// The routing steps that the load bound may take without being noticed.
constexpr double kFreeBoundSteps = 4e4;
constexpr double kBoundStepsPerVisit = 0.02;

/// Measures every message until the finite traffic ends.
RunResult run_to_the_end(Simulation& simulation) {
  const TrafficRun& traffic = simulation.sources().traffic();
  Network& network = simulation.network();
  simulation.begin_phase("running");
  simulation.open_window(Tick{1});
  const Meter meter(simulation);
  Tick busy =
      std::min(simulation.hop_time(), Tick{kLastTick.count / kFirstEpochHops / kEpochsPerRun}) *
      kFirstEpochHops * kEpochsPerRun;
  const bool has_background = !simulation.sources().senders().empty();
  std::optional<OverloadMonitor> monitor;
  if (has_background) monitor.emplace(simulation, kRunTolerance);
  while (!simulation.deadlocked() && !(has_background && traffic.finished())) {
    const Tick next = network.next_event();
    const bool empty = simulation.in_flight() == 0;
    if (next == kNever && empty) break;
    if (next != kNever && next >= kLastTick) throw_time_overflow();
    const Tick epoch{busy.count / kEpochsPerRun};
    const Tick sample = monitor ? monitor->next_sample() : kNever;
    // Idle time is skipped. Otherwise the end of a run must not hang on which events an engine has.
    const Tick start = empty && !has_background ? next : simulation.now();
    simulation.advance_to(std::min({start + epoch, sample, kLastTick}));
    if (simulation.now() == sample) {
      monitor->sample();
    } else {
      busy = std::min(busy + epoch, kLastTick);
    }
    simulation.watch_for_deadlock();
  }

  // Under an overloaded background, the mean latency would only tell how long the run was.
  const bool saturated = monitor && monitor->overloaded();
  RunResult result = saturated ? simulation.result(Status::saturated, Stop::saturation)
                               : simulation.result(Status::completed, Stop::finished);
  if (!simulation.scenario().traffic()->finite()) {
    // Open-ended traffic in which no node sends has a load, of 0, and nothing to complete.
    result.carried.load = {0, 0};
  } else if (result.status != Status::deadlocked) {
    if (!traffic.finished()) traffic.explain_stall();
    result.completion = simulation.sources().finished_at().value_or(simulation.last_delivery());
    result.end_time = result.window_end = *result.completion;
    simulation.add_jobs(result);
  }
  meter.read(has_background ? simulation.now() : result.end_time, result.carried);
  return result;
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 3> kNames{"completed", "saturated", "deadlocked"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::string_view name_of(Stop stop) {
  constexpr std::array<std::string_view, 6> kNames{"finished", "window",     "precision",
                                                   "limit",    "saturation", "deadlock"};
  return kNames.at(static_cast<std::size_t>(stop));
}

RunResult run_experiment(const Scenario& scenario, const RunOptions& options) {
  Simulation simulation(scenario, options);
  const bool ends = scenario.traffic()->finite() || simulation.sources().senders().empty();
  RunResult result = ends ? run_to_the_end(simulation) : measure_steady_state(simulation);
  if (!ends) {
    const double share = kBoundStepsPerVisit * static_cast<double>(result.flit_visits);
    result.load_bound = load_bound(scenario, std::max(kFreeBoundSteps, share));
  }
  return result;
}

}  // namespace flitsim
