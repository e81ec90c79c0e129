#pragma once

#include <cstdint>

namespace flitsim {

/// The view of a k x k mesh of routers with express links. The topology has an `Attachment` too.
///
/// Each router has the ports +x, -x, +y and -y; one that would lead off the edge is an express link
/// half-way along that edge. In a 2x2 mesh those would run beside the others, and are left out.
struct ConcentratedMesh {
  std::uint32_t k = 2;
};

}  // namespace flitsim
