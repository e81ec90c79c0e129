#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// The view of a network that looks the same from every node: a chordal ring or PM2I.
struct ChordalRing {
  /// Port i of node n leads to node n + steps[i], modulo the number of nodes.
  std::vector<std::int32_t> steps;
};

}  // namespace flitsim
