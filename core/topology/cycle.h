#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// A directed graph as two parallel lists of the edges' ends.
struct EdgeList {
  std::uint32_t vertices = 0;
  std::vector<std::uint32_t> from;
  std::vector<std::uint32_t> to;

  void add(std::uint32_t source, std::uint32_t target) {
    from.push_back(source);
    to.push_back(target);
  }
};

/// The vertices of a cycle, the shortest through one of them. Empty if there is none. Linear time.
std::vector<std::uint32_t> find_cycle(EdgeList edges);

/// The same in the graph of both lists, for a cycle that has at least one of `edges`.
std::vector<std::uint32_t> find_cycle(const EdgeList& edges, EdgeList harmless);

}  // namespace flitsim
