#include "sim/experiment/limit_estimate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace flitsim {
namespace {

constexpr double kNoLoad = std::numeric_limits<double>::infinity();

/// A verdict can be wrong close to the limit. In a trial's scatter: how far the limit may be under
/// a load that completed or was undecided, and over one that saturated.
constexpr double kUnderCompleted = 0.75;
constexpr double kUnderCompletedWithJams = 2;
constexpr double kUnderUndecided = 5;
constexpr double kOverSaturated = 0.25;
/// Likewise: how much less load would have set off the same jam, and might have done so in longer
/// trials than any that were made.
constexpr double kUnderJam = 0.25;
constexpr double kUnderLines = 0.5;
/// How far past the limit a trial is placed for its drift to stand out: in scatters, and at most,
/// unless that is under a third of the way to the least overload.
constexpr double kInformative = 0.6;
constexpr double kUsualOffset = 0.025;
/// The least factor between loads while none has been too much.
constexpr double kClimb = 1.1;

/// What is expected of a parameter before any trial, as a mean and a standard deviation.
struct Prior {
  double mean;
  double deviation;
};
/// The share of a load beyond the limit that piles up. It is 1 if the throughput stays level, and
/// small if only a few sources are held back.
constexpr Prior kShortfallSlope{0.8, 0.5};
/// The drift rises about as fast as the load if all sources share the excess, and else faster.
constexpr double kLeastDriftSlope = 0.7;
/// Queues that start empty grow for a while even at the limit, by this much of a trial's scatter.
/// It is about a half for a queue on its own, and less for sources that share a bottleneck.
constexpr Prior kRounding{0.25, 0.12};
/// Queues that chance has made tend to shrink, so the drift crosses 0 this much of a trial's
/// scatter past the limit. It is most where a backlog moves from one source to another.
constexpr Prior kDriftBias{0.35, 0.3};
/// Those two are tried in so many steps to a deviation, up to two deviations either way.
constexpr int kPriorSteps = 3;
/// The share of a measurement by which it may stray from its line, besides the share by which its
/// load is off the least overload.
constexpr double kLeastBend = 0.1;
constexpr double kLeastError = 1e-4;
/// The limits that are tried go from this share of what the least overload carried, but of no less
/// than that share of its load, to this factor of its load.
constexpr double kLowestLimit = 0.7;
constexpr double kLeastCarried = 1.0 / 64;
constexpr double kHighestLimit = 1.1;
constexpr double kLimitSpacing = 1.001;
/// The rise in chi-squared at the ends of the interval, for errors that come from a dozen batches.
constexpr double kMisfitAt95 = 5;

/// Sums for a weighted line through the origin.
struct Regression {
  double xx = 0;
  double xy = 0;
  double yy = 0;

  void add(double x, double y, double weight) {
    xx += weight * x * x;
    xy += weight * x * y;
    yy += weight * y * y;
  }
  /// Chi-squared, at the best slope that is no less than this.
  double misfit(double least_slope) const {
    const double slope = xx > 0 ? std::max(xy / xx, least_slope) : least_slope;
    return yy - (2 * slope * xy) + (slope * slope * xx);
  }
};

/// The least of `misfit(value)` and the value's own misfit, over the values that the prior allows.
template <class Misfit>
double least_misfit(const Prior& prior, const Misfit& misfit) {
  double least = std::numeric_limits<double>::infinity();
  for (int step = -2 * kPriorSteps; step <= 2 * kPriorSteps; ++step) {
    const double deviations = static_cast<double>(step) / kPriorSteps;
    const double value = std::max(0.0, prior.mean + (deviations * prior.deviation));
    least = std::min(least, misfit(value) + (deviations * deviations));
  }
  return least;
}

/// Past the limit, the shortfall and the drift each rise along a line, and the limit is where both
/// start. The shortfall tells most where many sources share the overload, and the drift where a few
/// bear it.
class OverloadLines {
 public:
  /// `least` is the trial of the least overload, or the nearest to one, and outlives this.
  OverloadLines(std::span<const LoadTrial> trials, const LoadTrial& least) : least_(least) {
    for (const LoadTrial& trial : trials) {
      if (trial.status == Status::completed) continue;
      const double bend = kLeastBend + std::abs((trial.load / least.load) - 1);
      const auto weight = [&](const LoadTrial::Share& share) {
        const double variance = std::pow(share.error, 2) + std::pow(bend * share.mean, 2);
        return 1 / std::max(variance, kLeastError * kLeastError);
      };
      // The sources that are behind lose no less than the mean, unless the backlog moves about.
      const bool misleads = trial.shortfall.mean > 2 * trial.shortfall.error &&
                            trial.drift.mean < trial.shortfall.mean;
      points_.push_back({trial, weight(trial.shortfall), misleads ? 0 : weight(trial.drift)});
    }
  }

