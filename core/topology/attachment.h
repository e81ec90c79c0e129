#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/topology/families/hyperx.h"
#include "core/topology/graph.h"

namespace flitsim {

/// The view of a network whose nodes hang off routers in any order. Router r is vertex `nodes + r`.
struct Attachment {
  /// Each node of the graph has one link, to a router. Linear in channels.
  explicit Attachment(const Graph& graph);

  /// By node: its router, and that router's port to it.
  std::vector<std::uint32_t> router;
  std::vector<Port> port;
  /// Set if the links between the routers form one.
  std::optional<HyperX> hyperx;
};

/// The router of a node on a chip. Nodes are numbered along the rows of the chip, each square of
/// `tile` by `tile` nodes shares a router, and there are `columns` routers in a row.
inline std::uint32_t router_of_tile(std::uint32_t node, std::uint32_t columns, std::uint32_t tile) {
  const std::uint32_t width = columns * tile;
  return node / width / tile * columns + node % width / tile;
}

}  // namespace flitsim
