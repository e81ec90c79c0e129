#include "sim/sweep/automatic_curve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/read.h"
#include "core/real.h"
#include "sim/experiment/steady_state.h"
#include "traffic/injection/injection.h"

namespace flitsim {
namespace {

/// Of the most that sources can offer. It leaves room for two distinct loads above.
constexpr double kHighestKnee = 0.98;

/// Work is counted in reference runs at this share of the saturation load. A curve may take so
/// much with its search, and its points may take so much whatever the search took.
constexpr double kReferenceShare = 0.95;
constexpr double kCurveWork = 8.75;
constexpr double kLeastPointsWork = 5.25;

/// A point's part of the work. Queues scatter more and settle more slowly as they grow, so it goes
/// with the waiting time. Light loads get some for their few messages.
double weight_of(double share) {
  constexpr double kLightWeight = 1.25;
  constexpr double kOverloadWeight = 3;
  return share > 1 ? kOverloadWeight : kLightWeight + (share / (1 - share));
}

/// In dispersions: the time in which a run can tell on which side of saturation it is.
double time_to_decide(double share) {
  constexpr double kDeviationsUnder = 3;
  constexpr double kDeviationsOver = 3.5;
  return std::pow((share > 1 ? kDeviationsOver : kDeviationsUnder) / (1 - share), 2);
}

/// Long messages and bursts make queues long at lower loads, and slow to settle. The points then
/// stand further from saturation, so that they take no longer to decide.
double spread_out(double share, const Field& curve) {
  constexpr double kDispersionsInARun = 1500;
  const double runs =
      kDispersionsInARun * curve["dispersion"].number() / curve["reference_run"].number();
  const double factor = std::sqrt(std::max(1.0, runs));
  return share > 1 ? 1 + (factor * (share - 1)) : share / (share + (factor * (1 - share)));
}

}  // namespace

Field curve_record(const SaturationSearch& search) {
  const double load = search.set_load;
  const LoadTrial& last = search.trials.back();
  double work = 0;
  for (const LoadTrial& trial : search.trials) work += static_cast<double>(trial.work);
  const double per_tick = static_cast<double>(last.work) / real(last.time);
  // Times are in ticks, and rates are at the saturation load.
  return Field::object({{"load", load},
                        {"search_work", work},
                        {"work_per_tick", per_tick * std::max(1.0, load / last.load)},
                        {"dispersion", last.scatter * last.scatter * real(last.time)},
                        {"reference_run", last.reference_run}});
}

double load_on_curve(const Field& curve, double share, const Scenario& scenario) {
  // Sources offer only so much, so the loads past saturation may have to stand closer.
  const double most = most_load(scenario);
  const double limit = std::min(curve["load"].number(), kHighestKnee * most);
  const double room = std::min(limit, (most - limit) / (spread_out(kMostLoadShare, curve) - 1));
  const double placed = spread_out(share, curve);
  const double load = placed <= 1 ? placed * limit : limit + ((placed - 1) * room);
  return std::min(most, read_real(Value::scalar(fmt::format("{:.3g}", load)), 0, kMostLoad));
}

/// Latency goes like 1 / (1 - share), so near the knee 1% more load adds far more than 1% to it.
/// Past the knee the figure is the throughput, which takes half the precision.
double precision_on_curve(double share) {
  return (share > 1 ? 2 : std::max(1.0, share / (1 - share))) / 100;
}

std::optional<double> limit_on_curve(const Field& curve, double share, const Scenario& scenario) {
  const Traffic& traffic = *scenario.traffic();
  if (traffic.finite() || traffic.load_changes(scenario.clock()).last > Tick{0}) return {};
  const double reference = kReferenceShare * curve["reference_run"].number();
  const double per_tick = curve["work_per_tick"].number();
  const double work = std::max(
      kLeastPointsWork, kCurveWork - (curve["search_work"].number() / (per_tick * reference)));
  double weights = 0;
  for (const double each : kAutoShares) weights += weight_of(each);

  const double placed = spread_out(share, curve);
  const double carried = std::min(placed, 1.0);
  const double ticks = std::max(work * weight_of(share) / weights * reference / carried,
                                time_to_decide(placed) * curve["dispersion"].number());
  // A limit would lift the run's own cap on its work.
  if (ticks * carried * per_tick > kBudgetWork) return {};
  const auto ticks_per_unit = static_cast<double>(scenario.clock().ticks_per_unit());
  return std::ceil((ticks + real(scenario.timing().ts)) / ticks_per_unit);
}

}  // namespace flitsim
