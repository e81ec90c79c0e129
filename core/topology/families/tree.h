#pragma once

#include <cstdint>

namespace flitsim {

/// The view of a tree whose every vertex is a node. The root is node 0, and the children of node n
/// start at `n * arity + 1`. Port 0 leads to the parent, any ring's ports follow, and the last
/// `arity` ports lead to the children.
struct Tree {
  std::uint32_t arity = 2;
};

}  // namespace flitsim
