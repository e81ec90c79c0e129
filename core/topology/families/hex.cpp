#include "core/topology/families/hex.h"

#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kHexDims{"dims", Option::Type::list, Option::kRequired,
                          "the width and the height, such as [8, 8]"};

std::unique_ptr<Topology> make_hex(Options& options, const Setting& /*setting*/) {
  const std::vector<std::uint32_t> dims = read_dims(options[kHexDims]);
  if (dims.size() != 2) options[kHexDims].reject("two sizes, such as [8, 8]");
  const std::uint32_t width = dims[0];
  const std::uint32_t nodes = width * dims[1];
  Wiring wiring(show_dims(dims) + " hexagonal grid", options.place(), nodes, 0, 6.0 * nodes);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const bool east = node % width + 1 < width;
    const bool north = node + width < nodes;
    if (east) wiring.link(node, node + 1, 0);
    if (north) wiring.link(node, node + width, 1);
    if (east && north) wiring.link(node, node + width + 1, 2);
  }
  std::unique_ptr<Topology> topology = wiring.finish("hex_order");
  topology->link_classes = {{"dim_0"}, {"dim_1"}, {"dim_2"}};
  topology->shape = dims;
  topology->views.emplace_back(Hex{width});
  return topology;
}

}  // namespace

void register_hex(Registry& registry) {
  registry.add<Topology>(
      {"hex", "a 2-D grid whose inner nodes have six neighbours", {kHexDims}, {"hexagonal"}},
      make_hex);
}

}  // namespace flitsim
