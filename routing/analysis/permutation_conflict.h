#pragma once

#include <optional>

#include "core/demand.h"
#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// Whether a permutation's messages can all be under way at once.
struct PermutationConflict {
  struct SharedLink {
    /// The first message takes `channel`, and the second takes it too, or shares its medium.
    Channel channel;
    Node first_source;
    Node first_destination;
    Node second_source;
    Node second_destination;
  };
  /// Empty if they can.
  std::optional<SharedLink> shared;
  /// False if the conflict depends on which of their paths the two messages take.
  bool certain = true;
};

/// Nothing, unless the demand is a permutation: no node sends to two others, or hears from two.
std::optional<PermutationConflict> find_permutation_conflict(const Topology& topology,
                                                             const Routing& routing,
                                                             const Demand& demand);

}  // namespace flitsim
