#pragma once

#include <cstdint>

#include "core/divisor.h"
#include "core/units.h"

namespace flitsim {

/// The view of a dragonfly's routers, the base of its `Concentration`.
///
/// A router's first ports lead to the others of its group, in order, and its global ports follow.
/// A group's global ports are its slots, counted router by router. They lead to the next group, the
/// one after that, and so on round, `links_per_pair` times. Any slots left over are unused.
struct Dragonfly {
  Divisor group_size = 1;
  Divisor global_ports = 1;
  std::uint32_t groups = 1;
  std::uint32_t links_per_pair = 0;

  std::uint32_t group_of(Vertex router) const { return router.index / group_size; }
  /// The slot of one of the links from a group to another.
  std::uint32_t slot(std::uint32_t from, std::uint32_t to, std::uint32_t link) const {
    return link * (groups - 1) + (to > from ? to - from : to + groups - from) - 1;
  }
  /// The router of group `from` that has that link.
  Vertex owner(std::uint32_t from, std::uint32_t to, std::uint32_t link) const {
    return Vertex{from * group_size + slot(from, to, link) / global_ports};
  }
  Port global_port(std::uint32_t slot) const { return Port{group_size - 1 + slot % global_ports}; }
  Port local_port(Vertex from, Vertex to) const {
    return Port{to.index % group_size - (to > from ? 1 : 0)};
  }
};

}  // namespace flitsim
