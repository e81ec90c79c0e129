#pragma once

#include <utility>
#include <vector>

#include "core/random.h"
#include "core/units.h"

namespace flitsim {

/// Unlike std::shuffle, this gives the same order with every standard library.
inline void shuffle(std::vector<Node>& nodes, Random random) {
  for (std::size_t left = nodes.size(); left > 1; --left) {
    std::swap(nodes[left - 1], nodes[random.below(left)]);
  }
}

}  // namespace flitsim
