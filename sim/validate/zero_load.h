#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/validate/check.h"
#include "sim/validate/formula.h"

namespace flitsim {

/// A time as the config gives it and as the latencies show it.
struct FittedTime {
  std::string name;
  double configured = 0;
  double fitted = 0;
};

struct ZeroLoadStudy {
  /// One for each distance, one for each reason why messages have no closed form, and one for each
  /// fitted time that ought to be the configured one.
  std::vector<Check> checks;
  /// Times that the messages cannot tell apart are fitted as their sum.
  std::vector<FittedTime> fit;
  /// Why the figures may differ, for the user.
  std::vector<std::string> remarks;
};

/// Sends messages over a range of distances and sizes, one at a time. The scenario is the config's.
ZeroLoadStudy study_zero_load(const Config& config, const Scenario& scenario,
                              const Registry& registry, UsersFormula& formula);

}  // namespace flitsim
