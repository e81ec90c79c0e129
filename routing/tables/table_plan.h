#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/demand.h"
#include "routing/algorithms/spread.h"
#include "routing/tables/fastest_paths.h"
#include "routing/tables/layers.h"
#include "routing/tables/router_graph.h"

namespace flitsim {

struct TableRequest {
  enum class Use : std::uint8_t {
    /// Packets start at nodes.
    whole_paths,
    /// They may also join at a switch, and VCs are scarce.
    escape,
    /// Any turn is allowed, as something else prevents deadlock.
    unrestricted
  };

  Use use = Use::whole_paths;
  /// The VCs that it may take, or 0 for as many as its paths need, up to 8.
  int vcs = 0;
  Spread::Kind spread = Spread::Kind::random;
  /// By default the first living node.
  std::optional<Vertex> root = std::nullopt;
  /// The pairs that will use the table. Null for all.
  const Demand* pairs = nullptr;
  /// By channel, the traffic that goes by other routes, in the units of `pairs`.
  std::span<const double> background = {};
};

/// What holds for all of a table's destinations. Each one's routes follow from it alone.
struct TablePlan {
  TablePlan(const Topology& topology, const RouteTiming& timing, const TableRequest& request,
            const Place& place);

  /// With every block made, for one speed.
  std::size_t table_bytes() const {
    return blocks.size() * PackedPaths::size(routers.graph, static_cast<std::size_t>(phases));
  }
  /// Finds the paths to the targets of a block, without their worth.
  TableBlock search(std::size_t block) const;

  RouterGraph routers;
  /// The different ends of paths. Each `kLanes` of them form a block, and lie near each other.
  std::vector<RouterGraph::End> targets;
  /// By node, a position in `targets`.
  std::vector<std::uint32_t> target_of;
  Layers layers;
  int phases = 1;
  /// Whether last hops are so large a share of all that they fill the lowest layer.
  bool short_paths = false;
  /// By arc.
  std::vector<float> tolls;
  /// Empty but for those that were searched on the way to the tolls.
  std::vector<TableBlock> blocks;
  /// False only if no packet ever has a choice of arcs, or of routers.
  bool offers_arcs = true;
  bool offers_routers = true;
};

}  // namespace flitsim
