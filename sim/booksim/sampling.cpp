#include "sim/booksim/sampling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/experiment/meter.h"
#include "sim/experiment/saturation_watch.h"
#include "sim/model/load_bound.h"

namespace flitsim::booksim {
namespace {

constexpr std::int64_t kMostPeriods = 1'000'000;
constexpr std::int64_t kLongestPeriod = 1'000'000'000'000;
constexpr double kLargestThreshold = 1e18;
/// While it drains, BookSim looks at `latency_thres` once in so many cycles.
constexpr std::int64_t kDrainCheck = 1000;

bool passes(double value, double threshold) { return threshold >= 0 && value > threshold; }

/// Runs open-ended traffic period by period.
class Sampler {
 public:
  Sampler(const SamplingRule& rule, Simulation& simulation, Statistics& statistics)
      : rule_(rule),
        simulation_(simulation),
        statistics_(statistics),
        watch_(simulation),
        cycle_(simulation.scenario().clock().ticks_per_unit()),
        earlier_(rule.classes.size()) {}

  SampledRun run() {
    simulation_.begin_phase("warming up");
    if (rule_.fixed_window) {
      sample_window();
    } else {
      sample_periods();
    }
    Carried carried;
    meter_->read(now(), carried);
    statistics_.stop_recording(now());
    simulation_.close_window();
    simulation_.begin_phase("draining");
    if (rule_.mode == Mode::latency) drain_recorded();
    watch_.look_once_more(true);
    const bool saturated = run_.unstable_class || watch_.saturated();
    const bool in_doubt = run_.unstable || watch_.in_doubt();
    drain_the_rest();
    simulation_.look_for_deadlock();

    run_.result = saturated  ? simulation_.result(Status::saturated, Stop::saturation)
                  : in_doubt ? simulation_.result(Status::undecided, Stop::limit)
                             : simulation_.result(Status::completed, Stop::window);
    if (run_.result.status == Status::undecided) run_.result.doubt = Doubt::saturation;
    run_.result.carried = std::move(carried);
    run_.result.load_bound = watch_.bound();
    return std::move(run_);
  }

 private:
  Tick now() const { return simulation_.now(); }
  bool going() const { return !run_.unstable && !simulation_.deadlocked(); }

  void advance(Tick span) {
    const Tick end = checked_sum(now(), span);
    while (now() < end && !simulation_.deadlocked()) {
      simulation_.advance_to(std::min(end, watch_.next_sample()));
      if (now() < watch_.next_sample()) continue;
      watch_.sample();
      simulation_.watch_for_deadlock();
    }
  }

  void clear() {
    statistics_.clear(now());
    meter_.emplace(simulation_);
  }

  void start_recording(Tick period) {
    statistics_.start_recording();
    simulation_.begin_phase("measuring");
    simulation_.open_window(Tick{period.count / BatchMeans::kFewestBatches});
  }

  void sample_window() {
    const RunSettings& window = simulation_.scenario().run();
    advance(window.warmup.value_or(Tick{0}));
    start_recording(window.measure.value_or(cycle_));
    clear();
    advance(window.measure.value_or(cycle_));
    check_stability(false);
  }

  /// The figures are cleared before every other period of the warm-up, and once after it.
  void sample_periods() {
    const Tick period = checked_product(cycle_, rule_.period);
    std::int64_t periods = 0;
    bool warm = false;
    while (!warm && going() && periods < rule_.max_periods) {
      if (periods++ % 2 == 0) clear();
      const bool settled = sample(period, &SamplingRule::Thresholds::warming_up);
      warm = rule_.warmup_periods > 0 ? periods == rule_.warmup_periods : settled;
    }
    run_.unstable = run_.unstable || !warm;
    if (!going()) return;
    start_recording(period);
    if (periods < rule_.max_periods) clear();
    for (int alike = 0; alike < kPeriodsToConverge && going() && periods++ < rule_.max_periods;) {
      alike = sample(period, &SamplingRule::Thresholds::running) ? alike + 1 : 0;
    }
  }

