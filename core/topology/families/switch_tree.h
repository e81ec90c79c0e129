#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/divisor.h"
#include "core/topology/wiring.h"

namespace flitsim {

/// The view of a tree of switches with the nodes at its leaves, fat or not.
///
/// Each subtree is topped by one or more switches. A switch's first ports lead to its subtree's
/// children in order, and the rest lead up. The last subtree of a level may lack its last children.
struct SwitchTree {
  struct Level {
    /// The subtrees of the level below in one of this level.
    std::uint32_t children = 1;
    /// How many vertices of the next level each of this level is linked to.
    Divisor parents = 1;
    /// The parallel links to each of them.
    Divisor width = 1;

    /// The level's vertices go by subtree.
    std::uint32_t first_vertex = 0;
    std::uint32_t vertices = 0;
    /// The nodes in one whole subtree, and the switches that top it.
    Divisor span = 1;
    Divisor tops = 1;

    /// A position at the bottom of the tree, counted from the first below a switch of this level.
    /// It is less than `span` if it is below that switch.
    std::uint32_t offset(Vertex at, std::uint32_t position) const {
      return position - (at.index - first_vertex) / tops * span;
    }
  };

  /// Works out the rest of each level from its `children`, `parents` and `width`, for so many nodes
  /// under so many lowest switches. The wiring has no links yet, and has room for `extra_switches`
  /// with one link to each node.
  Wiring lay_out(std::string description, const Place& place, double nodes, double leaves,
                 std::uint32_t extra_switches = 0);
  /// Adds the links from that level to the next, whose class is the level's number.
  void link_upwards(std::uint32_t height, Wiring& wiring) const;
  /// The nodes' numbers, then "leaf0", "spine0", "core0" and so on.
  std::vector<std::string> vertex_names() const;

  /// Takes no branch that depends on the vertex.
  std::size_t height_of(Vertex at) const {
    std::size_t reached = 0;
    for (const Level& level : levels) reached += at.index >= level.first_vertex ? 1 : 0;
    return reached - 1;
  }

  /// Level 0 is the nodes.
  std::vector<Level> levels;
};

/// How many of a switch's `radix` ports lead up, if its ports down and up are in that ratio.
std::uint32_t read_ports_up(const Value& ratio, std::uint32_t radix);

}  // namespace flitsim
