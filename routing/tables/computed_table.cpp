#include "routing/tables/computed_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/memory.h"
#include "core/random.h"
#include "routing/tables/lazy_rows.h"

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
        blocks_(plan_.blocks.size()) {
    for (std::size_t arc = 0; arc < routers_.arcs.size(); ++arc) {
      const Vertex next = routers_.ends[arc];
      Arc& added = arcs_.emplace_back(
          Arc{next, routers_.arcs[arc].port,
              static_cast<std::uint32_t>(PackedPaths::place(routers_.exits(next).first, next)),
              to_worth(plan_.tolls[arc])});
      for (unsigned phase = 0; phase < Layers::kPeriod; ++phase) {
        added.drops |= plan_.layers.drops(static_cast<int>(phase))[arc] << 2 * phase;
      }
    }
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
    const std::uint32_t position = plan_.target_of[header.destination.index];
    const Vertex target = plan_.targets[position].router;
    if (at == target && !routers_.is_router(header.destination)) {
      out.add({routers_.access[header.destination.index].down, kAnyVc});
      return;
    }
    const std::size_t first = out.size();
    const PackedPaths& paths = block_with(position).by_speed[header.state >> kPhaseBits];
    add_hops({paths, position % kLanes}, at, target, header.state, out);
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
    const std::uint32_t position = plan_.target_of[destination.index];
    const TableBlock& block = block_with(position);
    const std::size_t speed = block.speed_for(entry, position % kLanes);
    // Long paths with layers to spare start in different ones, so that every VC is used.
    const auto layer =
        plan_.short_paths
            ? vc_classes() - 1
            : static_cast<int>(scale_below(scramble(destination.index + 1), vc_classes()));
    const int ample = block.by_speed[speed].ample_phase(entry.router, position % kLanes);
    const int phase = std::max(ample, std::min(2 * layer + 1, plan_.phases - 1));
    return speed << kPhaseBits | static_cast<RouteState>(phase);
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

  /// All that a hop needs to know of an arc, in one place.
  struct Arc {
    int highest_phase(int phase) const {
      return phase -
             static_cast<int>(drops >> 2 * (static_cast<unsigned>(phase) % Layers::kPeriod) & 3U);
    }

    Vertex next;
    Port port;
    /// Of the next router.
    std::uint32_t place = 0;
    Worth toll = 0;
    /// Two bits for each of `Layers::drops`.
    std::uint16_t drops = 0;
  };

  /// A choice among parallel links alone goes by congestion, as under any routing.
  bool is_oblivious() const { return spread_ == Spread::Kind::random && plan_.offers_routers; }

  const TableBlock& block_with(std::uint32_t target) const {
    return blocks_.get(target / kLanes, [this, target] { return make_block(target / kLanes); });
  }

  [[gnu::noinline]] TableBlock make_block(std::size_t number) const {
    TableBlock block = std::move(searched_[number]);
    if (block.by_speed.empty()) block = plan_.search(number);
    if (!by_weight_ || !plan_.offers_arcs) return block;
    PathWeights weights = path_weights_;
    for (PackedPaths& paths : block.by_speed) {
      if (!paths.empty()) paths.weigh(routers_, plan_.layers, weights);
    }
    return block;
  }

  /// If there are several and they go `by_weight_`, each has its worth in place of a weight.
  void add_hops(const PackedPaths::Lane paths, Vertex at, Vertex target, RouteState state,
                Candidates& out) const {
    const auto phase = static_cast<int>(state & kPhaseMask);
    const std::size_t first = out.size();
    const std::uint32_t first_arc = routers_.graph.channel(at, Port{0}).index;
    const Arc* const arcs = arcs_.data() + first_arc;
    const std::uint8_t* const here = paths.state(PackedPaths::place(first_arc, at), phase);
    paths.for_each_port(here, routers_.graph.degree(at), [&](std::uint32_t port) {
      const Arc arc = arcs[port];
      // A last hop takes the lowest VCs, and so does not queue behind packets that go further.
      const bool is_last = arc.next == target;
      const int left = is_last ? int{arc.highest_phase(0) < 0} : arc.highest_phase(phase);
      const Worth worth =
          is_last || !by_weight_ ? Worth{0} : paths.worth(paths.state(arc.place, left));
      out.add({.port = arc.port,
               .vc_class = static_cast<std::uint8_t>(left / 2),
               .weight = by_weight_ ? static_cast<Worth>(worth - arc.toll) : Worth{1},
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
  std::vector<Arc> arcs_;
  /// By how far a hop's worth is behind the best.
  std::array<std::uint16_t, 512> weights_{};
  /// The plan's blocks. Each is taken by the one thread that makes the same of `blocks_`.
  std::span<TableBlock> searched_ = plan_.blocks;
  LazyRows<TableBlock> blocks_;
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
