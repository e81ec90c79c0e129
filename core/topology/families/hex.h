#pragma once

#include <cstdint>

namespace flitsim {

/// The view of a hexagonal grid: a 2-D mesh in which (x, y) is also linked to (x + 1, y + 1).
struct Hex {
  std::uint32_t width = 1;
};

}  // namespace flitsim