  /// Runs a period, and says whether every figure stayed within its threshold of the last one's.
  bool sample(Tick period, SamplingRule::Thresholds::Change SamplingRule::Thresholds::* phase) {
    advance(period);
    check_stability(false);
    bool settled = true;
    for (std::size_t index = 0; index < rule_.classes.size(); ++index) {
      if (!rule_.classes[index].measured) continue;
      const Figures figures = statistics_.figures(index, now());
      const Figures before = std::exchange(earlier_[index], figures);
      const auto moved = [&](Figures::Name name, double threshold) {
        const double mean = figures.of[name].mean;
        return passes(std::abs((mean - before.of[name].mean) / mean), threshold);
      };
      const auto& most = rule_.classes[index].*phase;
      settled = settled && !moved(Figures::accepted_flits, most.throughput) &&
                !(rule_.mode == Mode::latency && moved(Figures::packet_latency, most.latency));
    }
    return settled;
  }

  void check_stability(bool unmeasured_too) {
    if (rule_.mode != Mode::latency) return;
    for (std::size_t index = 0; index < rule_.classes.size() && !run_.unstable; ++index) {
      const SamplingRule::Thresholds& of = rule_.classes[index];
      run_.unstable = (of.measured || unmeasured_too) &&
                      passes(statistics_.latency_with_backlog(index, now()), of.unstable_latency);
      if (run_.unstable) run_.unstable_class = index;
    }
  }

  /// Goes on under load until every packet that was created before now has arrived.
  void drain_recorded() {
    const Tick end = now();
    const std::size_t classes = rule_.classes.size();
    const std::size_t queues = classes * simulation_.scenario().topology().graph.nodes();
    std::size_t drained = 0;
    const auto is_drained = [&](std::size_t queue) {
      const auto part = static_cast<std::uint32_t>(queue % classes);
      return !rule_.classes[part].measured ||
             simulation_.sources().next_ready_in(Node{queue / classes}, part) >= end;
    };
    for (std::int64_t cycles = 1; going(); ++cycles) {
      while (drained < queues && is_drained(drained)) ++drained;
      if (drained == queues && statistics_.recorded_in_flight() == 0) return;
      advance(cycle_);
      if (cycles % kDrainCheck == 0) check_stability(true);
    }
  }

  /// Lets what is under way arrive, with nothing new behind it.
  void drain_the_rest() {
    simulation_.stop_sources();
    while (going() && simulation_.in_flight() > 0) {
      const Tick next = simulation_.network().next_event();
      if (next == kNever) return;
      simulation_.advance_to(std::max(next, now()) + cycle_);
    }
  }

  const SamplingRule& rule_;
  Simulation& simulation_;
  Statistics& statistics_;
  SaturationWatch watch_;
  Tick cycle_;
  /// Since the figures were last cleared.
  std::optional<Meter> meter_;
  /// By class, at the end of the period before.
  std::vector<Figures> earlier_;
  SampledRun run_;
};

}  // namespace

SamplingRule::SamplingRule(const Settings& settings, Mode run_mode)
    : mode(run_mode),
      period(settings.integer("sample_period", 1, kLongestPeriod)),
      warmup_periods(settings.integer("warmup_periods", 0, kMostPeriods)),
      max_periods(settings.integer("max_samples", 1, kMostPeriods)) {
  if (mode != Mode::batch && max_periods < warmup_periods) {
    settings["max_samples"].reject(fmt::format("at least the {} warmup_periods", warmup_periods));
  }
  for (std::size_t index = 0; index < read_classes(settings); ++index) {
    const auto threshold = [&](std::string_view key) {
      return read_real(settings.of_class(key, index), -kLargestThreshold, kLargestThreshold);
    };
    classes.push_back({read_flag(settings.of_class("measure_stats", index)),
                       threshold("latency_thres"),
                       {threshold("warmup_thres"), threshold("acc_warmup_thres")},
                       {threshold("stopping_thres"), threshold("acc_stopping_thres")}});
  }
}

SampledRun run_sampled(const Settings& settings, const SamplingRule& rule, const Scenario& scenario,
                       RunOptions options) {
  Statistics statistics(settings, scenario,
                        rule.mode == Mode::batch ? settings.integer("batch_size", 1) : 0);
  options.probes.push_back(&statistics);
  SampledRun run;
  if (rule.mode == Mode::batch || offered_load(scenario) == 0) {
    run.result = run_experiment(scenario, options);
  } else {
    Simulation simulation(scenario, options);
    run = Sampler(rule, simulation, statistics).run();
  }
  for (std::size_t index = 0; index < rule.classes.size(); ++index) {
    run.figures.push_back(statistics.figures(index, run.result.end_time));
  }
  run.cycles = scenario.clock().units(run.result.end_time);
  return run;
}

}  // namespace flitsim::booksim
