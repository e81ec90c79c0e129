#include "traffic/pattern/uniform.h"

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"

namespace flitsim {

Uniform::Uniform(const Options& options, const Topology& topology)
    : living_(topology),
      choices_(read_flag(options[kIncludeSelf]) ? living_.count() : living_.count() - 1) {
  if (choices_ == 0) {
    throw InputError(options.place(),
                     "the only node has nobody to send to; add nodes, or set 'include_self: true'");
  }
}

void Uniform::senders_to(Node destination, const Visitor& visit) const {
  if (!living_.has(destination)) return;
  const double share = 1.0 / choices_;
  for (std::uint32_t position = 0; position < living_.count(); ++position) {
    const Node source = living_.at(position);
    if (source != destination || include_self()) visit(source, share);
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
