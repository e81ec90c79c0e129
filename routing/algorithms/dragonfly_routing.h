#pragma once

#include <memory>

#include "core/topology/families/dragonfly.h"
#include "routing/routing.h"

namespace flitsim {

/// What `valiant` means on a dragonfly: minimal routing to a random third group, and on from there.
std::unique_ptr<Routing> make_group_valiant(const Dragonfly& dragonfly);
/// That or the minimal route, whichever has the shorter queue at the first router.
std::unique_ptr<Routing> make_group_ugal(const Dragonfly& dragonfly, std::int64_t threshold);

}  // namespace flitsim
