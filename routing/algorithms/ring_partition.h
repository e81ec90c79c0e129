#pragma once

#include <memory>

#include "core/topology/topology.h"
#include "routing/algorithms/vc_halves.h"

namespace flitsim {

/// How a packet that enters a ring of a torus picks the half of the VCs that it keeps to there.
enum class RingPartition : std::uint8_t {
  /// The upper half if its destination has the lower coordinate.
  by_coordinate,
  /// The upper half if it will cross the wrap-around link, the lower if it will cross the middle of
  /// the ring, and otherwise either.
  balanced
};

/// Dimension order on a torus, with a coin tossed between equally long ways round a ring. With
/// `detours` a packet goes by way of a random router, and each half of the VCs is halved again for
/// the two phases. The options declare `kOverlapVcs`. Throws an InputError for other topologies.
std::unique_ptr<Routing> make_ring_partition(const Topology& topology, RingPartition partition,
                                             bool detours, const Options& options);

}  // namespace flitsim
