#pragma once

#include <optional>
#include <span>

#include "sim/experiment/load_trial.h"

namespace flitsim {

/// What trials at several loads say of the most that a network sustains.
struct LimitEstimate {
  double load = 0;
  /// The limit lies between these with about 95% confidence.
  double low = 0;
  double high = 0;
  /// The load at which another trial would tell most. It may be above the ceiling.
  double next = 0;
  /// If the network jams, the load that it then carried.
  std::optional<double> jammed = {};
};

/// That of the longest trial, by about which the limit stays blurred however many there are.
double least_scatter(std::span<const LoadTrial> trials);

/// There is a trial, none has deadlocked, and the limit is known not to be above `ceiling`.
LimitEstimate estimate_limit(std::span<const LoadTrial> trials, double ceiling);

}  // namespace flitsim
