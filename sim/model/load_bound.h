#pragma once

#include <optional>

#include "sim/config/scenario.h"

namespace flitsim {

struct ChannelLoad;

/// The mean load that the open-ended traffic is set to offer per sending node, each weighted by its
/// bandwidth. 0 if no node sends.
double offered_load(const Scenario& scenario);

/// The offered load at which the busiest link or port is full. Empty if congestion steers the
/// routing, if no load is offered, or if finding it would take more than `most_steps` of routing.
std::optional<double> load_bound(const Scenario& scenario, double most_steps);
/// The same from loads that are already known.
std::optional<double> load_bound(const Scenario& scenario, const ChannelLoad& load);

}  // namespace flitsim
