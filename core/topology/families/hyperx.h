#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// The view of a grid in which each row is a complete network. A vertex's ports go by dimension,
/// then by coordinate, leaving out its own.
struct HyperX {
  std::vector<std::uint32_t> extents;
};

}  // namespace flitsim
