#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "core/setting.h"
#include "core/topology/living.h"
#include "core/topology/reach.h"
#include "routing/adapters/shared_detours.h"
#include "routing/adapters/surviving_paths.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

constexpr Option kBase{"base", Option::Type::component, Option::kOptional,
                       "the routing to keep where it works; by default the topology's own"};
constexpr Option kShareVcs{"share_vcs", Option::Type::flag, Option::kOptional,
                           "if router.vcs is given, detours share the base's VCs wherever that "
                           "cannot deadlock, unless this is false"};

/// Uniform traffic among the pairs that have no path left. The first node of each group stands for
/// the rest.
class CutPairs final : public Demand {
 public:
  CutPairs(const SurvivingPaths& base, const Topology& topology)
      : base_(base), living_(topology), nodes_(topology.graph.nodes()) {}

  void senders_to(Node destination, const Visitor& visit) const override {
    if (destination.index % base_.group() != 0 || !living_.has(destination)) return;
    Node source;
    for (const bool is_cut : base_.cut_from(destination)) {
      if (is_cut && living_.has(source)) visit(source, 1);
      source.index += base_.group();
    }
  }

  bool empty() const {
    bool none = true;
    for (Node destination; destination.index < nodes_ && none; ++destination.index) {
      senders_to(destination, [&none](Node /*source*/, double /*amount*/) { none = false; });
    }
    return none;
  }

 private:
  const SurvivingPaths& base_;
  Living living_;
  std::uint32_t nodes_;
};

/// A pair that has a path left in the base keeps to those paths, and any other takes a detour all
/// the way. The lowest bit of the state says which, and the rest is that routing's.
class FaultTolerant final : public Routing {
 public:
  /// The detours have VCs of their own, so neither kind of packet ever waits for the other's.
  FaultTolerant(std::unique_ptr<SurvivingPaths> base, std::unique_ptr<Routing> detours,
                const Graph& graph)
      : base_(std::move(base)),
        detours_(std::move(detours)),
        graph_(graph),
        base_classes_(base_->vc_classes()),
        first_detour_class_(base_classes_),
        own_classes_(detours_->vc_classes()),
        choice_(base_->deterministic() && !detours_->deterministic() ? detours_->choice()
                                                                     : base_->choice()),
        has_escape_(base_->has_escape()) {}

  FaultTolerant(std::unique_ptr<SurvivingPaths> base, SharedDetours shared, const Graph& graph)
      : FaultTolerant(std::move(base), std::move(shared.routing), graph) {
    reserved_ = std::move(shared.reserved);
    first_detour_class_ = 0;
    own_classes_ = reserved_.empty() ? 0 : 1;
  }

  void route(const Header& header, Candidates& out) const override {
    const RouteState detours = header.state & 1U;
    const std::size_t first = out.size();
    const Routing& routing = detours != 0 ? *detours_ : *base_;
    routing.route(
        {header.at, header.destination, (header.state & kMarks) | (header.state & ~kMarks) >> 1U},
        out);
    for (Candidate& hop : out.all().subspan(first)) {
      hop.state = pack(hop.state) | detours;
      if (detours != 0) {
        if (hop.vc_class != kAnyVc) hop.vc_class += first_detour_class_;
        if (choice_ != Choice::oblivious) hop.weight = 1;
        hop.escape = has_escape_;
      }
      if (own_classes_ == 0) continue;
      if (base_classes_ == 1 && !reserved_.empty() &&
          !reserved_[graph_.channel(header.at, hop.port).index]) {
        hop.vc_class = kAnyVc;
      } else if (detours == 0 && hop.vc_class == kAnyVc && !is_terminal(header.at) &&
                 !is_terminal(graph_.neighbor(header.at, hop.port))) {
        hop.vc_class = 0;
      }
    }
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return base_->is_cut(source, destination) ? 1 : base_->starts(source, destination);
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    if (base_->is_cut(source, destination))
      return pack(detours_->start(source, destination, 0)) | 1U;
    return pack(base_->start(source, destination, which));
  }

  Choice choice() const override { return choice_; }
  std::int64_t threshold() const override { return base_->threshold(); }
  bool sees_whole_paths() const override { return base_->sees_whole_paths(); }
  bool has_escape() const override { return has_escape_; }
  bool deterministic() const override {
    return base_->deterministic() && detours_->deterministic();
  }
  bool knows_links() const override { return true; }
  int vc_classes() const override { return base_classes_ + own_classes_; }
  /// Few packets take detours, so those have one VC for each class.
  VcMask vcs_of(int vc_class, int vcs) const override {
    const int lower = vcs - own_classes_;
    if (vc_class < base_classes_) return base_->vcs_of(vc_class, lower);
    return VcMask{1} << static_cast<unsigned>(lower + vc_class - base_classes_);
  }

