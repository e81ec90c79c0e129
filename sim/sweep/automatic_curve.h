#pragma once

#include <array>
#include <optional>

#include "sim/config/scenario.h"
#include "sim/experiment/saturation_search.h"
#include "sim/fields/field.h"
#include "sim/sweep/axis.h"

namespace flitsim {

/// An automatic curve's loads, as shares of the saturation load. Latency is nearly flat at low load
/// and steepest just under saturation. The last two show the plateau of the accepted load.
inline constexpr std::array kAutoShares{0.05, 0.2,  0.35, 0.5,  0.6, 0.68,          0.76,
                                        0.81, 0.85, 0.89, 0.92, 1.1, kMostLoadShare};

/// What the points of a curve need to know of a search that has found the saturation load.
Field curve_record(const SaturationSearch& search);

/// The load of the point at this share, to three digits. The scenario is the point's, at any load.
double load_on_curve(const Field& curve, double share, const Scenario& scenario);

/// The `run.precision` that puts the point within about 1% of the curve.
double precision_on_curve(double share);

/// The `run.limit`, in the clock's unit, that is the point's part of what a whole curve may cost.
/// Empty if a run needs none to stay within that, or if its traffic changes over time.
std::optional<double> limit_on_curve(const Field& curve, double share, const Scenario& scenario);

}  // namespace flitsim
