#pragma once

#include "core/config/value.h"
#include "core/registry.h"
#include "routing/routing.h"

namespace flitsim {

/// Builds the config's `routing`, or the topology's default if `spec` is null. Throws an InputError
/// if `context.vcs` is given and is fewer than the algorithm needs. Where classes of traffic keep
/// to some of the VCs, `class_vcs` is the fewest that one has.
Registry::Built<Routing> build_routing(const Value& spec, const Routing::Context& context,
                                       int class_vcs = 0);

/// As `build_routing`, for a routing that is part of another, so the VCs are not checked.
Registry::Built<Routing> build_part(const Value& spec, const Routing::Context& context);

}  // namespace flitsim
