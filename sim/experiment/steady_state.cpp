#include "sim/experiment/steady_state.h"

#include <algorithm>
#include <utility>

#include "sim/experiment/meter.h"
#include "sim/experiment/saturation_watch.h"
#include "sim/model/prediction.h"

namespace flitsim {
namespace {

constexpr int kWarmupShares = 3;
/// Past that, the work may grow by these factors: to settle a doubt, and for messages to arrive.
constexpr double kDoubtWork = 1.25;
constexpr double kArrivalWork = 2;
/// How many times its own length a fixed window is followed to settle a doubt about saturation.
constexpr std::int64_t kMostExtension = 32;

/// In zero-load latencies. Nothing about a network can be told in less.
constexpr std::int64_t kShortestWarmup = 8;
constexpr std::int64_t kShortestWindow = 16;
/// In `TimeScales::shortest_window`: two cycles of bursts, or twenty of the rarest events.
constexpr double kWarmupWindows = 0.2;
/// In a source's gaps: how long the queues of an overloaded network take to form.
constexpr double kQueueingGaps = 32;
constexpr std::int64_t kFewestMeasured = 1000;
constexpr double kMostCorrelation = 0.5;
/// Queues are the slow part of a latency, and an interval can be trusted only once their mean is
/// known to this share of itself, or to the second share of a message's time.
constexpr double kWaitPrecision = 0.06;
constexpr double kNegligibleWait = 0.01;
/// The window over the waits' correlation time, which a random walk seldom passes.
constexpr double kFewestReturns = 10;
/// The window over the time that the longest queue took to build up.
constexpr double kFewestBuildUps = 6;
/// The window over the most that a message took beyond a typical one on the empty network.
constexpr std::int64_t kFewestDelays = 24;
/// Messages still under way will move the interval a little.
constexpr double kPrecisionMargin = 0.95;
constexpr double kNearlyFull = 0.9;
/// How many times the run so far a saturated throughput is measured for, at most.
constexpr std::int64_t kLongestThroughput = 16;

Tick divided(Tick time, std::int64_t parts) { return Tick{divide_up(time.count, parts)}; }

class SteadyState {
 public:
  explicit SteadyState(Simulation& simulation)
      : simulation_(simulation),
        run_(simulation.scenario().run()),
        limit_(run_.limit.value_or(kNever)),
        watch_(simulation) {
    const Tick startup = std::min(simulation.scenario().timing().ts, limit_);
    simulation.skip_startup(startup);
    if (run_.limit) limit_ -= startup;
  }

  RunResult measure() {
    warm_up();
    if (run_.measure) {
      measure_for(*run_.measure);
    } else if (going()) {
      measure_to_precision();
    }
    follow_measured();
    if (stop_ == Stop::limit && simulation_.measured() == 0 && !doubt_) doubt_ = Doubt::unfinished;
    simulation_.look_for_deadlock();
    // A link that is all but full makes the bound worth its cost.
    const bool nearly_full = !readings_.busiest_links.empty() &&
                             readings_.busiest_links.front().utilisation > kNearlyFull;
    watch_.look_once_more(doubt_.has_value(), doubt_ || nearly_full);
    if (!doubt_ && watch_.at_bound() && waits_vary()) doubt_ = Doubt::saturation;
    if (watch_.saturated() && !run_.measure) measure_throughput();
    return conclude();
  }

 private:
  Tick now() const { return simulation_.now(); }
  bool going() const { return !watch_.saturated() && !simulation_.deadlocked(); }
  bool at_limit() const { return now() >= limit_; }
  bool shows_slowest(Tick span, double windows = 1) const {
    return static_cast<double>(span.count) >= windows * watch_.scales().shortest_window;
  }
  bool has_lasted(std::int64_t latencies, Tick span) const {
    return simulation_.typical_model() > Tick{0} && span / simulation_.typical_model() >= latencies;
  }
  bool has_spent(double share) const {
    return !run_.limit &&
           static_cast<double>(simulation_.deliveries()) >= share * kBudgetMessages &&
           static_cast<double>(simulation_.work()) >= share * kBudgetWork;
  }

  /// One epoch, or less if `time` or the limit comes first.
  void step_towards(Tick time) {
    simulation_.advance_to(std::min({time, limit_, watch_.next_sample()}));
    if (now() < watch_.next_sample()) return;
    watch_.sample();
    simulation_.watch_for_deadlock();
  }

  /// Saturation does not cut it short.
  void run_to(Tick time) {
    while (now() < time && !at_limit() && !simulation_.deadlocked()) step_towards(time);
  }

