#include "routing/algorithms/dragonfly_routing.h"

#include <algorithm>

#include "core/registry.h"
#include "core/topology/topology.h"
#include "routing/algorithms/slim_fly_routing.h"
#include "routing/build.h"

namespace flitsim {
namespace {

/// A leg is a local hop to a router with a link to the wanted group, then that link. The VC class
/// rises with each global hop, so no cycle can form: the last class is for the destination's group,
/// the one before for the leg to it, and the one before that for a leg to an intermediate group.
class DragonflyRouting final : public Routing {
 public:
  enum class Kind : std::uint8_t { minimal, valiant, ugal };

  DragonflyRouting(const Dragonfly& dragonfly, Kind kind, UgalRule rule = {})
      : net_(dragonfly),
        other_groups_(dragonfly.groups - 1),
        rule_(rule),
        kind_(dragonfly.groups > 2 ? kind : Kind::minimal),
        classes_(kind_ == Kind::minimal ? std::min<int>(2, static_cast<int>(dragonfly.groups))
                                        : 3) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t goal = net_.group_of(header.destination);
    const RouteState via = header.state & ~kUndecided;
    if (net_.group_of(header.at) == goal) {
      out.add({.port = net_.local_port(header.at, header.destination),
               .vc_class = static_cast<std::uint8_t>(classes_ - 1)});
      return;
    }
    if (via == 0 || (header.state & kUndecided) != 0) add_leg(header, goal, out);
    if (via != 0) add_leg(header, static_cast<std::uint32_t>(via - 1), out);
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return detours(source, destination) ? net_.groups - 2 : 1;
  }

  /// The state is the intermediate group plus 1, until the packet gets there.
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    if (!detours(source, destination)) return 0;
    const auto [low, high] = std::minmax({net_.group_of(source), net_.group_of(destination)});
    if (which >= low) ++which;
    if (which >= high) ++which;
    return (which + 1) | (kind_ == Kind::ugal ? kUndecided : 0);
  }

  Choice choice() const override {
    return kind_ == Kind::ugal ? Choice::least_delay : Choice::oblivious;
  }
  std::int64_t threshold() const override { return rule_.threshold; }
  bool sees_whole_paths() const override { return rule_.global; }
  int vc_classes() const override { return classes_; }

 private:
  static constexpr RouteState kUndecided = RouteState{1} << 24U;

  bool detours(Node source, Node destination) const {
    return kind_ != Kind::minimal && net_.group_of(source) != net_.group_of(destination);
  }

  /// Offers the router's own links to the group, or else the way to each link that its group has.
  void add_leg(const Header& header, std::uint32_t group, Candidates& out) const {
    const std::uint32_t here = net_.group_of(header.at);
    const bool last = group == net_.group_of(header.destination);
    const auto vc_class = static_cast<std::uint8_t>(last ? classes_ - 2 : 0);
    const auto weight = [&](std::uint32_t link, int local_hops) {
      if (kind_ != Kind::ugal) return std::uint16_t{1};
      return static_cast<std::uint16_t>(local_hops + 1 +
                                        hops(net_.owner(group, here, link), header.destination));
    };
    const auto [first, end] = own_links(header.at, group);
    for (std::uint32_t link = first; link < end; ++link) {
      out.add({.port = net_.global_port(net_.slot(here, group, link)),
               .vc_class = vc_class,
               .weight = weight(link, 0)});
    }
    if (first < end) return;
    for (std::uint32_t link = 0; link < net_.links_per_pair; ++link) {
      out.add({.port = net_.local_port(header.at, net_.owner(here, group, link)),
               .vc_class = vc_class,
               .weight = weight(link, 1),
               .state = last ? 0 : group + 1});
    }
  }

  /// The range of the links from the router's group to another that start at this router.
  std::pair<std::uint32_t, std::uint32_t> own_links(Vertex router, std::uint32_t group) const {
    const std::uint32_t first_slot = net_.slot(net_.group_of(router), group, 0);
    const auto links_before = [&](std::uint32_t rank) {
      return std::min(net_.links_per_pair,
                      (rank * net_.global_ports + net_.groups - 2 - first_slot) / other_groups_);
    };
    const std::uint32_t rank = router.index % net_.group_size;
    return {links_before(rank), links_before(rank + 1)};
  }

  /// Of the first minimal path.
  int hops(Vertex from, Vertex to) const {
    const std::uint32_t here = net_.group_of(from);
    const std::uint32_t there = net_.group_of(to);
    if (here == there) return from == to ? 0 : 1;
    const auto [first, end] = own_links(from, there);
    return (first < end ? 1 : 2) + hops(net_.owner(there, here, first < end ? first : 0), to);
  }

  const Dragonfly& net_;
  Divisor other_groups_;
  UgalRule rule_;
  Kind kind_;
  int classes_;
};

std::unique_ptr<Routing> make_minimal(Options& /*options*/, const Routing::Context& context) {
  if (const auto* slim_fly = context.topology.view<SlimFly>()) {
    return make_slim_fly_minimal(*slim_fly);
  }
  const auto* dragonfly = context.topology.view<Dragonfly>();
  if (dragonfly == nullptr) return build_part(Value(), context).product;
  return std::make_unique<DragonflyRouting>(*dragonfly, DragonflyRouting::Kind::minimal);
}

}  // namespace

std::unique_ptr<Routing> make_group_valiant(const Dragonfly& dragonfly) {
  return std::make_unique<DragonflyRouting>(dragonfly, DragonflyRouting::Kind::valiant);
}

std::unique_ptr<Routing> make_group_ugal(const Dragonfly& dragonfly, UgalRule rule) {
  return std::make_unique<DragonflyRouting>(dragonfly, DragonflyRouting::Kind::ugal, rule);
}

void register_dragonfly_routing(Registry& registry) {
  registry.add<Routing>({"minimal",
                         "on a dragonfly: local, global, local; on a Slim Fly: two hops at most; "
                         "elsewhere the topology's default",
                         {},
                         {"min"}},
                        make_minimal);
}

}  // namespace flitsim
