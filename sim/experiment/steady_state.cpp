#include "sim/experiment/steady_state.h"

#include <algorithm>
#include <utility>

#include "sim/experiment/meter.h"
#include "sim/experiment/overload.h"

namespace flitsim {
namespace {

constexpr double kTrialTolerance = 0.005;

/// What `auto` may spend without `run.limit`: it stops once it is past both.
constexpr double kBudgetVisits = 2e8;
constexpr double kBudgetMessages = 1e4;
constexpr int kWarmupShares = 3;
constexpr double kTrialBudget = 0.25;
constexpr std::int64_t kTrialMessages = 100'000;
/// How many times its own length a fixed window is followed to settle a doubt about saturation.
constexpr std::int64_t kMostExtension = 32;

/// In zero-load latencies. Nothing about a network can be told in less.
constexpr std::int64_t kShortestWarmup = 8;
constexpr std::int64_t kShortestWindow = 16;
constexpr std::int64_t kFewestMeasured = 1000;
constexpr double kMostCorrelation = 0.3;
/// Messages still under way will move the interval a little.
constexpr double kPrecisionMargin = 0.95;
constexpr int kMostThroughputSamples = 512;

Tick divided(Tick time, std::int64_t parts) { return Tick{divide_up(time.count, parts)}; }

class SteadyState {
 public:
  SteadyState(Simulation& simulation, double tolerance)
      : simulation_(simulation),
        run_(simulation.scenario().run()),
        monitor_(simulation, tolerance) {
    simulation.skip_startup();
    // The startup counts against the limit, unless that would leave nothing to measure.
    const Tick ts = simulation.scenario().timing().ts;
    if (run_.limit && *run_.limit - ts > run_.warmup.value_or(Tick{0})) *run_.limit -= ts;
  }

  RunResult measure() {
    warm_up();
    if (run_.measure) {
      measure_for(*run_.measure);
    } else if (going()) {
      measure_to_precision();
    }
    follow_measured();
    simulation_.look_for_deadlock();
    if (saturated_ && !run_.measure) measure_throughput();
    return conclude();
  }

  Status try_load() {
    simulation_.begin_phase("trying a load");
    simulation_.watch_transient();
    while (going()) {
      step_towards(run_.limit.value_or(kNever));
      const bool spent = has_spent(kTrialBudget) || at_limit();
      const bool seen_enough = (spent || simulation_.deliveries() >= kTrialMessages) &&
                               has_lasted(kShortestWindow, now());
      if (seen_enough && !monitor_.in_doubt()) break;
      if ((seen_enough && spent) || at_limit()) {
        saturated_ = saturated_ || monitor_.probably_overloaded();
        break;
      }
    }
    simulation_.look_for_deadlock();
    if (simulation_.deadlocked()) return Status::deadlocked;
    return saturated_ ? Status::saturated : Status::completed;
  }

 private:
  Tick now() const { return simulation_.now(); }
  bool going() const { return !saturated_ && !simulation_.deadlocked(); }
  bool at_limit() const { return run_.limit && now() >= *run_.limit; }
  bool has_lasted(std::int64_t latencies, Tick span) const {
    return simulation_.typical_model() > Tick{0} && span / simulation_.typical_model() >= latencies;
  }
  bool has_spent(double share) const {
    return !run_.limit &&
           static_cast<double>(simulation_.deliveries()) >= share * kBudgetMessages &&
           static_cast<double>(simulation_.network().flit_visits()) >= share * kBudgetVisits;
  }

  /// One epoch, or less if `time` comes first.
  void step_towards(Tick time) {
    simulation_.advance_to(std::min(time, monitor_.next_sample()));
    if (now() < monitor_.next_sample()) return;
    monitor_.sample();
    saturated_ = saturated_ || monitor_.overloaded();
    simulation_.watch_for_deadlock();
  }

  /// Saturation does not cut it short.
  void run_to(Tick time) {
    while (now() < time && !simulation_.deadlocked()) step_towards(time);
  }

  void warm_up() {
    simulation_.begin_phase("warming up", run_.warmup);
    if (run_.warmup) {
      run_to(*run_.warmup);
      return;
    }
    simulation_.watch_transient();
    const Tick latest = run_.limit ? Tick{run_.limit->count / kWarmupShares} : kNever;
    while (going() && now() < latest) {
      step_towards(latest);
      if (!has_lasted(kShortestWarmup, now())) continue;
      if (has_spent(1.0 / kWarmupShares)) return;
      if (simulation_.transient().has_ended() && !monitor_.in_doubt()) return;
    }
  }

  void measure_for(Tick length) {
    const Tick end = checked_sum(now(), length);
    simulation_.begin_phase("measuring", end);
    simulation_.open_window(divided(length, BatchMeans::kFewestBatches));
    const Meter meter(simulation_);
    run_to(end);
    simulation_.close_window();
    meter.read(now(), readings_);
    stop_ = Stop::window;
  }

