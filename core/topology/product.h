#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/topology/topology.h"

namespace flitsim {

/// The view of a graph whose routers form a Cartesian product, as those of a mesh, torus, hypercube
/// or HyperX do, however they are named. The routers are the switches, if there are any.
struct CartesianProduct {
  /// One row of a dimension. A ring is numbered in order, and its port 0 leads upwards.
  struct Factor {
    Graph graph;
    bool is_ring = false;
  };

  std::span<const std::uint32_t> coordinates_of(Vertex router) const {
    return std::span(coordinates)
        .subspan((router.index - first_router) * factors.size(), factors.size());
  }

  std::vector<Factor> factors;
  std::uint32_t first_router = 0;
  /// By router, then by dimension: a vertex of that factor.
  std::vector<std::uint32_t> coordinates;
  /// In the place of each router's channels: its ports by dimension, then by the factor's port.
  std::vector<Port> ports;
  /// By node, where there are switches: the port of its switch that leads to it.
  std::vector<Port> terminals;
};

/// Finds a ring or a product of two or more factors, larger than a square, in which each dimension
/// has one class of link, no links are parallel, and every router has a node. Linear time.
std::optional<CartesianProduct> find_product(const Graph& graph);

}  // namespace flitsim
