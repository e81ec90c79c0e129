#pragma once

#include <cstdint>
#include <memory>

#include "core/topology/topology.h"

namespace flitsim {

/// The view of a direct network whose vertices have become switches, with nodes hanging off them.
///
/// Node n hangs off the base's vertex `n / per_switch`. A switch keeps its ports in the base, and
/// those to its nodes follow.
struct Concentration {
  std::shared_ptr<const Topology> base;
  std::uint32_t per_switch = 1;
};

/// Throws an InputError at `place` if `base` already has switches.
std::unique_ptr<Topology> concentrate(std::shared_ptr<const Topology> base,
                                      std::uint32_t per_switch, const Place& place);

}  // namespace flitsim
