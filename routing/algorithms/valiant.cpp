#include <algorithm>

#include "core/random.h"
#include "core/setting.h"
#include "core/topology/grid.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"
#include "routing/algorithms/dragonfly_routing.h"
#include "routing/algorithms/ring_partition.h"
#include "routing/algorithms/two_phase.h"
#include "routing/build.h"

namespace flitsim {
namespace {

constexpr Option kBase{"base", Option::Type::component, Option::kOptional,
                       "the routing of each phase; by default the topology's own"};
constexpr Option kVia{
    "via", Option::Type::text, Option::kOptional,
    "router, or router_until_met: by dimension order to any router, as in BookSim"};

/// A packet goes to a node drawn at random, and from there to its destination. That makes any
/// traffic uniform, at twice the path length. Each phase has its own half of the VCs.
class Valiant final : public Routing {
 public:
  Valiant(std::unique_ptr<Routing> base, const Topology& topology, std::uint64_t seed)
      : base_(std::move(base)),
        graph_(topology.graph),
        living_(topology),
        classes_(base_->vc_classes()),
        seed_(seed) {}

  void route(const Header& header, Candidates& out) const override {
    const auto via = static_cast<std::uint32_t>((header.state & ~kDetour) >> kViaShift);
    const Node target = via == 0 ? header.destination : Node{via - 1};
    const std::size_t before = out.size();
    if ((header.state & kPhaseStart) == 0) {
      const RouteState detour = (header.state & kBaseDetour) != 0 ? kDetour : 0;
      base_->route({header.at, target, (header.state & kBaseBits) | detour}, out);
    } else {
      for (std::uint64_t which = 0, count = base_->starts(header.at, target); which < count;
           ++which) {
        base_->route({header.at, target, base_->start(header.at, target, which)}, out);
      }
    }
    for (Candidate& hop : out.all().subspan(before)) {
      const int vc_class = hop.vc_class == kAnyVc ? 0 : hop.vc_class;
      hop.vc_class = static_cast<std::uint8_t>(vc_class + (via == 0 ? classes_ : 0));
      const bool ends_phase =
          Header{graph_.neighbor(header.at, hop.port), target, hop.state}.arrived();
      hop.state = ends_phase ? kPhaseStart : pack(hop.state) | heading_for(via);
    }
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return source == destination ? 1 : living_.count();
  }
  /// The nodes are rotated so that start 0, which `flitsim route` shows, is a typical one.
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    const std::uint64_t pair = std::uint64_t{source.index} * graph_.nodes() + destination.index;
    const Node via = living_.at(
        (which + Random(seed_, pair, Purpose::route).below(living_.count())) % living_.count());
    return kPhaseStart | (via == source || source == destination ? 0 : heading_for(via.index + 1));
  }

  Choice choice() const override { return base_->choice(); }
  bool has_escape() const override { return base_->has_escape(); }
  bool knows_links() const override { return true; }
  int vc_classes() const override { return 2 * classes_; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    const int lower = vcs / 2;
    if (vc_class < classes_) return base_->vcs_of(vc_class, lower);
    return base_->vcs_of(vc_class - classes_, vcs - lower) << static_cast<unsigned>(lower);
  }
  const Routing* each_of_two_phases() const override { return base_.get(); }

 private:
  // From the lowest bit, a state has: the base's state, the base's detour bit, whether a phase is
  // about to start, and the intermediate node plus one, which is 0 in the second phase.
  static constexpr unsigned kViaShift = 40;
  static constexpr RouteState kPhaseStart = RouteState{1} << (kViaShift - 1);
  static constexpr RouteState kBaseDetour = kPhaseStart >> 1U;
  static constexpr RouteState kBaseBits = kBaseDetour - 1;

  static RouteState heading_for(std::uint32_t via) {
    return via == 0 ? 0 : kDetour | (RouteState{via} << kViaShift);
  }

  static RouteState pack(RouteState base) {
    if ((base & ~kDetour) > kBaseBits) {
      throw InputError(
          "the base of routing 'valiant' keeps more than the limit of 38 bits of state");
    }
    return (base & kDetour) != 0 ? base | kBaseDetour : base;
  }

  std::unique_ptr<Routing> base_;
  const Graph& graph_;
  Living living_;
  int classes_;
  std::uint64_t seed_;
};

std::unique_ptr<Routing> via_router(const Options& options, const Topology& topology) {
  if (options.has(kBase)) options[kBase].reject("no base together with via");
  const bool until_met = read_choice(options[kVia], {"router", "router_until_met"}) == 1;
  const auto* grid = topology.view<Grid>();
  if (!until_met && grid != nullptr && grid->wrap() != Grid::Wrap::none) {
    return make_ring_partition(topology, RingPartition::by_coordinate, true, options);
  }
  return make_two_phase(Lattice::require(topology, "valiant", options[kVia].place()),
                        until_met ? Detour::until_met : Detour::anywhere, options);
}

std::unique_ptr<Routing> make_valiant(Options& options, const Routing::Context& context) {
  if (options.has(kVia)) return via_router(options, context.topology);
  if (options.has(kOverlapVcs)) options[kOverlapVcs].reject("no overlap_vcs without via");
  const auto* dragonfly = context.topology.view<Dragonfly>();
  if (dragonfly != nullptr && !options.has(kBase)) return make_group_valiant(*dragonfly);
  const int vcs = context.vcs == 0 ? 0 : std::max(1, context.vcs / 2);
  auto [base, used] =
      build_part(options[kBase], {context.setting, context.topology, vcs, nullptr, context.timing});
  if (base->each_of_two_phases() != nullptr) options[kBase].reject("a routing with one phase");
  options.record(kBase, std::move(used));
  return std::make_unique<Valiant>(std::move(base), context.topology, context.setting.seed);
}

}  // namespace

void register_valiant(Registry& registry) {
  registry.add<Routing>({"valiant",
                         "first to a random node, then to the destination",
                         {kBase, kVia, kOverlapVcs},
                         {"two_phase"}},
                        make_valiant);
}

}  // namespace flitsim
