#include "sim/experiment/load_trial.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/real.h"
#include "sim/experiment/meter.h"
#include "sim/experiment/overload.h"
#include "sim/model/load_bound.h"

namespace flitsim {
namespace {

/// A whole trial lasts this many of a source's dispersions, zero-load latencies and messages,
/// unless the flit visits or `run.limit` end it first.
constexpr double kDispersions = 2000;
constexpr double kLatencies = 200;
constexpr double kMessages = 1e5;
constexpr double kMostVisits = 1e8;
/// A network can take a while to congest, and a source can starve for a while. So no less of a
/// trial gives a verdict, unless under this share of the load arrives.
constexpr double kLeastEffort = 0.125;
constexpr double kGrossShortfall = 0.8;
/// In zero-load latencies: the time that a network takes to fill, and the shortest trial.
constexpr double kFilling = 8;
constexpr double kShortest = 16;
/// A drift counts from this many standard errors, once a lag is this many dispersions or holds.
constexpr double kSignificant = 3;
constexpr double kLongTrialLag = 16;
/// Of sqrt(dispersion / time), which is the relative error of one source's measured load.
constexpr double kResolvable = 0.3;
/// A backlog that grows by less than this share of the messages may be chance.
constexpr double kSlightExcess = 0.005;
constexpr std::int64_t kLooksPerLatency = 4;

/// Estimates the rate at which lags grow, from their steps. Each step is weighted by the lag before
/// it, which picks out the sources that have a queue without favouring those that chance put
/// behind. This is the regression of the Dickey-Fuller test.
class DriftEstimator {
 public:
  explicit DriftEstimator(const Simulation& simulation)
      : simulation_(simulation), lags_(simulation.sources().talkers().size()) {}

  void sample() {
    double growth = 0;
    double weight = 0;
    longest_lag_ = 0;
    for (std::size_t i = 0; i < lags_.size(); ++i) {
      const double lag = simulation_.lag(simulation_.sources().talkers()[i]);
      growth += lags_[i] * (lag - lags_[i]);
      weight += lags_[i] * real(simulation_.now() - sampled_);
      lags_[i] = lag;
      longest_lag_ = std::max(longest_lag_, lag);
    }
    sampled_ = simulation_.now();
    steps_.push_back({growth, weight});
    total_ = {total_.growth + growth, total_.weight + weight};
  }

  double longest_lag() const { return longest_lag_; }
  double drift() const { return total_.weight > 0 ? total_.growth / total_.weight : 0; }
  double error() const {
    double squares = 0;
    for (const Step& step : steps_) squares += std::pow(step.growth - (drift() * step.weight), 2);
    return total_.weight > 0 ? std::sqrt(squares) / total_.weight : 0;
  }

 private:
  struct Step {
    double growth = 0;
    double weight = 0;
  };

  const Simulation& simulation_;
  std::vector<double> lags_;
  double longest_lag_ = 0;
  Tick sampled_;
  std::vector<Step> steps_;
  Step total_;
};

class Trial {
 public:
  explicit Trial(Simulation& simulation)
      : simulation_(simulation),
        load_(offered_load(simulation.scenario())),
        limit_(simulation.scenario().run().limit.value_or(kLastTick)),
        earlier_visits_(simulation.network().flit_visits()),
        monitor_(simulation),
        drift_(simulation) {
    simulation.watch_transient();
    simulation.begin_phase("trying a load");
  }

  LoadTrial run(TrialAim aim) {
    std::optional<Meter> meter;
    Status status = Status::undecided;
    while (status == Status::undecided && effort() < 1 && !simulation_.deadlocked()) {
      if (!meter && latencies() >= kFilling && elapsed() >= 2 * scales().longest_hold) {
        meter.emplace(simulation_);
      }
      step();
      status = verdict(aim);
    }
    simulation_.look_for_deadlock();
    if (simulation_.deadlocked()) status = Status::deadlocked;

    Carried carried{.load = LoadSummary{load_, accepted_since_start()}};
    if (meter) meter->read(simulation_.now(), carried);
    const double scatter = std::sqrt(scales().typical.dispersion / elapsed());
    const bool informative = drift_.error() > 0 && elapsed() >= scales().shortest_window;
    return {.load = load_,
            .status = status,
            .drift = excess() > kSlightExcess ? std::max(drift_.drift(), excess()) : drift_.drift(),
            .drift_error = informative ? drift_.error() : std::max(drift_.error(), scatter),
            .accepted = carried.load->accepted,
            .resolution = kResolvable * scatter * std::sqrt(effort()),
            .effort = effort(),
            .time = simulation_.now(),
            .flit_visits = visits()};
  }

