#pragma once

#include <span>

#include "core/registry.h"
#include "core/setting.h"
#include "core/topology/topology.h"

namespace flitsim {

/// The options that every topology takes besides its own.
std::span<const Option> common_topology_options();

/// Builds the config's `topology`: its family, then what the common options do to that.
Registry::Built<Topology> build_topology(const Value& spec, const Setting& setting);

}  // namespace flitsim
