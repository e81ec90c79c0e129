#pragma once

#include "sim/experiment/result.h"
#include "sim/experiment/simulation.h"

namespace flitsim {

/// Warms up, measures, and follows the measured messages to their delivery. For open-ended traffic
/// with at least one sender.
RunResult measure_steady_state(Simulation& simulation);

}  // namespace flitsim
