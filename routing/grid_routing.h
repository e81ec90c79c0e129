#pragma once

#include <string_view>

#include "core/error.h"
#include "core/topology/grid.h"
#include "routing/routing.h"

namespace flitsim {

/// The topology's grid. Throws an InputError, at `place`, that says what `algorithm` needs.
const Grid& require_grid(const Routing::Context& context, std::string_view algorithm,
                         const Place& place);
/// As `require_grid`, for a grid with at most two dimensions and no wrap-around links.
const Grid& require_plane(const Routing::Context& context, std::string_view algorithm,
                          const Place& place);
/// As `require_grid`, for a grid with no wrap-around links.
const Grid& require_mesh(const Routing::Context& context, std::string_view algorithm,
                         const Place& place);

}  // namespace flitsim
