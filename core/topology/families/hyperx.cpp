#include "core/topology/families/hyperx.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kHyperxDims{"dims", Option::Type::list, Option::kRequired,
                             "the size of each dimension, such as [8, 8]"};

std::unique_ptr<Topology> make_hyperx(Options& options, const Setting& /*setting*/) {
  const std::vector<std::uint32_t> dims = read_dims(options[kHyperxDims]);
  std::uint32_t nodes = 1;
  double degree = 0;
  std::int64_t shortest = kMostNodes;
  for (const std::uint32_t extent : dims) {
    nodes *= extent;
    degree += extent - 1;
    if (extent > 1) shortest = std::min<std::int64_t>(shortest, extent);
  }
  Wiring wiring(show_dims(dims) + " HyperX", options.place(), nodes, 0, nodes * degree);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    std::uint32_t stride = 1;
    for (std::uint32_t dimension = 0; dimension < dims.size(); stride *= dims[dimension++]) {
      const std::uint32_t at = node / stride % dims[dimension];
      for (std::uint32_t to = 0; to < dims[dimension]; ++to) {
        if (to != at) wiring.one_way(node, node + (to - at) * stride, dimension);
      }
    }
  }
  std::unique_ptr<Topology> topology = wiring.finish("dimension_order");
  topology->link_classes.clear();
  for (std::size_t i = 0; i < dims.size(); ++i)
    topology->link_classes.push_back({fmt::format("dim_{}", i)});
  topology->shape = dims;
  // The best cut halves the shortest dimension.
  if (nodes > 1 && shortest % 2 == 0) topology->bisection = nodes * shortest / 4;
  topology->views.emplace_back(HyperX{dims});
  return topology;
}

}  // namespace

void register_hyperx(Registry& registry) {
  registry.add<Topology>({"hyperx",
                          "a grid in which each row is completely linked",
                          {kHyperxDims},
                          {"flattened_butterfly"}},
                         make_hyperx);
}

}  // namespace flitsim
