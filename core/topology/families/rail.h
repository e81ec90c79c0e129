#pragma once

#include <cstdint>

#include "core/topology/families/switch_tree.h"

namespace flitsim {

/// The view of rail-optimised GPU servers. Node n is GPU `n % gpus` of server `n / gpus`.
///
/// The GPUs of a server share a scale-up switch, whose ports lead to them in order. Their NICs hang
/// off a tree of switches, in which a leaf serves the same GPU of consecutive servers: one rail.
struct Rails {
  static constexpr Port kScaleUpPort{0};
  static constexpr Port kNicPort{1};

  /// The position of the node's NIC among the places at the bottom of the tree.
  std::uint32_t nic_of(Node node) const {
    const std::uint32_t server = node.index / gpus;
    const Divisor& per_leaf = tree.levels[1].span;
    return (server / per_leaf * gpus + node.index % gpus) * per_leaf + server % per_leaf;
  }
  /// The scale-up switches follow those of the tree.
  std::uint32_t first_scale_up() const {
    return tree.levels.back().first_vertex + tree.levels.back().vertices;
  }

  std::uint32_t servers = 1;
  Divisor gpus = 1;
  SwitchTree tree;
};

}  // namespace flitsim
