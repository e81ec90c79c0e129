#pragma once

#include <cstdint>

#include "sim/config/config.h"

namespace flitsim {

/// The config with a topology of the same family and options that has `nodes` nodes. Grids keep
/// their number of dimensions, and clusters their size. Throws an InputError, placed at `place`, if
/// the family has no such member.
Config resized(Config config, std::int64_t nodes, const Registry& registry, const Place& place);

}  // namespace flitsim
