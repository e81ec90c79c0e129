#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/demand.h"
#include "core/random.h"
#include "core/registry.h"
#include "core/topology/families/multistage.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// Colours the edges of a bipartite multigraph so that those at a vertex all differ. By König's
/// theorem the greatest degree is enough; Boost's colouring, made for any graph, needs one more.
class EdgeColoring {
 public:
  struct Edge {
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    std::uint32_t color = kNone;
  };

  /// Left and right vertices have different numbers.
  EdgeColoring(std::vector<Edge> edges, std::uint32_t vertices, std::uint32_t colors)
      : edges_(std::move(edges)),
        colors_(colors),
        edge_with_(std::size_t{vertices} * colors, kNone) {
    for (std::uint32_t edge = 0; edge < edges_.size(); ++edge) {
      const std::uint32_t color = free_color(edges_[edge].left);
      swap_colors(edges_[edge].right, color, free_color(edges_[edge].right));
      paint(edge, color);
    }
  }

  std::uint32_t color(std::size_t edge) const { return edges_[edge].color; }

 private:
  std::uint32_t& edge_with(std::uint32_t vertex, std::uint32_t color) {
    return edge_with_[std::size_t{vertex} * colors_ + color];
  }

  std::uint32_t free_color(std::uint32_t vertex) {
    std::uint32_t color = 0;
    while (edge_with(vertex, color) != kNone) ++color;
    return color;
  }

  void paint(std::uint32_t edge, std::uint32_t color) {
    edges_[edge].color = color;
    edge_with(edges_[edge].left, color) = edge_with(edges_[edge].right, color) = edge;
  }

  /// Frees `taken` at the vertex by swapping two colours along the path on which they alternate.
  void swap_colors(std::uint32_t vertex, std::uint32_t taken, std::uint32_t spare) {
    while (true) {
      std::swap(edge_with(vertex, taken), edge_with(vertex, spare));
      const std::uint32_t edge = edge_with(vertex, spare);
      if (edge == kNone) return;
      edges_[edge].color = spare;
      vertex = edges_[edge].left + edges_[edge].right - vertex;
      std::swap(taken, spare);
    }
  }

  std::vector<Edge> edges_;
  std::uint32_t colors_;
  std::vector<std::uint32_t> edge_with_;
};

struct Flow {
  Node source;
  Node destination;
  /// Which of the parallel networks between the outer stages it has been sent into so far.
  std::uint32_t subnetwork = 0;
};

std::vector<Flow> permutation_of(const Routing::Context& context, const Place& place) {
  const std::uint32_t nodes = context.topology.graph.nodes();
  if (context.demand == nullptr)
    throw InputError(place, "routing 'offline' plans for the config's traffic, but there is none");
  std::vector<Flow> flows;
  std::vector<std::uint32_t> sends_to(nodes, kNone);
  for (Node to; to.index < nodes; ++to.index) {
    context.demand->senders_to(to, [&](Node from, double /*amount*/) {
      if (sends_to[from.index] == to.index) return;
      const bool heard = !flows.empty() && flows.back().destination == to;
      if (heard || sends_to[from.index] != kNone) {
        throw InputError(
            place, fmt::format("routing 'offline' needs traffic that is a permutation, but node {} "
                               "{} more than one node",
                               heard ? to.index : from.index, heard ? "hears from" : "sends to"));
      }
      sends_to[from.index] = to.index;
      flows.push_back({from, to});
    });
  }
  // In a regular order, the colouring could walk one ever longer path again and again.
  Random random(0, 0, Purpose::route);
  random.shuffle(flows);
  return flows;
}

/// Destination tags, with the free stages set ahead so that no two flows share a link. Flows that
/// meet in a switch of a free stage, or of its mirror image, must take different subnetworks.
class Offline final : public Routing {
 public:
  Offline(const Multistage& network, std::vector<Flow> flows, const Place& place)
      : network_(network) {
    const std::uint32_t nodes = network.stages[0].first_vertex;
    std::uint32_t span = 1;
    for (const Multistage::Stage& stage : network.stages) {
      if (stage.divisor != 0) break;
      span *= stage.inputs;
      std::vector<EdgeColoring::Edge> edges;
      for (const Flow& flow : flows) {
        const std::uint32_t first = flow.subnetwork * (nodes / span);
        edges.push_back({first + flow.source.index / span,
                         stage.switches + first + flow.destination.index / span});
      }
      require_room(edges, stage, place);
      const EdgeColoring coloring(std::move(edges), 2 * stage.switches, stage.outputs);
      std::vector<Port>& ports = ports_.emplace_back(nodes);
      for (std::size_t i = 0; i < flows.size(); ++i) {
        ports[flows[i].destination.index] = Port{coloring.color(i)};
        flows[i].subnetwork = flows[i].subnetwork * stage.outputs + coloring.color(i);
      }
    }
  }

  void route(const Header& header, Candidates& out) const override {
    if (header.at.index < network_.stages[0].first_vertex) {
      out.add(Port{0});
      return;
    }
    const std::uint32_t position = network_.stage_of(header.at);
    const std::uint32_t to = header.destination.index;
    out.add(position < ports_.size() ? ports_[position][to]
                                     : network_.stages[position].port_to(header.destination));
  }
  bool deterministic() const override { return true; }

 private:
  static void require_room(const std::vector<EdgeColoring::Edge>& edges,
                           const Multistage::Stage& stage, const Place& place) {
    std::vector<std::uint32_t> degree(std::size_t{2} * stage.switches);
    for (const EdgeColoring::Edge& edge : edges) {
      ++degree[edge.left];
      ++degree[edge.right];
    }
    if (const std::uint32_t most = std::ranges::max(degree); most > stage.outputs) {
      throw InputError(place, fmt::format("routing 'offline' needs {0} middle switches, because "
                                          "{0} flows share an outer switch, but m is {1}",
                                          most, stage.outputs));
    }
  }

  const Multistage& network_;
  /// By free stage, then by destination.
  std::vector<std::vector<Port>> ports_;
};

}  // namespace

void register_offline(Registry& registry) {
  registry.add<Routing>(
      {"offline", "paths chosen ahead for a permutation; no conflict on Benes and Clos networks"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        const auto& network = require_view<Multistage>(
            context, "offline", "a multistage network, such as Benes or Clos", options.place());
        return std::make_unique<Offline>(network, permutation_of(context, options.place()),
                                         options.place());
      });
}

}  // namespace flitsim