  /// The limit that fits best, and the range of those that fit nearly as well.
  LimitEstimate start() const {
    struct Fit {
      double limit;
      double misfit;
    };
    std::vector<Fit> fits;
    double limit =
        kLowestLimit * std::clamp(least_.accepted, kLeastCarried * least_.load, least_.load);
    while (limit < kHighestLimit * least_.load) {
      const auto of_shortfall = [&](double rounding) { return shortfall_misfit(limit, rounding); };
      const auto of_drift = [&](double bias) { return drift_misfit(limit, bias); };
      fits.push_back(
          {limit, least_misfit(kRounding, of_shortfall) + least_misfit(kDriftBias, of_drift)});
      limit *= kLimitSpacing;
    }
    const Fit best = std::ranges::min(fits, {}, &Fit::misfit);
    std::erase_if(fits, [&](const Fit& fit) { return fit.misfit > best.misfit + kMisfitAt95; });
    return {.load = best.limit, .low = fits.front().limit, .high = fits.back().limit};
  }

 private:
  struct Point {
    LoadTrial trial;
    double shortfall_weight;
    double drift_weight;
  };

  double shortfall_misfit(double limit, double rounding) const {
    Regression line;
    line.add(1, kShortfallSlope.mean, 1 / std::pow(kShortfallSlope.deviation, 2));
    for (const Point& point : points_) {
      const double excess = 1 - (limit / point.trial.load);
      const double corner = 2 * rounding * point.trial.scatter;
      line.add((excess + std::sqrt((excess * excess) + (corner * corner))) / 2,
               point.trial.shortfall.mean, point.shortfall_weight);
    }
    return line.misfit(0);
  }

  double drift_misfit(double limit, double bias) const {
    Regression line;
    for (const Point& point : points_) {
      line.add(1 - (limit / point.trial.load) - (bias * point.trial.scatter),
               point.trial.drift.mean, point.drift_weight);
    }
    return line.misfit(kLeastDriftSlope);
  }

  const LoadTrial& least_;
  std::vector<Point> points_;
};

/// What the trials' statuses say by themselves.
struct Verdicts {
  Verdicts(std::span<const LoadTrial> trials, double ceiling) : high(ceiling) {
    for (const LoadTrial& trial : trials) {
      if (trial.status != Status::saturated) continue;
      saturated = std::min(saturated, trial.load);
      high = std::min(high, trial.load * (1 + (kOverSaturated * trial.scatter)));
    }
    for (const LoadTrial& trial : trials) {
      // A jam can take long to form, so it overrules what was seen at a higher load.
      if (trial.load >= saturated) continue;
      const auto less = [&](double scatters) {
        return trial.load / (1 + (scatters * trial.scatter));
      };
      low = std::max(low, less(kUnderUndecided));
      if (trial.status != Status::completed) continue;
      completed = std::max(completed, trial.load);
      low = std::max(low, less(kUnderCompleted));
      low_with_jams = std::max(low_with_jams, less(kUnderCompletedWithJams));
    }
    for (const LoadTrial& trial : trials) {
      if (trial.load <= completed || (trial.status != Status::saturated && !trial.piles_up())) {
        continue;
      }
      if (overloaded == nullptr || trial.load < overloaded->load) overloaded = &trial;
    }
  }

  /// The highest load that completed, and the lowest that saturated.
  double completed = 0;
  double saturated = kNoLoad;
  /// The trial of least load above `completed` that saturated or piled up.
  const LoadTrial* overloaded = nullptr;
  /// The limit lies between these.
  double low = 0;
  double high;
  /// In place of `low`, for a network that jams.
  double low_with_jams = 0;
};

}  // namespace

LimitEstimate estimate_limit(std::span<const LoadTrial> trials, double ceiling) {
  const Verdicts seen(trials, ceiling);
  if (seen.completed >= ceiling) return {ceiling, seen.low, ceiling, ceiling};
  if (seen.overloaded == nullptr) {
    const LoadTrial highest = std::ranges::max(trials, {}, &LoadTrial::load);
    const double low = highest.status == Status::completed
                           ? seen.low
                           : std::max(seen.low, OverloadLines(trials, highest).start().low);
    const double load = std::min(highest.load, ceiling);
    return {load, std::min(low, load), ceiling, std::max(kClimb * load, (load + ceiling) / 2)};
  }

  const LimitEstimate line = OverloadLines(trials, *seen.overloaded).start();
  // Where the lines start below a load that was sustained, the network carries less once it has
  // jammed, and only the verdicts tell at which load it does. So no interval ends far below a trial
  // that was overloaded.
  const bool jams = line.load < seen.low_with_jams;
  const double scatter = std::ranges::min(trials, {}, &LoadTrial::scatter).scatter;
  const double by_line = std::min(line.low, line.load / (1 + (kUnderLines * scatter)));
  const double low = jams ? seen.low_with_jams : std::min(std::max(by_line, seen.low), seen.high);
  const double overloaded = seen.overloaded->load / (1 + (kUnderJam * seen.overloaded->scatter));
  const double high = std::min(std::max({line.high, overloaded, seen.completed}), seen.high);
  if (jams) return {(low + high) / 2, low, high, (low + high) / 2};

  const double load = std::min(std::max(line.load, low), high);
  if (line.load < seen.completed) return {load, low, high, (seen.completed + high) / 2};
  const double room = std::max(kUsualOffset, ((seen.overloaded->load / load) - 1) / 3);
  const double informative = 1 + std::min(kInformative * trials.back().scatter, room);
  // However little the lines help, a trial that saturates halves the interval.
  const double half_way = (std::max(low, load / kClimb) + seen.saturated) / 2;
  return {load, low, high, std::min(load * informative, half_way)};
}

}  // namespace flitsim
