#include "switching/engine/layout.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "routing/routing.h"

namespace flitsim::engine {
namespace {

constexpr std::int64_t kShortestPeriodic = 1024;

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
           flight_time(timing, timing.base) > Tick{0} && timing.base.credit_delay > Tick{0};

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

}  // namespace flitsim::engine
