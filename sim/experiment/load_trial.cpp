#include "sim/experiment/load_trial.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/real.h"
#include "sim/experiment/meter.h"
#include "sim/experiment/overload.h"
#include "sim/model/load_bound.h"

namespace flitsim {
namespace {

/// A trial of length 1 lasts this many of a source's dispersions, zero-load latencies and messages.
constexpr double kDispersions = 2000;
constexpr double kLatencies = 200;
constexpr double kMessages = 1e5;
/// The least that a reference run lasts.
constexpr double kReferenceCycles = 1e5;
constexpr double kReferenceDispersions = 500;
constexpr double kReferenceWindows = 4;
/// A trial of cost 1 lasts this many reference runs, or takes the first amount of work and some
/// dispersions, or takes the second amount.
constexpr double kTrialRuns = 1.2;
constexpr double kMuchWork = 2e7;
constexpr double kFewDispersions = 250;
constexpr double kMostWork = 1e8;
/// Those are for this `run.precision`. A finer one multiplies them, but by no more than the second.
constexpr double kUsualPrecision = 0.01;
constexpr double kMostEffort = 100;
/// In zero-load latencies: the shortest trial, and the shortest at a load that may be sustained.
constexpr double kShortest = 16;
constexpr double kSettled = 32;
/// A network can take a while to congest, and a source can starve for a while. So no shorter trial
/// ends in overload, unless this share of the load piles up.
constexpr double kLeastLength = 0.125;
constexpr double kGrossShortfall = 0.2;
/// An overload has been measured once its shortfall is this many standard errors.
constexpr double kMeasured = 10;
/// A shortfall under this share of the load, or under so many standard errors, may be chance.
constexpr double kSlightShortfall = 0.0025;
constexpr double kSignificant = 3;
/// The first quarter of a trial is left out, and the rest is cut into batches.
constexpr std::int64_t kTrialParts = 16;
constexpr std::int64_t kPartsLeftOut = 4;
constexpr std::size_t kFewestBatches = 4;
constexpr std::int64_t kLooksPerLatency = 4;

/// Follows what the sources create, what they hand over and what arrives.
class Backlog {
 public:
  explicit Backlog(Simulation& simulation)
      : simulation_(simulation), queues_(simulation.sources().talkers().size()) {
    for (const Sources::Sender& sender : simulation.sources().senders()) {
      rate_ += sender.load / sender.tw;
    }
    samples_.push_back({.arrived = simulation.ejected()});
  }

  void sample() {
    const Sources& sources = simulation_.sources();
    Totals totals = samples_.back();
    const double step = real(simulation_.now() - totals.time);
    double created = 0;
    for (std::size_t i = 0; i < queues_.size(); ++i) {
      const Node node = sources.talkers()[i];
      const Queue now{simulation_.lag(node), sources.tally(node).words};
      const Queue before = std::exchange(queues_[i], now);
      double lost = now.lag - before.lag;
      // Without replies, the words sent tell the same but for the noise of the source's arrivals.
      if (!sources.closed_loop()) {
        const double rate = sources.senders()[i].load / sources.senders()[i].tw;
        lost = step - (real(now.sent - before.sent) / rate);
        created += real(now.sent) + (now.lag * rate);
      }
      totals.lost += before.lag * lost;
      totals.weight += before.lag * step;
    }
    totals.time = simulation_.now();
    totals.arrived = simulation_.ejected();
    if (!sources.closed_loop()) totals.surplus = (created / rate_) - real(totals.time);
    samples_.push_back(totals);
  }

  /// Fills in the accepted load, the shortfall and the drift.
  void read(LoadTrial& into) const {
    const Totals all = after(kTrialParts) - after(kPartsLeftOut);
    std::vector<Totals> batches;
    for (std::int64_t part = kPartsLeftOut; part < kTrialParts; ++part) {
      const Totals batch = after(part + 1) - after(part);
      if (batch.time > Tick{0}) batches.push_back(batch);
    }
    into.shortfall = into.drift = {.error = 1};
    if (batches.empty()) return;
    into.accepted = Meter::load_of(all.arrived, all.time, simulation_.sources());
    if (batches.size() < kFewestBatches) return;
    into.shortfall = shortfall(all, batches);
    // Sources that wait for the network never create what it does not carry.
    if (simulation_.scenario().traffic()->throttled()) into.shortfall.mean = 0;
    if (all.weight > 0) into.drift = drift(all, batches);
  }

