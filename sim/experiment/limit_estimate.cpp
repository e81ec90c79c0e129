#include "sim/experiment/limit_estimate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace flitsim {
namespace {

// A trial of finite length blurs the limit in proportion to its scatter. These are in that unit,
// and were fitted to long runs of small networks.

/// Queues that start empty grow for a while even at the limit, so the shortfall there is this much.
constexpr double kRounding = 0.25;
/// Sources that chance has put behind gain on the others, so among many the drift crosses 0 this
/// far past the limit.
constexpr double kDriftBias = 0.7;
/// How far those two can be off for a given network, which no number of trials averages out.
constexpr double kBlur = 0.6;
/// How far under a load that completed the estimate may be, and the interval, and the interval of a
/// network that had yet to jam.
constexpr double kEstimateUnderCompleted = 0.5;
constexpr double kUnderCompleted = 0.75;
constexpr double kUnderUnjammed = 2;
/// How far past the limit a trial is placed for its overload to stand out.
constexpr double kInformative = 0.8;

/// The most by which it is placed past the limit, as a share, since the lines bend further out.
constexpr double kMostOffset = 0.025;
/// A network is said to jam if it then carries less than this share of what it sustains.
constexpr double kJammed = 0.95;
/// The least factor between loads while none has been too much.
constexpr double kClimb = 1.1;
/// The load beyond the limit is expected to pile up, give or take this share. Less does if only a
/// few sources are held back, and more if the throughput falls.
constexpr double kShortfallSlopeError = 0.35;
/// The drift rises about as fast as the load if all sources share the excess, and else faster.
constexpr double kLeastDriftSlope = 0.7;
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

  void add(double x, double y, double variance) {
    xx += x * x / variance;
    xy += x * y / variance;
    yy += y * y / variance;
  }
  /// Chi-squared, at the best slope that is no less than this.
  double misfit(double least_slope) const {
    const double slope = xx > 0 ? std::max(xy / xx, least_slope) : least_slope;
    return yy - (2 * slope * xy) + (slope * slope * xx);
  }
};

/// Short queues shrink at a rate that has little to do with the limit. And the sources that are
/// behind lose no less than the mean, unless the backlog moves from one to another.
bool drift_misleads(const LoadTrial& trial) {
  return trial.status == Status::completed ||
         (trial.shortfall.mean > 2 * trial.shortfall.error &&
          trial.drift.mean + trial.drift.error < trial.shortfall.mean);
}

/// Past the limit, the shortfall and the drift each rise along a line. This is the chi-squared of
/// both lines if they start at `limit`. The shortfall tells most where many sources share the
/// overload, and the drift where a few bear it.
double misfit_of_lines(double limit, std::span<const LoadTrial> trials, const LoadTrial& least) {
  Regression shortfall;
  Regression drift;
  shortfall.add(1, 1, kShortfallSlopeError * kShortfallSlopeError);
  for (const LoadTrial& trial : trials) {
    const double bend = kLeastBend + std::abs((trial.load / least.load) - 1);
    const auto variance = [&](const LoadTrial::Share& share) {
      return std::pow(std::max(std::hypot(share.error, bend * share.mean), kLeastError), 2);
    };
    const double excess = 1 - (limit / trial.load);
    const double rounded = (excess + std::hypot(excess, 2 * kRounding * trial.scatter)) / 2;
    shortfall.add(rounded, trial.shortfall.mean, variance(trial.shortfall));
    if (drift_misleads(trial)) continue;
    const double bias = kDriftBias * (1 - (1 / std::sqrt(trial.senders)));
    drift.add(excess - (bias * trial.scatter), trial.drift.mean, variance(trial.drift));
  }
  return shortfall.misfit(0) + drift.misfit(kLeastDriftSlope);
}

