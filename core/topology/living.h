#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/topology/topology.h"

namespace flitsim {

/// The nodes whose routers work. A dead node keeps its number, but neither sends nor receives. A
/// topology that has dead nodes holds this as a view, and copies share their tables.
class Living {
 public:
  /// All of so many nodes.
  explicit Living(std::uint32_t nodes) : nodes_(nodes), count_(nodes) {}
  /// `dead` is by node.
  explicit Living(const std::vector<bool>& dead);
  explicit Living(const Topology& topology);

  std::uint32_t count() const { return count_; }
  bool all() const { return count_ == nodes_; }
  bool has(Node node) const { return position(node) < count_; }
  /// The living come first, in order, and the dead after them.
  Node at(std::uint64_t position) const { return all() ? Node{position} : order_->nodes[position]; }
  std::uint32_t position(Node node) const {
    return all() ? node.index : order_->positions[node.index];
  }

 private:
  struct Order {
    std::vector<Node> nodes;
    std::vector<std::uint32_t> positions;
  };

  std::uint32_t nodes_;
  std::uint32_t count_;
  std::shared_ptr<const Order> order_;
};

/// Throws an InputError if the node is dead.
void require_living(Node node, const Topology& topology, const Place& place);
/// As `read_node`, but refuses a dead one.
Node read_living_node(const Value& value, const Topology& topology);

}  // namespace flitsim
