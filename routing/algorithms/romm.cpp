#include "core/registry.h"
#include "routing/algorithms/two_phase.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

std::unique_ptr<Routing> make_romm(Options& options, const Routing::Context& context) {
  require_mesh(context, "romm", options.place());
  return make_two_phase(Lattice::require(context.topology, "romm", options.place()), Detour::in_box,
                        options);
}

}  // namespace

void register_romm(Registry& registry) {
  registry.add<Routing>(
      {"romm", "on a mesh: by way of a random router on a shortest path", {kOverlapVcs}},
      make_romm);
}

}  // namespace flitsim