  void measure_to_precision() {
    const Tick start = now();
    const Tick first_look = std::min(start * 2, run_.limit.value_or(kNever) - start);
    simulation_.begin_phase("measuring");
    simulation_.open_window(Tick{first_look.count / BatchMeans::kFewestBatches});
    const Meter meter(simulation_);
    stop_ = Stop::limit;
    while (going() && now() < latest_end(start)) {
      const Tick boundary = start + simulation_.batches().next_boundary(now() - start);
      step_towards(std::min(boundary, latest_end(start)));
      const Tick span = now() - start;
      if (now() < boundary || !simulation_.batches().has_enough_batches(span) ||
          !has_lasted(kShortestWindow, span)) {
        continue;
      }
      if (is_precise() && !monitor_.in_doubt()) stop_ = Stop::precision;
      if (stop_ == Stop::precision || has_spent(1)) break;
    }
    simulation_.close_window();
    meter.read(now(), readings_);
  }

  /// Leaves time for the last measured messages to arrive within the limit.
  Tick latest_end(Tick start) const {
    if (!run_.limit) return kNever;
    const Tick room = *run_.limit - start;
    return *run_.limit - std::min(simulation_.longest_latency() * 2, Tick{room.count / 2});
  }

  bool is_precise() {
    if (simulation_.measured() < kFewestMeasured) return false;
    const auto estimate = simulation_.batches().estimate();
    if (!estimate) return false;
    const double wanted = kPrecisionMargin * run_.precision * estimate->mean;
    // Correlation that stays however long the batches is periodic traffic, with next to no error.
    return estimate->half_width <= (estimate->correlation < kMostCorrelation ? wanted : wanted / 4);
  }

  /// Goes on, with the load unchanged, until every measured message has arrived and there is no
  /// doubt about saturation.
  void follow_measured() {
    simulation_.begin_phase("following the last messages");
    const Tick end = now();
    while (going()) {
      const bool arrived = all_measured_arrived(end);
      if (arrived && !monitor_.in_doubt()) return;
      if (at_limit() || has_spent(1) || (run_.measure && now() / end >= kMostExtension)) {
        saturated_ = monitor_.probably_overloaded();
        if (arrived || saturated_) return;
      }
      const Tick step = std::max(simulation_.hop_time(), divided(now() - end, 16));
      step_towards(arrived ? std::max(run_.limit.value_or(kNever), now() + step) : now() + step);
    }
  }

  bool all_measured_arrived(Tick end) {
    const Sources& sources = simulation_.sources();
    for (; caught_up_ < sources.senders().size(); ++caught_up_) {
      if (simulation_.next_ready(sources.senders()[caught_up_].node) < end) return false;
    }
    if (!to_arrive_) to_arrive_ = sources.total().measured;
    return simulation_.measured() >= *to_arrive_;
  }

  /// An overloaded network has no steady latency, but it has a steady throughput.
  void measure_throughput() {
    if (simulation_.deadlocked() || (readings_.load && (at_limit() || has_spent(1)))) return;
    simulation_.begin_phase("measuring the saturated throughput");
    const Tick start = now();
    const Tick room = run_.limit.value_or(kNever) - start;
    const Tick step = divided(std::min(start, room), BatchMeans::kFewestBatches);
    if (simulation_.window().start == kNever) simulation_.open_window(step);
    const Meter meter(simulation_);
    BatchMeans throughput(step);
    Words before = Meter::ejected(simulation_);
    for (int sample = 1; sample <= kMostThroughputSamples; ++sample) {
      run_to(std::min(now() + step, run_.limit.value_or(kNever)));
      const Words after = Meter::ejected(simulation_);
      throughput.add(step * (sample - 1), (after - std::exchange(before, after)).count);
      if (simulation_.deadlocked() || at_limit()) break;
      if (sample < BatchMeans::kFewestBatches) continue;
      const auto estimate = throughput.estimate();
      if (has_spent(1) || estimate->half_width <= run_.precision / 2 * estimate->mean) break;
    }
    meter.read(now(), readings_);
    simulation_.look_for_deadlock();
  }

  RunResult conclude() {
    RunResult result = saturated_ ? simulation_.result(Status::saturated, Stop::saturation)
                                  : simulation_.result(Status::completed, stop_);
    result.carried = std::move(readings_);
    if (result.status != Status::completed) return result;
    // Only now is it known what the sources really created in the window.
    const Sources& sources = simulation_.sources();
    result.carried.load->offered = Meter::load_of(sources.total().measured_words,
                                                  result.window_end - result.window_start, sources);
    const auto estimate = simulation_.batches().estimate();
    if (estimate) result.latency->ci95 = estimate->half_width;
    return result;
  }

  Simulation& simulation_;
  RunSettings run_;
  OverloadMonitor monitor_;
  bool saturated_ = false;
  Stop stop_ = Stop::window;
  Carried readings_;
  /// The senders before this one have handed over every message of the window.
  std::size_t caught_up_ = 0;
  std::optional<std::int64_t> to_arrive_;
};

}  // namespace

RunResult measure_steady_state(Simulation& simulation) {
  return SteadyState(simulation, kRunTolerance).measure();
}

Status try_load(Simulation& simulation) {
  return SteadyState(simulation, kTrialTolerance).try_load();
}

}  // namespace flitsim
