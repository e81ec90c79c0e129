#pragma once

#include <optional>

#include "core/units.h"

namespace flitsim {

/// The view of a network in which nodes reach each other at once, or through one hub. The ports of
/// a vertex that reaches every node go by node, leaving out the vertex itself.
struct OneHop {
  /// If there is one, it is all that the other vertices reach, through their port 0.
  std::optional<Vertex> hub;
};

}  // namespace flitsim
