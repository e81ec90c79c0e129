#include "routing/tables/computed_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/memory.h"
#include "core/random.h"
#include "routing/tables/lazy_rows.h"
#include "routing/tables/table_row.h"

namespace flitsim {
namespace {

constexpr std::uint64_t kMostEntries = std::uint64_t{1} << 28U;
constexpr double kMostWeight = 4096;

/// A packet's state is the slowest speed that it may use, and below that its phase.
class ComputedTable final : public Routing {
 public:
  ComputedTable(const Topology& topology, TablePlan plan, Spread::Kind spread)
      : topology_(topology),
        plan_(std::move(plan)),
        routers_(plan_.routers),
        spread_(spread),
        path_weights_(plan_.tolls),
        by_weight_(spread == Spread::Kind::destination || is_oblivious()),
        rows_(plan_.targets.size()) {
    for (std::size_t target = 0; target < plan_.rows.size(); ++target) {
      TargetRow& row = plan_.rows[target];
      if (!row.by_speed.empty()) rows_.get(target, [&row] { return std::move(row); });
    }
    for (const float toll : plan_.tolls) tolls_.push_back(to_worth(toll));
    for (std::size_t behind = 0; behind < weights_.size(); ++behind) {
      const double weight = kMostWeight * std::exp(-static_cast<double>(behind) / kWorthPerUnit);
      weights_[behind] = static_cast<std::uint16_t>(std::max(1.0, std::round(weight)));
    }
  }

  void route(const Header& header, Candidates& out) const override {
    if (!routers_.is_router(header.at)) {
      out.add({routers_.access[header.at.index].up, kAnyVc, false, 1, header.state});
      return;
    }
    const Vertex at{routers_.router_of[header.at.index]};
    const Vertex target = routers_.exit(header.destination).router;
    if (at == target && !routers_.is_router(header.destination)) {
      out.add({routers_.access[header.destination.index].down, kAnyVc});
      return;
    }
    const std::size_t first = out.size();
    const PackedPaths& paths = row_for(header.destination).by_speed[header.state >> kPhaseBits];
    add_hops(paths, at, target, header.state, out);
    if (out.size() == first) {
      throw InputError(fmt::format("no path leads from {} to {}", describe(header.at, topology_),
                                   describe(header.destination, topology_)));
    }
    if (out.size() == first + 1) return;
    const std::span<Candidate> hops = out.all().subspan(first);
    if (!by_weight_) {
      // Ties go to the earliest, so packets for different destinations start their lists apart.
      std::ranges::rotate(hops, hops.begin() + header.destination.index % std::ssize(hops));
      return;
    }
    const std::uint64_t total = weigh(hops);
    if (spread_ != Spread::Kind::destination) return;
    hops[0] = fixed_pick(header, hops, total);
    out.keep_first(first + 1);
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    const RouterGraph::End entry = routers_.entry(source);
    const TargetRow& row = row_for(destination);
    const std::size_t speeds = routers_.speeds.size();
    const std::size_t speed =
        row.speeds.empty() ? speeds - 1 : row.speeds[entry.router.index * speeds + entry.speed];
    // Long paths with layers to spare start in different ones, so that every VC is used.
    const auto layer =
        plan_.short_paths
            ? vc_classes() - 1
            : static_cast<int>(scale_below(scramble(destination.index + 1), vc_classes()));
    const int ample = row.by_speed[speed].ample_phase(routers_.graph, entry.router);
    return speed << kPhaseBits |
           static_cast<RouteState>(std::max(ample, std::min(2 * layer + 1, plan_.phases - 1)));
  }

  Choice choice() const override { return is_oblivious() ? Choice::oblivious : Choice::adaptive; }
  bool deterministic() const override {
    return spread_ == Spread::Kind::destination || !plan_.offers_arcs;
  }
  bool knows_links() const override { return true; }
  int vc_classes() const override { return (plan_.phases + 1) / 2; }

 private:
  static constexpr unsigned kPhaseBits = 7;
  static constexpr RouteState kPhaseMask = (1U << kPhaseBits) - 1;

  /// A choice among parallel links alone goes by congestion, as under any routing.
  bool is_oblivious() const { return spread_ == Spread::Kind::random && plan_.offers_routers; }

