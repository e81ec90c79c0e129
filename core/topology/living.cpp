#include "core/topology/living.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace flitsim {

Living::Living(const std::vector<bool>& dead)
    : nodes_(static_cast<std::uint32_t>(dead.size())),
      count_(static_cast<std::uint32_t>(std::count(dead.begin(), dead.end(), false))) {
  Order order{std::vector<Node>(nodes_), std::vector<std::uint32_t>(nodes_)};
  std::uint32_t next_living = 0;
  std::uint32_t next_dead = count_;
  for (Node node; node.index < nodes_; ++node.index) {
    const std::uint32_t position = dead[node.index] ? next_dead++ : next_living++;
    order.nodes[position] = node;
    order.positions[node.index] = position;
  }
  order_ = std::make_shared<const Order>(std::move(order));
}

Living::Living(const Topology& topology) : Living(topology.graph.nodes()) {
  if (const auto* living = topology.view<Living>()) *this = *living;
}

void require_living(Node node, const Topology& topology, const Place& place) {
  const auto* living = topology.view<Living>();
  if (living == nullptr || living->has(node)) return;
  throw InputError(place, fmt::format("node {} is dead, because topology.failed_switches takes its "
                                      "router, so it can neither send nor receive",
                                      describe(node, topology)));
}

Node read_living_node(const Value& value, const Topology& topology) {
  const Node node = read_node(value, topology);
  require_living(node, topology, value.place());
  return node;
}

}  // namespace flitsim
