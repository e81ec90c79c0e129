#pragma once

#include <cstdint>
#include <memory>

#include "core/topology/topology.h"

namespace flitsim {

/// The view of several copies of a network's switches, which share its nodes and nothing else.
///
/// The switches of each plane follow those of the plane before, and keep their ports in the base.
/// A node has its ports in the base once for each plane, in the same order.
struct Planes {
  std::shared_ptr<const Topology> base;
  std::uint32_t count = 1;

  std::uint32_t switches_per_plane() const { return base->graph.vertices() - base->graph.nodes(); }
};

}  // namespace flitsim
