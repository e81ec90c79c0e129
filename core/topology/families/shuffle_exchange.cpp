#include <fmt/core.h>

#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

std::unique_ptr<Topology> make_shuffle_exchange(Options& options, const Setting& /*setting*/) {
  const std::uint32_t bits = read_address_bits(options[kNodeCount]);
  const std::uint32_t nodes = 1U << bits;
  const auto shuffle = [&](std::uint32_t node) {
    return (node << 1U | node >> (bits - 1)) % nodes;
  };
  Wiring wiring(fmt::format("{}-node shuffle-exchange network", nodes), options.place(), nodes, 0,
                3.0 * nodes);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    if (node % 2 == 0) wiring.link(node, node + 1, 0);
    // Two nodes that shuffle to each other share one link, and a node has none to itself.
    const std::uint32_t next = shuffle(node);
    if (shuffle(next) != node || node < next) wiring.link(node, next, 1);
  }
  std::unique_ptr<Topology> topology = wiring.finish("table");
  topology->link_classes = {{"local"}, {"global"}};
  return topology;
}

}  // namespace

void register_shuffle_exchange(Registry& registry) {
  registry.add<Topology>(
      {"shuffle_exchange", "links flip a number's lowest bit, or rotate its bits", {kNodeCount}},
      make_shuffle_exchange);
}

}  // namespace flitsim
