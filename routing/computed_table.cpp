// A layer is one VC class with an order of the vertices. Within it a path goes up, to earlier
// vertices, and then down, which closes no cycle. To go up again it must drop to a lower layer.
// Phases count from the end of a path: phase 2l is the descent of layer l, and 2l + 1 its ascent.
//
// Even layers order the vertices by their distance from the root, so the root can descend to any.
// Odd layers order them by their distance to it, so any can ascend to the root. Two layers thus
// connect any strongly connected graph, and one will do if every link is two-way.

#include "routing/computed_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

#include "core/memory.h"
#include "core/topology/topology.h"
#include "routing/deadlock.h"
#include "routing/search.h"

namespace flitsim {
namespace {

constexpr std::uint64_t kMostEntries = std::uint64_t{1} << 28U;
constexpr int kDefaultLayers = 8;
/// As a number of layers: any shortest path, all in one class.
constexpr int kUnrestricted = 0;

class ComputedTable final : public Routing {
 public:
  explicit ComputedTable(const Topology& topology)
      : topology_(topology),
        vertices_(topology.graph.vertices()),
        entries_(vertices_ * topology.graph.nodes(), {kNoPort, 0}) {}

  void route(const Header& header, Candidates& out) const override {
    const Entry entry = entries_[header.destination.index * vertices_ + header.at.index];
    if (entry.port == kNoPort) throw_no_path(topology_, header);
    out.add({.port = Port{entry.port}, .vc_class = static_cast<std::uint8_t>(entry.vc_class)});
  }
  int vc_classes() const override { return classes_; }

