#include "sim/scale/isoefficiency.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/experiment/experiment.h"

namespace flitsim {
namespace {

constexpr std::int64_t kResolution = 100;
/// After so many guesses, bisection takes over.
constexpr int kInterpolations = 4;
/// Some programs never reach a target, so a search goes no further than a run of this size.
constexpr std::int64_t kMostN = std::int64_t{1} << 19;
constexpr std::int64_t kMostMessages = 250'000;
constexpr std::int64_t kMostFlitVisits = 20'000'000;

struct Attempt {
  Efficiency reached;
  bool is_large = false;
};

/// Empty if the problem is past a limit, or the run deadlocks.
std::optional<Attempt> attempt(const ScalePoint& point, std::int64_t n, const Registry& registry) {
  try {
    const Scenario scenario(with_problem_size(point.config, n, registry), registry);
    const RunResult result = run_experiment(scenario);
    if (result.jobs.empty()) return std::nullopt;
    const JobResult& run = result.jobs.front();
    const Clock& clock = scenario.clock();
    const double serial =
        run.job->theory.value().serial_work * clock.units(clock.ticks(run.job->tc));
    return Attempt{
        {n, serial, serial / (static_cast<double>(point.ranks) * clock.units(run.time))},
        2 * n > kMostN || result.created > kMostMessages || result.flit_visits > kMostFlitVisits};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Where the target would be if overhead over work fell as a power of n, as it nearly does.
double interpolate(const Efficiency& low, const Efficiency& high, double target) {
  const auto odds = [](double efficiency) { return std::log(efficiency / (1 - efficiency)); };
  const double share =
      (odds(target) - odds(low.efficiency)) / (odds(high.efficiency) - odds(low.efficiency));
  const double ratio = static_cast<double>(high.n) / static_cast<double>(low.n);
  return static_cast<double>(low.n) * std::pow(ratio, std::isfinite(share) ? share : 0.5);
}

}  // namespace

/// It tries only sizes that split evenly, since padding would make the efficiency rise and fall.
std::optional<Efficiency> find_isoefficiency(const ScalePoint& point, double target,
                                             const Registry& registry) {
  const std::int64_t grain = point.theory.value().grain;
  Efficiency low;
  Efficiency high;
  for (std::int64_t n = grain; high.n == 0; n *= 2) {
    const std::optional<Attempt> tried = attempt(point, n, registry);
    if (!tried || (tried->is_large && tried->reached.efficiency < target)) return std::nullopt;
    (tried->reached.efficiency < target ? low : high) = tried->reached;
  }
  const std::int64_t step = std::max<std::int64_t>(1, high.n / grain / kResolution) * grain;
  for (int guesses = 0; high.n - low.n > step; ++guesses) {
    const std::int64_t guess = guesses < kInterpolations
                                   ? std::llround(interpolate(low, high, target))
                                   : std::midpoint(low.n, high.n);
    const std::int64_t n = std::max(low.n + step, std::min(guess / grain * grain, high.n - step));
    const std::optional<Attempt> tried = attempt(point, n, registry);
    if (!tried) break;
    (tried->reached.efficiency < target ? low : high) = tried->reached;
  }
  return high;
}

}  // namespace flitsim
