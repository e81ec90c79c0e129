#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/booksim/statistics.h"
#include "sim/booksim/translation.h"
#include "sim/experiment/experiment.h"

namespace flitsim::booksim {

/// A run has converged after so many periods in a row in which its figures stayed alike.
inline constexpr int kPeriodsToConverge = 3;

/// BookSim's rule for when a run has warmed up, when it has converged and when it is unstable.
struct SamplingRule {
  /// Of one class. A negative threshold is never passed.
  struct Thresholds {
    /// The most that a figure may change from one period to the next, as a share of itself.
    struct Change {
      double latency = 0;
      double throughput = 0;
    };

    bool measured = true;
    /// In cycles.
    double unstable_latency = 0;
    Change warming_up;
    Change running;
  };

  SamplingRule(const Settings& settings, Mode run_mode);

  Mode mode;
  /// In cycles.
  std::int64_t period;
  /// 0 waits for the figures to settle.
  std::int64_t warmup_periods;
  std::int64_t max_periods;
  /// The scenario's `run.warmup` and `run.measure` take the place of the periods.
  bool fixed_window = false;
  /// By class.
  std::vector<Thresholds> classes;
};

struct SampledRun {
  RunResult result;
  /// By class.
  std::vector<Figures> figures;
  /// How long the whole run took.
  double cycles = 0;
  bool unstable = false;
  /// The class that passed its `latency_thres`. A run whose warm-up never ends has none.
  std::optional<std::size_t> unstable_class;
};

SampledRun run_sampled(const Settings& settings, const SamplingRule& rule, const Scenario& scenario,
                       RunOptions options);

}  // namespace flitsim::booksim
