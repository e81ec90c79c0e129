#include "core/topology/planes.h"
#include "routing/adapters/adapt.h"

namespace flitsim {
namespace {

/// Each packet takes a plane at random, and the base's routing within it.
class AcrossPlanes final : public RoutingWrapper {
 public:
  AcrossPlanes(std::unique_ptr<Routing> within, const Planes& planes)
      : RoutingWrapper(std::move(within)),
        base_(planes.base->graph),
        planes_(planes.count),
        switches_(planes.switches_per_plane()) {}

  void route(const Header& header, Candidates& out) const override {
    Header within = header;
    if (!base_.is_node(header.at)) {
      within.at.index = base_.nodes() + (header.at.index - base_.nodes()) % switches_;
      inner().route(within, out);
      return;
    }
    // A node that relays a packet has no start to go by.
    std::uint64_t which = header.destination.index;
    if ((header.state & kAtSource) == kAtSource) {
      which = header.state & ~kAtSource;
      within.state = inner().start(header.at, header.destination, which / planes_);
    }
    const std::size_t first = out.size();
    inner().route(within, out);
    for (Candidate& hop : out.all().subspan(first)) {
      hop.port.index += static_cast<std::uint32_t>(which % planes_) * base_.degree(header.at);
    }
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return inner().starts(source, destination) * planes_;
  }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    return kAtSource | which;
  }
  bool deterministic() const override { return inner().deterministic(); }

 private:
  /// Marks a state that is only the number of the start.
  static constexpr RouteState kAtSource = kDetour >> 1U | kDetour >> 2U;

  const Graph& base_;
  std::uint32_t planes_;
  std::uint32_t switches_;
};

}  // namespace

Registry::Built<Routing> build_across_planes(const Value& spec, const Routing::Context& context) {
  const Planes& planes = *context.topology.view<Planes>();
  Registry::Built<Routing> built = build_on_structure(
      spec, {context.setting, *planes.base, context.vcs, context.demand, context.timing});
  built.product = std::make_unique<AcrossPlanes>(std::move(built.product), planes);
  return built;
}

}  // namespace flitsim