  void set(Vertex at, Node destination, Port port, std::uint32_t vc_class) {
    entries_[destination.index * vertices_ + at.index] = {port.index, vc_class};
    classes_ = std::max(classes_, static_cast<int>(vc_class) + 1);
    if (topology_.graph.is_node(at)) ++pairs_;
  }
  /// The pairs of nodes that it connects.
  std::uint64_t pairs() const { return pairs_; }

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
  std::uint64_t pairs_ = 0;
};

std::vector<Vertex> neighbors(const Graph& graph, Vertex at) {
  std::vector<Vertex> all;
  for (Port port; port.index < graph.degree(at); ++port.index)
    all.push_back(graph.neighbor(at, port));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

class Planner {
 public:
  Planner(const Topology& topology, Vertex root)
      : topology_(topology), graph_(topology.graph), incoming_(working_graph(graph_, true)) {
    const Graph outgoing = working_graph(graph_, false);
    for (Vertex at; at.index < graph_.vertices() && two_way_; ++at.index) {
      two_way_ = neighbors(outgoing, at) == neighbors(incoming_, at);
    }
    // The root cannot reach itself: that would be down and then up. A node may need to.
    if (outgoing.hangs_off_switch(root) && graph_.is_node(root))
      root = outgoing.neighbor(root, Port{0});
    ranks_[0] = breadth_first_ranks(outgoing, root);
    ranks_[1] = two_way_ ? ranks_[0] : breadth_first_ranks(incoming_, root);
  }

  bool two_way() const { return two_way_; }

  std::unique_ptr<ComputedTable> plan(int layers) {
    layers_ = static_cast<std::uint32_t>(layers);
    loads_.assign(graph_.channels(), 0);
    auto table = std::make_unique<ComputedTable>(topology_);
    for (Node destination; destination.index < graph_.nodes(); ++destination.index) {
      search(destination);
      for (const Vertex at : reached_ | std::views::drop(1) | std::views::reverse) {
        Way& way = ways_[at.index];
        way.senders += graph_.is_node(at) ? 1 : 0;
        loads_[way.channel.index] += way.senders;
        ways_[graph_.target(way.channel).index].senders += way.senders;
        enter(*table, at, destination, way);
      }
      if (graph_.hangs_off_switch(destination)) add_way_back(*table, destination);
    }
    return table;
  }

 private:
  /// A vertex's way to the destination.
  struct Way {
    std::uint32_t links = kOutOfReach;
    std::uint32_t phase = 0;
    /// How many paths to earlier destinations share its links, which spreads the paths out.
    std::uint64_t load = 0;
    Channel channel;
    std::uint32_t senders = 0;

    std::tuple<std::uint32_t, std::uint32_t, std::uint64_t, Channel> cost() const {
      return {links, phase, load, channel};
    }
  };

  /// Breadth first, backwards, over the hops that the layers allow.
  void search(Node destination) {
    ways_.assign(graph_.vertices(), {});
    ways_[destination.index].links = 0;
    reached_ = {destination};
    for (std::size_t done = 0; done < reached_.size(); ++done) {
      const Vertex next = reached_[done];
      if (reached_.size() == ways_.size() &&
          ways_[next.index].links == ways_[reached_.back().index].links) {
        break;
      }
      for (Port port; port.index < incoming_.degree(next); ++port.index) {
        const Channel reversed = incoming_.channel(next, port);
        const Vertex at = incoming_.target(reversed);
        Way& way = ways_[at.index];
        if (way.links <= ways_[next.index].links) continue;
        const bool is_new = way.links == kOutOfReach;
        if (improve(way, at, next, Channel{incoming_.link_class(reversed)}) && is_new) {
          reached_.push_back(at);
        }
      }
    }
  }

  /// Takes the channel from `at` to `next` if that is allowed and better.
  bool improve(Way& way, Vertex at, Vertex next, Channel channel) const {
    const Way& rest = ways_[next.index];
    std::uint32_t phase = rest.phase;
    if (layers_ != kUnrestricted) {
      while (goes_up(at, next, phase / 2) != (phase % 2 == 1)) ++phase;
      if (phase >= 2 * layers_) return false;
    }
    const Way offer{rest.links + 1, phase, rest.load + loads_[channel.index], channel};
    if (offer.cost() >= way.cost()) {
      return false;
    }
    way = offer;
    return true;
  }

  bool goes_up(Vertex at, Vertex next, std::uint32_t layer) const {
    return ranks_[layer % 2][next.index] < ranks_[layer % 2][at.index];
  }

  void add_way_back(ComputedTable& table, Node node) const {
    Way way;
    for (Port port; port.index < graph_.degree(node); ++port.index) {
      const Channel channel = graph_.channel(node, port);
      const Vertex next = graph_.target(channel);
      if (graph_.failed(channel) || ways_[next.index].links == kOutOfReach) continue;
      improve(way, node, next, channel);
    }
    if (way.links != kOutOfReach) enter(table, node, node, way);
  }

  void enter(ComputedTable& table, Vertex at, Node destination, const Way& way) const {
    const Port port{way.channel.index - graph_.channel(at, Port{0}).index};
    table.set(at, destination, port, way.phase / 2);
  }

  const Topology& topology_;
  const Graph& graph_;
  Graph incoming_;
  bool two_way_ = true;
  /// For even and for odd layers.
  std::array<std::vector<std::uint32_t>, 2> ranks_;
  std::uint32_t layers_ = 0;
  std::vector<std::uint64_t> loads_;
  std::vector<Way> ways_;
  std::vector<Vertex> reached_;
};

int layers_for(const Routing::Context& context) {
  return context.vcs == 0 ? kDefaultLayers : context.vcs;
}

std::unique_ptr<Routing> compute(const Topology& topology, Vertex root, int layers,
                                 bool from_nodes_only, const Place& place) {
  require_table_size(topology, place);
  Planner planner(topology, root);
  if (planner.two_way()) return planner.plan(layers);

  // Networks of one-way stages need no layers: their shortest paths close no cycle.
  std::unique_ptr<ComputedTable> table = planner.plan(kUnrestricted);
  if (from_nodes_only && prove_deadlock_freedom({topology, *table}).deadlock_free()) return table;
  const std::uint64_t connected = table->pairs();
  do {
    table.reset();
    table = planner.plan(layers);
  } while (table->pairs() < connected && ++layers <= kMostVcs);
  return table;
}

}  // namespace

std::unique_ptr<Routing> compute_table(const Routing::Context& context, const Place& place) {
  return compute(context.topology, Vertex{0}, layers_for(context), true, place);
}

std::unique_ptr<Routing> compute_escape_table(const Routing::Context& context, const Place& place) {
  return compute(context.topology, Vertex{0}, layers_for(context), false, place);
}

std::unique_ptr<Routing> compute_up_down(const Topology& topology, Vertex root,
                                         const Place& place) {
  return compute(topology, root, 1, true, place);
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
