#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "traffic/pattern/pattern.h"

namespace flitsim {
namespace {

constexpr Option kReach{"reach", Option::Type::integer, "1", "how many of the following nodes"};

class Nearby final : public Pattern {
 public:
  Nearby(const Options& options, const Topology& topology)
      : nodes_(topology.graph.nodes()), reach_(read_integer(options[kReach], 1, nodes_ - 1)) {}

  Node destination(Node source, Random random) const override {
    return Node{(source.index + 1 + random.below(reach_)) % nodes_};
  }

  /// The same pattern from the receiver's side, for the load bound and the check of routes.
  void senders_to(Node destination, const Visitor& visit) const override {
    for (std::uint32_t back = 1; back <= reach_; ++back) {
      visit(Node{(destination.index + nodes_ - back) % nodes_}, 1.0 / reach_);
    }
  }

 private:
  std::uint32_t nodes_;
  std::uint32_t reach_;
};

}  // namespace

void register_nearby(Registry& registry) {
  registry.add<Traffic>(
      {"nearby", "each message goes to one of the next few nodes", pattern_options({kReach})},
      [](Options& options, const Traffic::Context& context) {
        return pattern_traffic(std::make_unique<Nearby>(options, context.topology), options,
                               context);
      });
}

}  // namespace flitsim
