#pragma once

#include <cstdint>
#include <string>

namespace flitsim {

/// How near a simulated value must be to its model, as a share of the model.
struct Tolerance {
  /// Leaves room only for rounding in the formula's arithmetic.
  static constexpr double kExact = 1e-12;

  double share = kExact;
  /// The model is an upper bound.
  bool at_most = false;
  /// The model is a lower bound, for want of a closed form.
  bool at_least = false;
};

/// A formula beside the simulation over some cases. It shows the case that agrees least, and the
/// last of those that agree equally.
struct Check {
  struct Case {
    std::string formula;
    double model = 0;
    /// NaN if the run gave no such figure.
    double simulated = 0;
    /// What was simulated.
    std::string settings;
  };

  void add(Case one);
  bool ok() const { return failures == 0; }

  std::string name;
  Tolerance tolerance = {};
  Case shown = {};
  std::int64_t cases = 0;
  std::int64_t failures = 0;
};

}  // namespace flitsim