 private:
  const TimeScales& scales() const { return monitor_.scales(); }
  double elapsed() const { return real(simulation_.now()); }
  std::int64_t visits() const { return simulation_.network().flit_visits() - earlier_visits_; }
  double latencies() const {
    const Tick latency = simulation_.typical_model();
    return latency > Tick{0} ? elapsed() / real(latency) : 0;
  }

  double effort() const { return std::max(unlimited_effort(), elapsed() / real(limit_)); }
  double unlimited_effort() const {
    const double wanted = std::min(
        {elapsed() / std::max(kDispersions * scales().typical.dispersion, scales().shortest_window),
         latencies() / kLatencies, static_cast<double>(simulation_.deliveries()) / kMessages});
    const double afforded =
        std::min(static_cast<double>(visits()) / kMostVisits, latencies() / kShortest);
    return std::max(wanted, afforded);
  }

  /// To the monitor's next sample, or half way there.
  void step() {
    const Tick sample = monitor_.next_sample();
    const Tick now = simulation_.now();
    const Tick half = now + Tick{divide_up((sample - now).count, 2)};
    simulation_.advance_to(std::min(std::exchange(halved_, !halved_) ? sample : half, limit_));
    drift_.sample();
    censuses_.push_back(monitor_.census());
    if (simulation_.now() < sample) return;
    monitor_.sample();
    simulation_.watch_for_deadlock();
  }

  /// The share of the messages of the trial's later half by which the backlog has grown. Deep
  /// buffers hide that from the sources, and so does a backlog that moves from one to another.
  double excess() const {
    if (censuses_.empty()) return 0;
    const OverloadMonitor::Census& now = censuses_.back();
    const auto then = std::ranges::lower_bound(censuses_, Tick{now.time.count / 2}, {},
                                               &OverloadMonitor::Census::time);
    const double growth = now.backlog - then->backlog;
    return growth / std::max(now.taken - then->taken + std::max(growth, 0.0), 1.0);
  }

  double accepted_since_start() const {
    return Meter::load_of(simulation_.ejected(), simulation_.now(), simulation_.sources());
  }

  Status verdict(TrialAim aim) const {
    const bool ends = effort() >= 1;
    if (aim == TrialAim::throughput && !ends) return Status::undecided;
    const bool is_long =
        latencies() >= kShortest &&
        drift_.longest_lag() >
            kLongTrialLag * std::max(scales().typical.dispersion, scales().longest_hold);
    const bool drifts =
        is_long && (drift_.drift() > kSignificant * drift_.error() || monitor_.falls_short());
    if (!ends && unlimited_effort() < kLeastEffort) {
      const bool gross = drifts && accepted_since_start() < kGrossShortfall * load_;
      return gross ? Status::saturated : Status::undecided;
    }
    if (aim == TrialAim::overload || drifts || (ends && monitor_.far_behind())) {
      return Status::saturated;
    }
    const bool keeps_up =
        elapsed() >= scales().shortest_window && !monitor_.in_doubt() && excess() <= kSlightExcess;
    return keeps_up ? Status::completed : Status::undecided;
  }

  Simulation& simulation_;
  double load_;
  Tick limit_;
  std::int64_t earlier_visits_;
  OverloadMonitor monitor_;
  DriftEstimator drift_;
  std::vector<OverloadMonitor::Census> censuses_;
  bool halved_ = false;
};

/// A jam can keep itself going at a load that would not have caused it. So the sources pause until
/// the network holds what, by Little's law, it would at the same throughput with no waiting.
void clear_congestion(Simulation& simulation) {
  const Tick latency = simulation.typical_model();
  const double calm =
      static_cast<double>(simulation.deliveries()) * real(latency) / real(simulation.now());
  const Tick step = std::max(simulation.hop_time(), Tick{latency.count / kLooksPerLatency});
  simulation.stop_sources();
  while (static_cast<double>(simulation.in_flight()) > std::max(calm, 0.0) &&
         !simulation.deadlocked()) {
    simulation.advance_to(simulation.now() + step);
    simulation.watch_for_deadlock();
  }
}

}  // namespace

LoadTrial try_load(Simulation& simulation, TrialAim aim) {
  LoadTrial trial = Trial(simulation).run(aim);
  if (trial.status == Status::saturated && simulation.can_restart_traffic()) {
    const std::int64_t before = simulation.network().flit_visits();
    clear_congestion(simulation);
    trial.flit_visits += simulation.network().flit_visits() - before;
    if (simulation.deadlocked()) trial.status = Status::deadlocked;
  }
  return trial;
}

}  // namespace flitsim