/// The limit that fits best, and the range of those that fit nearly as well. `least` is the trial
/// of the least overload, or the nearest to one.
LimitEstimate start_of_lines(std::span<const LoadTrial> trials, const LoadTrial& least) {
  struct Fit {
    double limit;
    double misfit;
  };
  std::vector<Fit> fits;
  double limit = kLowestLimit * std::clamp(least.accepted, kLeastCarried * least.load, least.load);
  while (limit < kHighestLimit * least.load) {
    fits.push_back({limit, misfit_of_lines(limit, trials, least)});
    limit *= kLimitSpacing;
  }
  const Fit best = std::ranges::min(fits, {}, &Fit::misfit);
  std::erase_if(fits, [&](const Fit& fit) { return fit.misfit > best.misfit + kMisfitAt95; });
  const double blur = kBlur * least_scatter(trials) * best.limit;
  return {.load = best.limit,
          .low = best.limit - std::hypot(best.limit - fits.front().limit, blur),
          .high = best.limit + std::hypot(fits.back().limit - best.limit, blur)};
}

/// What the trials' statuses say by themselves.
struct Verdicts {
  explicit Verdicts(std::span<const LoadTrial> trials) {
    for (const LoadTrial& trial : trials) {
      if (trial.status == Status::saturated) saturated = std::min(saturated, trial.load);
    }
    for (const LoadTrial& trial : trials) {
      // A jam can take long to form, so it overrules what was seen at a higher load.
      if (trial.status != Status::completed || trial.load >= saturated) continue;
      completed = std::max(completed, trial.load);
      const auto less = [&](double scatters) {
        return trial.load / (1 + (scatters * trial.scatter));
      };
      least_estimate = std::max(least_estimate, less(kEstimateUnderCompleted));
      low = std::max(low, less(kUnderCompleted));
      low_with_jams = std::max(low_with_jams, less(kUnderUnjammed));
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
  double saturated = std::numeric_limits<double>::infinity();
  /// The trial of least load above `completed` that saturated or piled up.
  const LoadTrial* overloaded = nullptr;
  /// A short trial can complete a little past the limit, so this is under `completed`.
  double least_estimate = 0;
  /// The limit is no lower than the first, or than the second if the network jams.
  double low = 0;
  double low_with_jams = 0;
};

}  // namespace

double least_scatter(std::span<const LoadTrial> trials) {
  return std::ranges::min(trials, {}, &LoadTrial::scatter).scatter;
}

LimitEstimate estimate_limit(std::span<const LoadTrial> trials, double ceiling) {
  const Verdicts seen(trials);
  if (seen.completed >= ceiling) return {ceiling, seen.low, ceiling, ceiling};
  if (seen.overloaded == nullptr) {
    const LoadTrial highest = std::ranges::max(trials, {}, &LoadTrial::load);
    const double low = highest.status == Status::completed
                           ? seen.low
                           : std::max(seen.low, start_of_lines(trials, highest).low);
    const double load = std::min(highest.load, ceiling);
    return {load, std::min(low, load), ceiling, std::max(kClimb * load, (load + ceiling) / 2)};
  }

  const LimitEstimate lines = start_of_lines(trials, *seen.overloaded);
  // A network that has jammed carries less than a load that it had sustained, and only the verdicts
  // tell at which load it jams.
  if (std::min(lines.load, seen.overloaded->accepted) < seen.low_with_jams) {
    const double high = std::min(seen.overloaded->load, ceiling);
    const double middle = (seen.low_with_jams + high) / 2;
    LimitEstimate found{middle, seen.low_with_jams, high, middle};
    if (seen.overloaded->accepted < kJammed * found.low) found.jammed = seen.overloaded->accepted;
    return found;
  }

  const double most = std::min(seen.saturated, ceiling);
  const double load = std::clamp(lines.load, seen.least_estimate, most);
  const double low = std::max(seen.low, std::min(load, lines.load) - (lines.load - lines.low));
  // The lines bend, so they rule out only half of the way to the least overload, and none of it if
  // they start under a load that completed.
  const double overload = seen.overloaded->load;
  const double open = lines.load < seen.completed ? overload : (load + overload) / 2;
  const double high = std::min(std::max(load + (lines.high - lines.load), open), most);
  const double informative = 1 + std::min(kInformative * trials.back().scatter, kMostOffset);
  // However little the lines help, a trial that saturates halves the interval.
  const double half_way = (std::max(low, load / kClimb) + seen.saturated) / 2;
  return {load, low, high, std::min(std::max(load * informative, (load + high) / 2), half_way)};
}

}  // namespace flitsim