 private:
  struct Queue {
    double lag = 0;
    Words sent;
  };
  struct Totals {
    Tick time;
    Words arrived;
    /// The ticks by which the words created are ahead of the load that was set.
    double surplus = 0;
    /// The ticks that sources have lost and that have passed, each times the lag before.
    double lost = 0;
    double weight = 0;

    Totals operator-(const Totals& other) const {
      return {time - other.time, arrived - other.arrived, surplus - other.surplus,
              lost - other.lost, weight - other.weight};
    }
  };

  const Totals& after(std::int64_t parts) const {
    const Tick end = samples_.back().time;
    const Tick left{end.count / kTrialParts * (kTrialParts - parts)};
    return *std::ranges::lower_bound(samples_, end - left, {}, &Totals::time);
  }

  /// What arrived can be taken from what the sources created, or from what they were set to create.
  /// The first has the noise of the sources that are behind, and the second that of those that keep
  /// up. This is the mix of the two that scatters least.
  LoadTrial::Share shortfall(const Totals& all, const std::vector<Totals>& batches) const {
    const double span = real(all.time);
    double missings = 0;
    double surpluses = 0;
    double products = 0;
    for (const Totals& batch : batches) {
      const double share = real(batch.time) / span;
      const double missing = ((share * real(all.arrived)) - real(batch.arrived)) / rate_;
      const double surplus = batch.surplus - (share * all.surplus);
      missings += missing * missing;
      surpluses += surplus * surplus;
      products += missing * surplus;
    }
    const double mix = surpluses > 0 ? std::clamp(-products / surpluses, 0.0, 1.0) : 0;
    const double squares = std::max(0.0, missings + (2 * mix * products) + (mix * mix * surpluses));
    const auto count = static_cast<double>(batches.size());
    return {1 - (((real(all.arrived) / rate_) - (mix * all.surplus)) / span),
            std::sqrt(squares * count / (count - 2)) / span};
  }

  /// Weighting each step by the lag before it picks out the sources that have a queue, without
  /// favouring those that chance puts behind. This is the regression of the Dickey-Fuller test.
  static LoadTrial::Share drift(const Totals& all, const std::vector<Totals>& batches) {
    const double mean = all.lost / all.weight;
    double squares = 0;
    for (const Totals& batch : batches) squares += std::pow(batch.lost - (mean * batch.weight), 2);
    const auto count = static_cast<double>(batches.size());
    return {mean, std::sqrt(squares * count / (count - 1)) / all.weight};
  }

  Simulation& simulation_;
  /// The words per tick that all sources are set to offer.
  double rate_ = 0;
  /// One for each of `Sources::talkers`.
  std::vector<Queue> queues_;
  std::vector<Totals> samples_;
};

/// In ticks: 100,000 cycles, or longer for traffic that varies too slowly to be judged in those.
double reference_run(const Simulation& simulation, const TimeScales& scales) {
  const Scenario& scenario = simulation.scenario();
  // Where times have units, a cycle is the time of a flit.
  const double cycle =
      scenario.clock().physical()
          ? simulation.sources().senders().front().tw * real(scenario.network().framing.flit)
          : static_cast<double>(scenario.clock().ticks_per_unit());
  return std::max({kReferenceCycles * cycle, kReferenceDispersions * scales.typical.dispersion,
                   kReferenceWindows * scales.shortest_window,
                   kLatencies * real(simulation.typical_model())});
}

class Trial {
 public:
  Trial(Simulation& simulation, std::int64_t earlier_work)
      : simulation_(simulation),
        limit_(simulation.scenario().run().limit.value_or(kLastTick)),
        earlier_work_(earlier_work),
        monitor_(simulation),
        backlog_(simulation) {
    simulation.watch_transient();
    simulation.begin_phase("trying a load");
  }

