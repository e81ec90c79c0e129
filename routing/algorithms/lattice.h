#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "core/config/options.h"
#include "core/topology/grid.h"
#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

inline constexpr Option kExpress{"express", Option::Type::flag, Option::kOptional,
                                 "false leaves a concentrated mesh's express links unused"};

/// Routers with coordinates, numbered from 0, between which there is a dimension-order path that
/// needs no dateline: those of a mesh, a HyperX or a concentrated mesh. An algorithm written for
/// this works on all three.
struct Lattice {
  /// Empty for other topologies. The topology outlives the lattice.
  static std::optional<Lattice> of(const Topology& topology, const Value& express = {});
  /// As `of`, but throws an InputError that says what `algorithm` needs.
  static Lattice require(const Topology& topology, std::string_view algorithm, const Place& place,
                         const Value& express = {});

  std::uint32_t beyond(std::uint32_t at, Port port) const {
    return topology->graph.neighbor(Vertex{first + at}, port).index - first;
  }

  const Topology* topology = nullptr;
  /// The vertex of router 0.
  std::uint32_t first = 0;
  /// The routers' coordinates. Its links mean nothing.
  Grid grid;
  /// The first hop, with the lowest dimension first unless `reversed`.
  std::function<Port(std::uint32_t at, std::uint32_t to, bool reversed)> toward;
};

/// Dimension order, from node to node.
std::unique_ptr<Routing> make_lattice_order(const Lattice& lattice);

/// Adds the hops from and to the nodes to a routing between routers, if the topology has an
/// `Attachment`. Otherwise its nodes are the routers.
std::unique_ptr<Routing> with_terminals(std::unique_ptr<Routing> between_routers,
                                        const Topology& topology);

}  // namespace flitsim
