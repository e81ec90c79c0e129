#include "routing/computed_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/memory.h"
#include "core/topology/topology.h"
#include "routing/deadlock.h"
#include "routing/layer_planner.h"

namespace flitsim {
namespace {

constexpr std::uint64_t kMostEntries = std::uint64_t{1} << 28U;
constexpr std::uint32_t kDefaultLayers = 8;

class ComputedTable final : public Routing {
 public:
  ComputedTable(const Topology& topology, LayerPlanner& planner, std::uint32_t layers)
      : topology_(topology),
        vertices_(topology.graph.vertices()),
        entries_(vertices_ * topology.graph.nodes(), {kNoPort, 0}) {
    planner.plan(layers, [this](Vertex at, Node destination, Port port, std::uint32_t layer) {
      entries_[destination.index * vertices_ + at.index] = {port.index, layer};
      classes_ = std::max(classes_, static_cast<int>(layer) + 1);
    });
  }

  void route(const Header& header, Candidates& out) const override {
    const Entry entry = entries_[header.destination.index * vertices_ + header.at.index];
    if (entry.port == kNoPort) throw_no_path(topology_, header);
    out.add({.port = Port{entry.port}, .vc_class = static_cast<std::uint8_t>(entry.vc_class)});
  }
  int vc_classes() const override { return classes_; }
  bool deterministic() const override { return true; }

 private:
  struct Entry {
    std::uint32_t port : 26;
    std::uint32_t vc_class : 6;
  };
  static constexpr std::uint32_t kNoPort = (1U << 26U) - 1;

  const Topology& topology_;
  std::size_t vertices_;
  std::vector<Entry> entries_;
  int classes_ = 1;
};

struct Budget {
  /// The VCs given, or 0.
  int vcs = 0;
  /// Whether to take a layer more than the paths need.
  bool may_spread = false;
  /// Whether packets join the table only at nodes.
  bool from_nodes_only = true;
};

std::unique_ptr<Routing> compute(const Topology& topology, Vertex root, Budget budget,
                                 const Place& place) {
  require_table_size(topology, place);
  LayerPlanner planner(topology.graph, root);
  std::uint64_t connected = 0;
  if (!planner.two_way()) {
    // Networks of one-way stages need no layers: their shortest paths close no cycle.
    if (budget.from_nodes_only) {
      auto table = std::make_unique<ComputedTable>(topology, planner, LayerPlanner::kUnrestricted);
      if (prove_deadlock_freedom({topology, *table}).deadlock_free()) return table;
    }
    connected = planner.survey(LayerPlanner::kUnrestricted).pairs;
  }
  std::uint32_t layers = budget.vcs == 0 ? kDefaultLayers : static_cast<std::uint32_t>(budget.vcs);
  LayerPlanner::Survey survey = planner.survey(layers);
  while (survey.pairs < connected && layers < kMostVcs) survey = planner.survey(++layers);
  // With no layer to spare, many paths have to turn at the same few vertices.
  const std::uint32_t wanted = survey.layers + (budget.may_spread ? 1 : 0);
  return std::make_unique<ComputedTable>(topology, planner, std::min(layers, wanted));
}

}  // namespace

std::unique_ptr<Routing> compute_table(const Routing::Context& context, const Place& place) {
  return compute(context.topology, Vertex{0}, {.vcs = context.vcs, .may_spread = context.vcs != 0},
                 place);
}

std::unique_ptr<Routing> compute_escape_table(const Routing::Context& context, const Place& place) {
  return compute(context.topology, Vertex{0}, {.vcs = context.vcs, .from_nodes_only = false},
                 place);
}

std::unique_ptr<Routing> compute_up_down(const Topology& topology, Vertex root,
                                         const Place& place) {
  return compute(topology, root, {.vcs = 1}, place);
}

void require_table_size(const Topology& topology, const Place& place) {
  const std::uint64_t entries = std::uint64_t{topology.graph.nodes()} * topology.graph.vertices();
  if (entries <= kMostEntries) {
    require_memory(8 * static_cast<double>(entries), "the routing table", place);
    return;
  }
  throw InputError(place, fmt::format("a routing table for the {} would have {} entries, one for "
                                      "each router and destination, but the limit is {}",
                                      topology.description, entries, kMostEntries));
}

void throw_no_path(const Topology& topology, const Header& header) {
  throw InputError(fmt::format("no path leads from {} to {}", describe(header.at, topology),
                               describe(header.destination, topology)));
}

}  // namespace flitsim
