#include "switching/engine/layout.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "routing/routing.h"

namespace flitsim::engine {
namespace {

constexpr std::int64_t kShortestPeriodic = 1024;
/// Only one partition can skip periods, which from this length on saves more than threads can.
constexpr std::int64_t kLongestOnThreads = 65'536;
constexpr std::uint64_t kVcsInCache = 80'000;

std::vector<std::uint32_t> ports_by_node(const NetworkSetup& setup) {
  const Graph& graph = *setup.graph;
  if (setup.pipeline) return std::vector(graph.nodes(), setup.pipeline->queues);
  std::vector<std::uint32_t> ports(graph.nodes(), static_cast<std::uint32_t>(setup.ports));
  if (setup.ports != kAllPorts) return ports;
  for (std::uint32_t channel = 0; channel < graph.channels(); ++channel) {
    const Vertex to = graph.target(Channel{channel});
    if (graph.is_node(to)) ++ports[to.index];
  }
  for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
    ports[node] = std::max({ports[node], graph.degree(Node{node}), 1U});
  }
  return ports;
}

/// Cuts the vertices, in order, into runs with equal numbers of channels. Families number
/// neighbours close together, so few links are cut.
void share_out(const Graph& graph, const std::vector<Vertex>& vertices, Partitioning& parts) {
  std::uint64_t total = 0;
  for (const Vertex vertex : vertices) total += graph.degree(vertex) + 1;
  std::uint64_t before = 0;
  for (const Vertex vertex : vertices) {
    parts.owner[vertex.index] = static_cast<std::uint16_t>(before * parts.count / total);
    before += graph.degree(vertex) + 1;
  }
}

/// A node on a switch goes with that switch. Switches with nodes and switches without are shared
/// out separately, since they are not equally busy.
void assign_vertices(const Graph& graph, Partitioning& parts) {
  std::vector<Vertex> leaves;
  std::vector<Vertex> edge;
  std::vector<Vertex> inner;
  std::vector<bool> serves_nodes(graph.vertices());
  for (std::uint32_t index = 0; index < graph.vertices(); ++index) {
    const Vertex vertex{index};
    if (graph.is_node(vertex) && graph.hangs_off_switch(vertex)) {
      leaves.push_back(vertex);
      serves_nodes[graph.neighbor(vertex, Port{0}).index] = true;
    } else {
      (graph.is_node(vertex) || serves_nodes[index] ? edge : inner).push_back(vertex);
    }
  }
  parts.owner.resize(graph.vertices());
  share_out(graph, edge, parts);
  share_out(graph, inner, parts);
  for (const Vertex leaf : leaves) {
    parts.owner[leaf.index] = parts.owner[graph.neighbor(leaf, Port{0}).index];
  }
}

/// Finds the lookahead and the neighbours, and returns how many channels are cut.
std::uint32_t survey_cut(const NetworkSetup& setup, Partitioning& parts) {
  const Graph& graph = *setup.graph;
  parts.lookahead = kLastTick;
  parts.neighbors.assign(parts.count, {});
  std::vector<bool> linked(std::size_t{parts.count} * parts.count);
  const auto join = [&](std::uint32_t a, std::uint32_t b) {
    if (!linked[std::size_t{a} * parts.count + b]) parts.neighbors[a].push_back(b);
    linked[std::size_t{a} * parts.count + b] = true;
  };
  std::uint32_t cut = 0;
  for (std::uint32_t from = 0; from < graph.vertices(); ++from) {
    for (std::uint32_t port = 0; port < graph.degree(Vertex{from}); ++port) {
      const Channel channel = graph.channel(Vertex{from}, Port{port});
      const std::uint32_t sender = parts.owner[from];
      const std::uint32_t receiver = parts.owner[graph.target(channel).index];
      if (sender == receiver) continue;
      join(sender, receiver);
      join(receiver, sender);
      ++cut;
      const LinkTiming& link = setup.timing.links[graph.link_class(channel)];
      parts.lookahead =
          std::min({parts.lookahead, link.th - setup.timing.header_delay, link.credit_delay});
    }
  }
  return cut;
}

void find_depths(Partitioning& parts) {
  parts.depth.assign(parts.count, kMostPartitions);
  for (std::uint32_t a = 0; a < parts.count; ++a) {
    for (const std::uint32_t b : parts.neighbors[a]) {
      if (parts.thread_of(a) != parts.thread_of(b)) parts.depth[a] = 0;
    }
  }
  for (std::uint32_t step = 1; step < parts.each(); ++step) {
    for (std::uint32_t a = 0; a < parts.count; ++a) {
      for (const std::uint32_t b : parts.neighbors[a]) {
        parts.depth[a] = std::min(parts.depth[a], parts.depth[b] + 1);
      }
    }
  }
}

}  // namespace