  void warm_up() {
    simulation_.begin_phase("warming up", run_.warmup);
    if (run_.warmup) {
      run_to(*run_.warmup);
      return;
    }
    // A burst is a transient that is there to be measured.
    if (watch_.changes().first_burst < limit_) {
      run_to(watch_.changes().first_burst);
      return;
    }
    run_to(watch_.changes().last_start);
    began_ = now();
    simulation_.watch_transient();
    const Tick latest =
        run_.limit ? began_ + Tick{(limit_ - began_).count / kWarmupShares} : kNever;
    while (!simulation_.deadlocked() && now() < latest && !is_warm()) step_towards(latest);
  }

  bool is_warm() const {
    const Tick span = now() - began_;
    if (!has_lasted(kShortestWarmup, span)) return false;
    if (has_spent(1.0 / kWarmupShares)) return true;
    if (!shows_slowest(span, kWarmupWindows)) return false;
    if (!watch_.saturated()) return simulation_.transient().has_ended();
    return static_cast<double>(span.count) >= kQueueingGaps * watch_.scales().typical.gap;
  }

  void measure_for(Tick length) {
    const Tick start = now();
    const Tick end = checked_sum(start, length);
    simulation_.begin_phase("measuring", end);
    simulation_.open_window(divided(std::min(length, limit_ - start), BatchMeans::kFewestBatches));
    const Meter meter(simulation_);
    while (now() < std::min(end, latest_end(start)) && !simulation_.deadlocked()) {
      step_towards(std::min(end, latest_end(start)));
    }
    // Messages that an overloaded network holds back are not waited for, so they need no room.
    if (watch_.saturated() || watch_.in_doubt()) run_to(end);
    simulation_.close_window();
    meter.read(now(), readings_);
    stop_ = now() < end ? Stop::limit : Stop::window;
  }

  void measure_to_precision() {
    const Tick start = now();
    const Tick first_look = std::min((start - began_) * 2, limit_ - start);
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
      if (shows_slowest(span) && outlasts_queues(span) && is_precise() && !watch_.in_doubt())
        stop_ = Stop::precision;
      if (stop_ == Stop::precision || has_spent(1)) break;
    }
    simulation_.close_window();
    meter.read(now(), readings_);
    if (stop_ == Stop::limit && waits_wander()) doubt_ = Doubt::saturation;
    if (!shows_slowest(now() - start)) doubt_ = Doubt::slow_traffic;
  }

  /// Leaves time for the last measured messages to arrive within the limit.
  Tick latest_end(Tick start) const {
    if (!run_.limit) return kNever;
    const Tick room = limit_ - start;
    // Until a message has arrived, nothing is known of how long one takes.
    const Tick longest = simulation_.longest_latency();
    return limit_ - std::min(longest > Tick{0} ? longest * 2 : room, Tick{room.count / 2});
  }

  bool knows_wait(const BatchMeans::Estimate& wait) const {
    return wait.half_width <=
           std::max(kWaitPrecision * wait.mean, kNegligibleWait * watch_.scales().message_time);
  }

  /// A queue takes about wait^2 / dispersion to build up by chance. Near saturation the mean hangs
  /// on rare long ones, and a window that has missed them would look precise. Deep buffers hide
  /// them from the sources, so the window also outlasts the longest delay in the network.
  bool outlasts_queues(Tick span) const {
    if (divided(span, kFewestDelays) < simulation_.longest_latency() - simulation_.typical_model())
      return false;
    const auto wait = static_cast<double>(simulation_.longest_wait().count);
    return static_cast<double>(span.count) * watch_.scales().typical.dispersion >=
           kFewestBuildUps * wait * wait;
  }

  bool is_precise() {
    if (simulation_.measured() < kFewestMeasured) return false;
    const auto estimate = simulation_.batches().estimate();
    const auto wait = simulation_.waits().estimate();
    if (!estimate || !wait) return false;
    const double wanted = kPrecisionMargin * run_.precision * estimate->mean;
    // Correlation that stays however long the batches is periodic traffic, with next to no error.
    const double margin = estimate->correlation < kMostCorrelation ? 1 : 0.25;
    return estimate->half_width <= margin * wanted && knows_wait(*wait);
  }

  /// A full link keeps up with even arrivals, but never works off the queue that random ones leave.
  bool waits_vary() const {
    const auto wait = simulation_.waits().estimate();
    return wait && wait->half_width > kNegligibleWait * watch_.scales().message_time;
  }

  /// Whether the waits have so far gone like a random walk, as they do at the very limit.
  bool waits_wander() const {
    const auto wait = simulation_.waits().estimate();
    return wait && !knows_wait(*wait) && wait->batches >= BatchMeans::kFewestBatches / 2 &&
           wait->batches * (1 - wait->correlation) < kFewestReturns;
  }

