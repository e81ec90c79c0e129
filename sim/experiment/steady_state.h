#pragma once

#include "sim/experiment/result.h"
#include "sim/experiment/simulation.h"

namespace flitsim {

/// What `auto` may spend without `run.limit`: it stops once it is past both.
inline constexpr double kBudgetWork = 2e8;
inline constexpr double kBudgetMessages = 1e4;

/// Warms up, measures, and follows the measured messages to their delivery. For open-ended traffic
/// with at least one sender.
RunResult measure_steady_state(Simulation& simulation);

}  // namespace flitsim
