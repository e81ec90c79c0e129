#include "switching/kernel/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/error.h"
#include "routing/adapters/shrinking_header.h"
#include "routing/routing.h"
#include "routing/selection.h"
#include "switching/flow_control.h"
#include "switching/node_ports.h"

namespace flitsim::engine {

Layout::Layout(const NetworkSetup& setup)
    : longest(setup.longest_packet()),
      holds_link(setup.mode->holds_link()),
      holds_path(setup.mode->holds_path()),
      acknowledges(setup.mode->acknowledges()),
      awaits(!holds_path && setup.mode->awaited(longest) > 0),
      needs_room(setup.mode->room(longest) > 1 || setup.flow_control->adds_room()),
      vc_bits(static_cast<std::uint32_t>(
          std::bit_width(std::max(static_cast<std::uint32_t>(setup.vcs), setup.queues) - 1))),
      channels(setup.graph->channels()),
      links(channels),
      shrinking_header(ShrinkingHeader::of(setup.routing)) {
  const Timing& timing = setup.timing;
  const bool shares_media = setup.graph->media() > 0;
  const bool hears_reports = setup.selection->report_interval() > 0;
  equal_links = std::ranges::all_of(
      timing.links, [&](const LinkTiming& link) { return link == timing.links.front(); });
  equal_speeds =
      shrinking_header == nullptr && std::ranges::all_of(timing.links, [&](const LinkTiming& link) {
        return link.tw == timing.links.front().tw;
      });
  flit_details = !equal_speeds || awaits || setup.multicast;
  paths = setup.record_paths || !equal_links;
  const auto fits = [](std::int64_t count) {
    return count < std::numeric_limits<Plain::Count>::max() / 2;
  };
  const auto keeps_to_a_link = [](const TrafficClass& each) { return each.link.has_value(); };
  // A head's class of traffic and its class of VC are numbered together.
  const std::size_t vc_classes =
      setup.classes.size() * (static_cast<std::size_t>(setup.routing->vc_classes()) + 1);
  uniform = equal_speeds && timing.links.front().tw == timing.base.tw &&
            !setup.flow_control->adds_room() && !shares_media && setup.ports == 1 &&
            !setup.endpoint_queues && !setup.multicast && !setup.has_priorities() &&
            std::ranges::none_of(setup.classes, keeps_to_a_link) && vc_classes < kAnyVc - 1 &&
            std::cmp_less_equal(1U << vc_bits, std::numeric_limits<Plain::Mask>::digits) &&
            fits(std::max({longest, setup.buffer, setup.framing.flit.count})) &&
            std::ranges::all_of(setup.link_buffers, fits);
  plain = uniform && !holds_link && !holds_path && !awaits && !needs_room;
  varied = paths || timing.links.front() != timing.base || timing.switch_latency > Tick{0} ||
           !setup.link_buffers.empty() || setup.queues > 1 || !setup.classes.empty();
  // A circuit, a shared medium, a multicast and a global view each act at a distance with no delay.
  splits = !holds_path && !shares_media && !setup.multicast && !hears_reports &&
           !setup.report_in_order && !setup.routing->sees_whole_paths();

  if (setup.ports == 1) {
    links += setup.graph->nodes();
    return;
  }
  for (const std::uint32_t ports : ports_by_node(setup)) {
    first_terminal.push_back(static_cast<LinkId>(links));
    links += ports;
  }
  first_terminal.push_back(static_cast<LinkId>(links));
}

Words Layout::route_words(const Graph& graph, LinkId link, Node destination,
                          std::uint64_t state) const {
  if (link >= channels) return Words{0};
  return shrinking_header->words_into({graph.target(Channel{link}), destination, state});
}

void Layout::require_ids_fit() const {
  constexpr std::uint64_t kMostVcSlots = std::uint64_t{1} << 31U;
  if (vc_slots() <= kMostVcSlots) return;
  throw InputError(fmt::format("the network has {} virtual channels, but the limit is {}",
                               vc_slots(), kMostVcSlots));
}

}  // namespace flitsim::engine
