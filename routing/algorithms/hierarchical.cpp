#include <algorithm>
#include <exception>

#include "core/random.h"
#include "core/topology/families/clusters.h"
#include "routing/adapters/adapt.h"
#include "routing/adapters/grouped_demand.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

constexpr Option kOuter{"outer", Option::Type::component, Option::kOptional,
                        "the routing between clusters"};
constexpr Option kInner{"inner", Option::Type::component, Option::kOptional,
                        "the routing inside a cluster"};

/// Three legs: to the gateway, between gateways, and on from the gateway.
///
/// The first and last legs share the inner links, and could close a cycle through the outer ones.
/// So the first has VC classes of its own, unless inner paths are too short to meet.
class Hierarchical final : public Routing {
 public:
  Hierarchical(const Clusters& clusters, std::unique_ptr<Routing> outer,
               std::unique_ptr<Routing> inner, bool split)
      : clusters_(clusters),
        outer_(std::move(outer)),
        inner_(std::move(inner)),
        last_leg_class_(split ? inner_->vc_classes() : 0),
        classes_(std::max(outer_->vc_classes(), last_leg_class_ + inner_->vc_classes())),
        escape_(outer_->has_escape() || inner_->has_escape()) {}

  void route(const Header& header, Candidates& out) const override {
    const Clusters::Position at = clusters_.position(header.at);
    const Clusters::Position to = clusters_.position(header.destination);
    const Leg leg = unpack(header.state);
    const std::size_t first = out.size();
    if (leg.outer) {
      outer_->route({at.outer, to.outer, leg.state}, out);
      for (Candidate& hop : out.all().subspan(first)) adapt_outer_hop(hop, at, to, leg.draw);
    } else {
      inner_->route({at.inner, at.outer == to.outer ? to.inner : clusters_.gateway, leg.state},
                    out);
      for (Candidate& hop : out.all().subspan(first)) adapt_inner_hop(hop, at, to, leg.draw);
    }
  }

  std::uint64_t starts(Node source, Node destination) const override {
    const Clusters::Position from = clusters_.position(source);
    const Clusters::Position to = clusters_.position(destination);
    if (from.outer == to.outer) return std::min(kDraws, inner_starts(from.inner, to.inner));
    return std::min(kDraws, std::max({inner_starts(from.inner, clusters_.gateway),
                                      outer_->starts(from.outer, to.outer),
                                      inner_starts(clusters_.gateway, to.inner)}));
  }

  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    // A cluster of one node can only reach itself through an outer switch.
    if (source == destination && clusters_.inner->graph.vertices() == 1)
      return pack({.outer = true});
    return begin_leg(clusters_.position(source), clusters_.position(destination), which);
  }

  Choice choice() const override {
    if (escape_) return Choice::adaptive;
    return outer_->choice() == Choice::adaptive ? inner_->choice() : outer_->choice();
  }
  bool has_escape() const override { return escape_; }
  int vc_classes() const override { return classes_; }

 private:
  /// A packet carries one of this many draws, from which each leg's random start is made.
  static constexpr std::uint64_t kDraws = 64;

  struct Leg {
    bool outer = false;
    std::uint64_t draw = 0;
    RouteState state = 0;
  };

  static RouteState pack(Leg leg) {
    if ((leg.state & ~kDetour) >= kDetour / kDraws / 2)
      throw InputError("a routing within clusters keeps more than the limit of 56 bits of state");
    return (leg.state & kDetour) |
           (((leg.state & ~kDetour) * kDraws + leg.draw) * 2 + (leg.outer ? 1 : 0));
  }
  static Leg unpack(RouteState state) {
    const RouteState rest = (state & ~kDetour) / 2;
    return {state % 2 == 1, rest % kDraws, (state & kDetour) | (rest / kDraws)};
  }

  std::uint64_t inner_starts(Node from, Node to) const {
    return from == to ? 1 : inner_->starts(from, to);
  }

  RouteState begin_leg(Clusters::Position at, Clusters::Position to, std::uint64_t draw) const {
    const bool last = at.outer == to.outer;
    if (last && at.inner == to.inner) return 0;
    const bool outer = !last && at.inner == clusters_.gateway;
    const Routing& routing = outer ? *outer_ : *inner_;
    const Node from = outer ? at.outer : at.inner;
    const Node inner_goal = last ? to.inner : clusters_.gateway;
    const Node goal = outer ? to.outer : inner_goal;
    const std::uint64_t count = routing.starts(from, goal);
    // Too many starts for the draws are sampled, differently for each pair.
    const std::uint64_t which =
        count <= kDraws ? draw
                        : Random(from.index, clusters_.vertex(to).index, Purpose::route).at(draw);
    return pack({outer, draw, routing.start(from, goal, which % count)});
  }

  void adapt_outer_hop(Candidate& hop, Clusters::Position at, Clusters::Position to,
                       std::uint64_t draw) const {
    const Graph& graph = clusters_.outer->graph;
    const bool ends = Header{graph.neighbor(at.outer, hop.port), to.outer, hop.state}.arrived();
    hop.state =
        ends ? begin_leg({to.outer, clusters_.gateway}, to, draw) : pack({true, draw, hop.state});
    if (graph.is_node(at.outer)) hop.port.index += clusters_.inner->graph.degree(clusters_.gateway);
    if (outer_->vc_classes() == 1) hop.vc_class = kAnyVc;
    if (escape_ && !outer_->has_escape()) hop.escape = true;
  }

  void adapt_inner_hop(Candidate& hop, Clusters::Position at, Clusters::Position to,
                       std::uint64_t draw) const {
    const bool last = at.outer == to.outer;
    const bool ends = !last && Header{clusters_.inner->graph.neighbor(at.inner, hop.port),
                                      clusters_.gateway, hop.state}
                                   .arrived();
    hop.state =
        ends ? begin_leg({at.outer, clusters_.gateway}, to, draw) : pack({false, draw, hop.state});
    if (last_leg_class_ > 0) {
      hop.vc_class = static_cast<std::uint8_t>((hop.vc_class == kAnyVc ? 0 : hop.vc_class) +
                                               (last ? last_leg_class_ : 0));
    } else if (inner_->vc_classes() == 1) {
      hop.vc_class = kAnyVc;
    }
    if (escape_ && !inner_->has_escape()) hop.escape = true;
  }

  const Clusters& clusters_;
  std::unique_ptr<Routing> outer_;
  std::unique_ptr<Routing> inner_;
  int last_leg_class_;
  int classes_;
  bool escape_;
};

