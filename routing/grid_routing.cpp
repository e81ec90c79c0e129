#include "routing/grid_routing.h"

#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

bool has_rings(const Grid& grid) {
  for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
    if (grid.is_ring(dimension)) return true;
  }
  return false;
}

}  // namespace

const Grid& require_grid(const Routing::Context& context, std::string_view algorithm,
                         const Place& place) {
  const Grid* grid = context.topology.view<Grid>();
  if (grid == nullptr) {
    refuse_topology(context.topology, algorithm, "a line, ring, mesh, torus or hypercube", place);
  }
  return *grid;
}

const Grid& require_plane(const Routing::Context& context, std::string_view algorithm,
                          const Place& place) {
  const Grid* grid = context.topology.view<Grid>();
  if (grid == nullptr || grid->dimensions() > 2 || has_rings(*grid)) {
    refuse_topology(context.topology, algorithm, "a 2-D mesh", place);
  }
  return *grid;
}

const Grid& require_mesh(const Routing::Context& context, std::string_view algorithm,
                         const Place& place) {
  const Grid* grid = context.topology.view<Grid>();
  if (grid == nullptr || has_rings(*grid)) {
    refuse_topology(context.topology, algorithm, "a line, mesh or hypercube", place);
  }
  return *grid;
}

}  // namespace flitsim
