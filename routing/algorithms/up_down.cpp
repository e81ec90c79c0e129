#include "core/registry.h"
#include "core/topology/topology.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

constexpr Option kRoot{"root", Option::Type::node, Option::kOptional,
                       "the node or switch that 'up' leads to; by default the first node"};

}  // namespace

void register_up_down(Registry& registry) {
  registry.add<Routing>({"up_down",
                         "on any graph: links towards a root, then links away from it",
                         {kRoot},
                         {"up*/down*"}},
                        [](Options& options, const Routing::Context& context) {
                          TableRequest request{.vcs = 1};
                          if (options.has(kRoot))
                            request.root = read_vertex(options[kRoot], context.topology);
                          return compute_table(context, request, options.place());
                        });
}

}  // namespace flitsim