  /// Goes on, with the load unchanged, until every measured message has arrived and there is no
  /// doubt about saturation, or until a limit leaves one of those open.
  void follow_measured() {
    simulation_.begin_phase("following the last messages");
    const Tick end = now();
    const auto work = static_cast<double>(simulation_.work());
    // However much the window took, what follows it is given some work of its own.
    const auto has_outspent = [&](double factor) {
      return has_spent(1) && static_cast<double>(simulation_.work()) > factor * work;
    };
    while (going()) {
      const bool arrived = all_measured_arrived(end);
      const bool spent =
          has_outspent(kDoubtWork) || (run_.measure && now().count / kMostExtension >= end.count);
      if (arrived || spent || at_limit()) {
        const bool doubtful = watch_.in_doubt();
        if (arrived && !doubtful) return;
        if (at_limit() || (spent && doubtful) || has_outspent(kArrivalWork)) {
          doubt_ = doubtful ? Doubt::saturation : doubt_.value_or(Doubt::unfinished);
          return;
        }
      }
      step_towards(arrived ? kNever
                           : now() + std::max(simulation_.hop_time(), divided(now() - end, 16)));
    }
  }

  bool all_measured_arrived(Tick end) {
    const Sources& sources = simulation_.sources();
    for (; caught_up_ < sources.talkers().size(); ++caught_up_) {
      if (simulation_.next_ready(sources.talkers()[caught_up_]) < end) return false;
    }
    // A source that waits for a reply may yet hand over a request of the window.
    if (!to_arrive_ || sources.closed_loop()) to_arrive_ = sources.total().measured;
    return simulation_.measured() >= *to_arrive_;
  }

  /// An overloaded network has no steady latency, but it has a steady throughput.
  void measure_throughput() {
    if (simulation_.deadlocked() || (readings_.load && (at_limit() || has_spent(1)))) return;
    simulation_.begin_phase("measuring the saturated throughput");
    const Tick start = now();
    const Tick warmup = std::min(start, simulation_.window().start) - began_;
    const Tick least = std::max(warmup, divided(start - began_, kLongestThroughput));
    const Tick step =
        std::max(divided(std::min(least, limit_ - start), BatchMeans::kFewestBatches), Tick{1});
    if (simulation_.window().start == kNever) simulation_.open_window(step);
    const Meter meter(simulation_);
    BatchMeans throughput(step);
    Words before = simulation_.ejected();
    // Full links deliver so evenly that a few messages give the total, but not each source's share.
    const std::int64_t enough = simulation_.deliveries() + kFewestMeasured;
    for (int sample = 1; !simulation_.deadlocked() && !at_limit(); ++sample) {
      run_to(now() + step);
      const Words after = simulation_.ejected();
      throughput.add(step * (sample - 1), (after - std::exchange(before, after)).count);
      if (sample % BatchMeans::kFewestBatches != 0) continue;
      const auto estimate = throughput.estimate();
      const Tick span = now() - start;
      if (has_spent(1) || span.count / kLongestThroughput >= (start - began_).count ||
          (simulation_.deliveries() >= enough && shows_slowest(span) &&
           estimate->half_width <= run_.precision / 2 * estimate->mean)) {
        break;
      }
    }
    meter.read(now(), readings_);
    simulation_.look_for_deadlock();
    watch_.look_once_more(false);
  }

  RunResult conclude() {
    const Window& window = simulation_.window();
    const Tick span =
        std::max(std::min(window.end, now()) - std::min(window.start, now()), Tick{1});
    RunResult result = [&] {
      if (watch_.saturated()) return simulation_.result(Status::saturated, Stop::saturation);
      if (doubt_) return simulation_.result(Status::undecided, Stop::limit);
      return simulation_.result(Status::completed, stop_, shows_slowest(span));
    }();
    if (result.status == Status::undecided) result.doubt = doubt_;
    result.load_bound = watch_.bound();
    result.predicted_latency = predict_if_cheap(simulation_.scenario(), result.flit_visits);
    result.congestion = watch_.congestion();
    result.carried = std::move(readings_);
    if (result.status != Status::completed) return result;
    // Only now is it known what the sources really created in the window.
    Meter::count_offered(simulation_, span, result.carried);
    const auto estimate = simulation_.batches().estimate();
    if (estimate && shows_slowest(span)) result.latency->ci95 = estimate->half_width;
    return result;
  }

  Simulation& simulation_;
  const RunSettings& run_;
  /// Like every time here, it leaves out the startup.
  Tick limit_;
  SaturationWatch watch_;
  /// An automatic warm-up counts from the time at which all of the load has started.
  Tick began_;
  std::optional<Doubt> doubt_;
  Stop stop_ = Stop::window;
  Carried readings_;
  /// The talkers before this one have handed over every message of the window.
  std::size_t caught_up_ = 0;
  std::optional<std::int64_t> to_arrive_;
};

}  // namespace

RunResult measure_steady_state(Simulation& simulation) { return SteadyState(simulation).measure(); }

}  // namespace flitsim
