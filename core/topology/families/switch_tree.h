#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// The view of a tree of switches with the nodes at its leaves, fat or not.
///
/// Each subtree is topped by one or more switches. A switch's first ports lead to its subtree's
/// children in order, and the rest lead up.
struct SwitchTree {
  struct Level {
    /// The level's vertices go by subtree.
    std::uint32_t first_vertex = 0;
    /// The nodes in one subtree, and the switches that top it.
    std::uint32_t span = 1;
    std::uint32_t tops = 1;
    /// How many vertices of the next level each of this level is linked to.
    std::uint32_t parents = 1;
    /// The parallel links to each of them.
    std::uint32_t width = 1;
  };

  std::uint32_t arity = 2;
  /// Level 0 is the nodes.
  std::vector<Level> levels;
};

}  // namespace flitsim
