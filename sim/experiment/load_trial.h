#pragma once

#include <cstdint>

#include "sim/experiment/result.h"
#include "sim/experiment/simulation.h"

namespace flitsim {

/// What a run at one load says of the network's limit.
struct LoadTrial {
  /// A share of the load, and its standard error.
  struct Share {
    double mean = 0;
    double error = 0;
  };

  double load = 0;
  Status status = Status::undecided;
  /// These three are of the time after the network had filled. First, the load that arrived.
  double accepted = 0;
  /// What piled up, at the sources or in the network. It is about 0 up to the limit.
  Share shortfall;
  /// The time that a source with a queue loses in each unit of time. It crosses 0 near the limit.
  Share drift;
  /// The share by which chance moves one source's load in a trial of this length.
  double scatter = 0;
  std::size_t senders = 1;
  /// Its share of the most that one trial may take.
  double cost = 0;
  /// In ticks: the run in which the cost of an answer is reckoned, usually of 100,000 cycles.
  double reference_run = 0;
  Tick time;
  std::int64_t flit_visits = 0;
  /// As in `Simulation::work`.
  std::int64_t work = 0;

  /// Whether the shortfall is more than chance explains.
  bool piles_up() const;
};

struct TrialPlan {
  /// Its length, where 1 usually tells loads apart that differ by a per cent.
  double length = 1;
  /// It ends sooner at this `LoadTrial::cost`.
  double cost = 1;
  /// Whether it also ends once it has measured an overload.
  bool ends_in_overload = true;
};

/// How many times the usual work a trial may take, for a `run.precision` finer than the default.
double trial_effort(const Scenario& scenario);

/// Finds out whether the network keeps up with the open-ended traffic, which has a sender. The
/// simulation stands at time 0 with its startup skipped. It is left fit for a trial at another
/// load.
LoadTrial try_load(Simulation& simulation, const TrialPlan& plan);

}  // namespace flitsim