  const TargetRow& row_for(Node destination) const {
    const std::uint32_t target = plan_.target_of[destination.index];
    return rows_.get(target, [this, target] { return make_row(plan_.targets[target]); });
  }

  [[gnu::noinline]] TargetRow make_row(RouterGraph::End target) const {
    return {routers_, FastestPaths(routers_, plan_.layers, plan_.phases, target),
            [this](std::uint8_t /*speed*/, const PathGraph& paths, PackedPaths& packed) {
              if (!by_weight_) return;
              PathWeights weights = path_weights_;
              packed.weigh(routers_.graph, paths, weights);
            }};
  }

  /// If there are several and they go `by_weight_`, each has its worth in place of a weight.
  void add_hops(const PackedPaths& paths, Vertex at, Vertex target, RouteState state,
                Candidates& out) const {
    const Graph& graph = routers_.graph;
    const auto phase = static_cast<int>(state & kPhaseMask);
    const std::size_t first = out.size();
    paths.for_each_arc(graph, at, phase, [&](Channel arc) {
      const Vertex next = graph.target(arc);
      // A last hop takes the lowest VCs, and so does not queue behind packets that go further.
      const int left = next == target ? plan_.layers.lowest_phase(arc, 0)
                                      : plan_.layers.highest_phase(arc, phase);
      const Worth beyond =
          next == target || !by_weight_ ? Worth{0} : paths.worth(graph, next, left);
      out.add({.port = routers_.arcs[arc.index].port,
               .vc_class = static_cast<std::uint8_t>(left / 2),
               .weight = by_weight_ ? static_cast<Worth>(beyond - tolls_[arc.index]) : Worth{1},
               .state = (state & ~kPhaseMask) | static_cast<RouteState>(left)});
    });
    if (out.size() == first + 1) out.all().back().weight = 1;
  }

  /// Turns the worth of the hops into weights, and puts the likeliest first. Returns their sum.
  std::uint64_t weigh(std::span<Candidate> hops) const {
    const auto lead = [base = hops[0].weight](const Candidate& hop) {
      return static_cast<std::int16_t>(hop.weight - base);
    };
    std::swap(hops[0], *std::ranges::max_element(hops, {}, lead));
    const Worth most = hops[0].weight;
    std::uint64_t total = 0;
    for (Candidate& hop : hops) {
      const std::size_t behind = static_cast<Worth>(most - hop.weight);
      total += hop.weight = weights_[std::min(behind, weights_.size() - 1)];
    }
    return total;
  }

  static Candidate fixed_pick(const Header& header, std::span<const Candidate> hops,
                              std::uint64_t total) {
    // Multiples of the golden ratio fall evenly, and each router has an offset of its own.
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
    std::uint64_t point =
        scale_below(scramble(header.at.index) + header.destination.index * kGoldenRatio, total);
    auto taken = hops.begin();
    for (; point >= taken->weight; ++taken) point -= taken->weight;
    return *taken;
  }

  const Topology& topology_;
  TablePlan plan_;
  const RouterGraph& routers_;
  Spread::Kind spread_;
  PathWeights path_weights_;
  /// Whether a choice goes by the weights of paths, and not by congestion.
  bool by_weight_;
  std::vector<Worth> tolls_;
  /// By how far a hop's worth is behind the best.
  std::array<std::uint16_t, 512> weights_{};
  LazyRows<TargetRow> rows_;
};

}  // namespace

std::unique_ptr<Routing> compute_table(const Routing::Context& context, const TableRequest& request,
                                       const Place& place) {
  TablePlan plan(context.topology, context.timing, request, place);
  require_memory(static_cast<double>(plan.table_bytes()), "the routing table", place);
  return std::make_unique<ComputedTable>(context.topology, std::move(plan), request.spread);
}

void require_table_size(const Topology& topology, std::uint64_t entries, const Place& place) {
  if (entries <= kMostEntries) return;
  throw InputError(place, fmt::format("a routing table for the {} would have {} entries, one for "
                                      "each router and destination, but the limit is {}",
                                      topology.description, entries, kMostEntries));
}

}  // namespace flitsim
