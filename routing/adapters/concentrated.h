#pragma once

#include "core/demand.h"
#include "core/topology/concentration.h"
#include "routing/routing.h"

namespace flitsim {

/// The part of a concentrated network's routing that runs between the switches. It treats all the
/// nodes of a switch alike, so an analysis of it costs `per_switch` squared times less.
struct BetweenSwitches {
  const Concentration& view;
  /// On `view.base`.
  const Routing& routing;

  /// The channel of the whole network that one of the base stands for.
  Channel in_whole(Channel channel, const Graph& whole) const;
  /// About the steps that it takes to gather a demand by switch.
  double cost_of_gathering(const Demand& demand) const;
};

}  // namespace flitsim
