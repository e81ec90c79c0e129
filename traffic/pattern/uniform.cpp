#include "traffic/pattern/uniform.h"

#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "traffic/node_list.h"

namespace flitsim {

Uniform::Uniform(const Options& options, const Topology& topology)
    : living_(topology),
      destinations_(read_node_set(options[kDestinations], topology)),
      include_self_(read_flag(options[kIncludeSelf])) {
  if (living_.count() == 1 && !include_self_) {
    throw InputError(options.place(),
                     "the only node has nobody to send to; add nodes, or set 'include_self: true'");
  }
}

void Uniform::senders_to(Node destination, const Visitor& visit) const {
  if (!destinations_.has(destination)) return;
  // A source that may be a destination itself can have one choice less.
  const double from_inside = 1.0 / std::max(1U, choices(destination));
  const double from_outside = 1.0 / destinations_.count();
  const bool all_inside = destinations_.all();
  for (std::uint32_t position = 0, count = living_.count(); position < count; ++position) {
    const Node source = living_.at(position);
    if (source != destination || include_self_)
      visit(source, all_inside || destinations_.has(source) ? from_inside : from_outside);
  }
}

void Uniform::receivers_from(Node source, std::uint32_t /*nodes*/, const Visitor& visit) const {
  if (!sends(source)) return;
  const double share = 1.0 / choices(source);
  for (std::uint32_t position = 0; position < destinations_.count(); ++position) {
    const Node destination = destinations_.at(position);
    if (source != destination || include_self_) visit(destination, share);
  }
}

void register_uniform(Registry& registry) {
  registry.add<Traffic>({"uniform",
                         "each message goes to a random node",
                         pattern_options({kIncludeSelf}),
                         {"uniform_random"}},
                        [](Options& options, const Traffic::Context& context) {
                          return pattern_traffic(
                              std::make_unique<Uniform>(options, context.topology), options,
                              context);
                        });
}

}  // namespace flitsim