// The levels share the VCs, so each is built for the fewest that it needs.

Registry::Built<Routing> build_outer(const Value& spec, const Clusters& clusters,
                                     const Routing::Context& context) {
  const GroupedDemand demand(context.demand, clusters.inner->graph.nodes());
  return build_on_structure(spec,
                            {context.setting, *clusters.outer, 0, demand.get(), context.timing});
}

Registry::Built<Routing> build_inner(const Value& spec, const Clusters& clusters,
                                     const Routing::Context& context) {
  return build_on_structure(spec, {context.setting, *clusters.inner, 0, nullptr, context.timing});
}

std::unique_ptr<Routing> combine(const Clusters& clusters, Registry::Built<Routing>& outer,
                                 Registry::Built<Routing>& inner) {
  const bool split = inner.used.find("type")->text() != "direct";
  return std::make_unique<Hierarchical>(clusters, std::move(outer.product),
                                        std::move(inner.product), split);
}

std::unique_ptr<Routing> make_hierarchical(Options& options, const Routing::Context& context) {
  const auto& clusters =
      require_view<Clusters>(context, "hierarchical", "clusters", options.place());
  Registry::Built<Routing> outer = build_outer(options[kOuter], clusters, context);
  Registry::Built<Routing> inner = build_inner(options[kInner], clusters, context);
  options.record(kOuter, outer.used);
  options.record(kInner, inner.used);
  return combine(clusters, outer, inner);
}

}  // namespace

Registry::Built<Routing> build_clustered(const Value& spec, const Routing::Context& context) {
  const Clusters& clusters = *context.topology.view<Clusters>();
  std::optional<Value> used;
  std::exception_ptr refusal;
  const auto build_level = [&](auto build) {
    try {
      Registry::Built<Routing> built = build(spec, clusters, context);
      used = built.used;
      return built;
    } catch (const InputError&) {
      if (refusal) std::rethrow_exception(refusal);
      refusal = std::current_exception();
      return build(Value(), clusters, context);
    }
  };
  Registry::Built<Routing> outer = build_level(build_outer);
  Registry::Built<Routing> inner = build_level(build_inner);
  return {combine(clusters, outer, inner), used.value_or(spec)};
}

void register_hierarchical(Registry& registry) {
  registry.add<Routing>({"hierarchical",
                         "in clusters: to the gateway, between clusters, on from the gateway",
                         {kOuter, kInner}},
                        make_hierarchical);
}

}  // namespace flitsim