  LoadTrial run(const TrialPlan& plan) {
    while (simulation_.now() < limit_ && !simulation_.deadlocked() && !has_done(plan)) step();
    simulation_.look_for_deadlock();
    LoadTrial trial{.load = offered_load(simulation_.scenario()),
                    .scatter = std::sqrt(dispersion() / elapsed()),
                    .senders = simulation_.sources().senders().size(),
                    .cost = std::max(cost(), elapsed() / real(limit_)),
                    .reference_run = reference_run(simulation_, scales()),
                    .time = simulation_.now()};
    backlog_.read(trial);
    trial.status = verdict(trial);
    return trial;
  }

 private:
  const TimeScales& scales() const { return monitor_.scales(); }
  double elapsed() const { return real(simulation_.now()); }
  /// Even where messages come evenly, the network serves them unevenly.
  double dispersion() const {
    return std::max(scales().typical.dispersion, scales().typical.gap / 2);
  }
  double latencies() const {
    const Tick latency = simulation_.typical_model();
    return latency > Tick{0} ? elapsed() / real(latency) : 0;
  }

  double length() const {
    return std::min({elapsed() / std::max(kDispersions * dispersion(), scales().shortest_window),
                     latencies() / kLatencies,
                     static_cast<double>(simulation_.deliveries()) / kMessages});
  }
  double cost() const {
    const auto work = static_cast<double>(simulation_.work() - earlier_work_);
    return std::max({elapsed() / (kTrialRuns * reference_run(simulation_, scales())),
                     std::min(work / kMuchWork, elapsed() / (kFewDispersions * dispersion())),
                     work / kMostWork}) /
           trial_effort(simulation_.scenario());
  }

  void step() {
    simulation_.advance_to(std::min(monitor_.next_sample(), limit_));
    backlog_.sample();
    if (simulation_.now() < monitor_.next_sample()) return;
    monitor_.sample();
    simulation_.watch_for_deadlock();
  }

  bool overloaded() const { return monitor_.overloaded() || monitor_.far_behind(); }

  bool has_done(const TrialPlan& plan) const {
    if (latencies() < kShortest) return false;
    if (cost() >= 1) return true;
    const bool settled = latencies() >= kSettled && elapsed() >= scales().shortest_window;
    if (settled && (length() >= plan.length || cost() >= plan.cost)) return true;
    if (!plan.ends_in_overload || !overloaded()) return false;
    LoadTrial so_far;
    backlog_.read(so_far);
    const auto [shortfall, error] = so_far.shortfall;
    return shortfall > kMeasured * error &&
           (shortfall > kGrossShortfall || (settled && length() >= kLeastLength));
  }

  Status verdict(const LoadTrial& trial) const {
    if (simulation_.deadlocked()) return Status::deadlocked;
    if (overloaded()) return Status::saturated;
    // Deep buffers hide an overload from the sources, and so does a backlog that moves among them.
    const bool keeps_up = latencies() >= kShortest && elapsed() >= scales().shortest_window &&
                          !monitor_.in_doubt() && !trial.piles_up();
    return keeps_up ? Status::completed : Status::undecided;
  }

  Simulation& simulation_;
  Tick limit_;
  std::int64_t earlier_work_;
  OverloadMonitor monitor_;
  Backlog backlog_;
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

bool LoadTrial::piles_up() const {
  return shortfall.mean > std::max(kSlightShortfall, kSignificant * shortfall.error);
}

double trial_effort(const Scenario& scenario) {
  return std::clamp(std::pow(kUsualPrecision / scenario.run().precision, 2), 1.0, kMostEffort);
}

LoadTrial try_load(Simulation& simulation, const TrialPlan& plan) {
  const std::int64_t earlier_visits = simulation.network().flit_visits();
  const std::int64_t earlier_work = simulation.work();
  LoadTrial trial = Trial(simulation, earlier_work).run(plan);
  const bool congested = trial.status == Status::saturated || trial.shortfall.mean > trial.scatter;
  if (congested && simulation.can_restart_traffic()) {
    clear_congestion(simulation);
    if (simulation.deadlocked()) trial.status = Status::deadlocked;
  }
  trial.flit_visits = simulation.network().flit_visits() - earlier_visits;
  trial.work = simulation.work() - earlier_work;
  return trial;
}

}  // namespace flitsim
