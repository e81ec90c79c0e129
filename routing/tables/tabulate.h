#pragma once

#include <cstdint>
#include <functional>

#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// The highest label in a table's `state` column. All its bits are set.
inline constexpr std::uint32_t kMostTableStates = 0xffff;

/// A row of a routing table. A packet starts, and arrives, in state 0.
struct TableRow {
  Vertex at;
  Node destination;
  std::uint32_t state = 0;
  Vertex next;
  std::uint8_t vc_class = 0;
  std::uint32_t next_state = 0;
  bool escape = false;
  /// The row's share of a choice made at random, or 0 if it has none.
  std::uint16_t weight = 0;

  friend auto operator<=>(const TableRow&, const TableRow&) = default;
};

/// Whether the routing chooses at random, and not by congestion, wherever it has a choice of
/// vertices. A table can do only one or the other.
bool chooses_at_random(const Topology& topology, const Routing& routing);

/// Visits the rows of a table that allows exactly the routing's paths, by destination and then by
/// vertex. States that behave alike share a label, so most algorithms need only state 0. Pairs that
/// the routing cannot serve are left out.
void tabulate(const Topology& topology, const Routing& routing, bool with_weights,
              const std::function<void(const TableRow&)>& visit);

}  // namespace flitsim
