#include "sim/validate/check.h"

#include <cmath>
#include <limits>
#include <utility>

namespace flitsim {
namespace {

/// As a share of the model. Within a bound it is negative.
double error_of(const Check::Case& one, Tolerance tolerance) {
  if (one.simulated == one.model) return 0;
  const double error = (one.simulated - one.model) / std::abs(one.model);
  if (std::isnan(error)) return std::numeric_limits<double>::infinity();
  if (std::abs(error) <= Tolerance::kExact) return 0;
  if (tolerance.at_least) return -error;
  return tolerance.at_most ? error : std::abs(error);
}

}  // namespace

void Check::add(Case one) {
  const double error = error_of(one, tolerance);
  if (error > tolerance.share) ++failures;
  if (cases++ == 0 || error >= error_of(shown, tolerance)) shown = std::move(one);
}

}  // namespace flitsim
