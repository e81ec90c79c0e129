#pragma once

#include <cstdint>
#include <optional>

#include "sim/scale/curves.h"

namespace flitsim {

/// A problem size, and how efficiently a machine solves it.
struct Efficiency {
  std::int64_t n = 0;
  double serial_time = 0;
  double efficiency = 0;
};

/// The smallest problem, to 2%, that the point's machine solves with the target efficiency,
/// found by simulation. Empty if none is within the search's limits. The point has a theory.
std::optional<Efficiency> find_isoefficiency(const ScalePoint& point, double target,
                                             const Registry& registry);

}  // namespace flitsim