Layout::Layout(const NetworkSetup& setup)
    : vc_bits(static_cast<std::uint32_t>(std::bit_width(static_cast<unsigned>(setup.vcs - 1)))),
      links(setup.graph->channels()) {
  const Timing& timing = setup.timing;
  const Framing& framing = setup.framing;
  const SwitchingMode& mode = setup.mode;
  longest = framing.flits(mode.holds_path ? framing.on_wire(setup.largest_message)
                                          : framing.first_packet(setup.largest_message));
  equal_links = std::ranges::all_of(
      timing.links, [&](const LinkTiming& link) { return link == timing.links.front(); });
  trains = longest > kShortestTrain && !setup.trace_flits && !setup.pipeline;
  periods = trains && longest >= kShortestPeriodic && !mode.whole_packets && !setup.multicast;
  paths = setup.record_paths || !equal_links || mode.holds_path;
  plain = !paths && !setup.pipeline && timing.links.front() == timing.base &&
          timing.switch_latency == Tick{0} && !mode.whole_packets && setup.graph->media() == 0 &&
          setup.ports == 1 && !setup.multicast && !setup.trace_flits &&
          setup.vcs <= std::numeric_limits<Plain::Mask>::digits &&
          std::max({longest, setup.buffer, framing.flit.count}) <
              std::numeric_limits<Plain::Count>::max() / 2;
  const Routing& routing = *setup.routing;
  const bool reads_credits =
      routing.has_escape() ||
      (routing.choice() != Routing::Choice::oblivious && !routing.deterministic());
  bursts = plain && !trains && longest > 1 && framing.flit == Words{1} && !reads_credits &&
           timing.base.th > timing.header_delay && timing.base.credit_delay > Tick{0};

  if (setup.ports == 1 && !setup.pipeline) {
    links += setup.graph->nodes();
    return;
  }
  for (const std::uint32_t ports : ports_by_node(setup)) {
    first_terminal.push_back(static_cast<LinkId>(links));
    links += ports;
  }
  first_terminal.push_back(static_cast<LinkId>(links));
}

Partitioning::Partitioning(const NetworkSetup& setup, const Layout& layout, bool closed_loop) {
  const Graph& graph = *setup.graph;
  // Each of these acts at a distance in no time, which leaves no lookahead.
  if (closed_loop || setup.mode.holds_path || graph.media() > 0 || setup.multicast ||
      setup.trace_flits) {
    return;
  }
  if (layout.periods && layout.longest > kLongestOnThreads) return;
  threads = std::clamp(graph.vertices() / 2, 1U,
                       std::min(static_cast<std::uint32_t>(setup.threads), kMostPartitions));

  // A thread takes its partitions one at a time through a window. If each fits in the cache, its
  // state is fetched once in a window and not once in every pass. That pays while few links are
  // cut.
  const std::uint64_t each = layout.periods ? 1 : layout.vc_slots() / threads / kVcsInCache;
  const std::uint64_t most_each = kMostPartitions / threads;
  for (std::uint64_t tried = std::clamp<std::uint64_t>(each, 1, most_each); tried > 0; tried /= 2) {
    count = threads * static_cast<std::uint32_t>(tried);
    if (count == 1) return;
    assign_vertices(graph, *this);
    const std::uint32_t cut = survey_cut(setup, *this);
    if (cut < graph.channels() / 8) break;
  }
  find_depths(*this);
  if (lookahead == Tick{0}) count = threads = 1;
}

}  // namespace flitsim::engine