 private:
  /// The highest bits of a state are marks, which stay in place.
  static constexpr RouteState kMarks = kDetour | kDetour >> 1U | kDetour >> 2U;

  static RouteState pack(RouteState state) { return (state & kMarks) | (state & ~kMarks) << 1U; }
  /// No cycle can pass through such a node's link.
  bool is_terminal(Vertex vertex) const {
    return graph_.is_node(vertex) && graph_.degree(vertex) == 1 && graph_.hangs_off_switch(vertex);
  }

  std::unique_ptr<SurvivingPaths> base_;
  std::unique_ptr<Routing> detours_;
  const Graph& graph_;
  /// By channel, whether detours have a VC of their own there. Empty if all channels are alike.
  std::vector<bool> reserved_;
  int base_classes_;
  int first_detour_class_;
  int own_classes_;
  Choice choice_;
  bool has_escape_;
};

/// Whether the base's freedom from deadlock can be told from its classes' dependencies alone.
bool has_plain_classes(const Routing& base, int vcs) {
  VcMask taken = 0;
  for (int vc_class = 0; vc_class < base.vc_classes(); ++vc_class) {
    if ((taken & base.vcs_of(vc_class, vcs)) != 0) return false;
    taken |= base.vcs_of(vc_class, vcs);
  }
  return !base.has_escape();
}

Value flag(bool set) { return Value::scalar(set ? "true" : "false"); }

Registry::Built<Routing> build(const Value& spec, bool share_vcs, const Routing::Context& context) {
  const Topology& topology = context.topology;
  const Place& place = spec.place();
  Registry::Built<Routing> built = build_on_structure(
      spec.is_null() ? Value::scalar(topology.default_routing, place) : spec, context);
  if (built.product->knows_links() || !topology.graph.has_failures()) return built;

  const auto with = [&](std::unique_ptr<Routing> product) {
    Value used = Value::map(built.used.place());
    used.set("type", Value::scalar("fault_tolerant"));
    used.set(kBase.name, built.used);
    used.set(kShareVcs.name, flag(share_vcs));
    return Registry::Built<Routing>{std::move(product), std::move(used)};
  };
  const auto table_alone = [&] {
    context.setting.findings.notes.push_back(
        fmt::format("routing '{}' has no VC to spare for detours round the failures, so a computed "
                    "table routes every pair",
                    built.used.find("type")->text()));
    return with(compute_table(context, {.vcs = context.vcs}, place));
  };
  auto base = std::make_unique<SurvivingPaths>(std::move(built.product), topology);
  // Where no node may relay, the base knows every path that there is.
  if (!nodes_may_relay(topology)) return {std::move(base), built.used};
  const int spare = context.vcs == 0 ? kMostVcs : context.vcs - base->vc_classes();
  if (spare < 0) return table_alone();
  const std::uint64_t groups = topology.graph.nodes() / base->group();
  require_table_size(topology,
                     groups * (groups + topology.graph.vertices() - topology.graph.nodes()), place);
  const CutPairs cut(*base, topology);
  if (cut.empty()) return {std::move(base), built.used};

  if (share_vcs && has_plain_classes(*base, context.vcs)) {
    const bool may_reserve = spare > 0 && base->vc_classes() == 1;
    if (SharedDetours shared = find_shared_detours(*base, context, may_reserve); shared.routing) {
      return with(
          std::make_unique<FaultTolerant>(std::move(base), std::move(shared), topology.graph));
    }
  }
  if (spare == 0) return table_alone();

  const std::vector<double> background = base->load();
  // More VCs would shorten a few detours, but be taken from all the other packets.
  std::unique_ptr<Routing> detours = compute_table(
      context,
      {.vcs = std::min(spare, base->vc_classes() + 1), .pairs = &cut, .background = background},
      place);
  if (detours->vc_classes() > spare) return table_alone();
  return with(std::make_unique<FaultTolerant>(std::move(base), std::move(detours), topology.graph));
}

}  // namespace

Registry::Built<Routing> build_fault_tolerant(const Value& spec, const Routing::Context& context) {
  // VCs that are there only for the detours must not make a network faster for having failed.
  return build(spec, context.vcs != 0, context);
}

void register_fault_tolerant(Registry& registry) {
  registry.add<Routing>(
      {"fault_tolerant",
       "another routing where it avoids the failures, and computed detours where it cannot",
       {kBase, kShareVcs}},
      [](Options& options, const Routing::Context& context) {
        const bool share_vcs =
            (!options.has(kShareVcs) || read_flag(options[kShareVcs])) && context.vcs != 0;
        options.record(kShareVcs, flag(share_vcs));
        auto [routing, used] = build(options[kBase], share_vcs, context);
        const bool wrapped = used.find("type")->text() == "fault_tolerant";
        options.record(kBase, wrapped ? *used.find(kBase.name) : used);
        return std::move(routing);
      });
}

}  // namespace flitsim
