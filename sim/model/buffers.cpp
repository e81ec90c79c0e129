#include "sim/model/buffers.h"

#include <algorithm>

#include "core/clock.h"

namespace flitsim {
namespace {

constexpr std::int64_t kLeastDefaultBuffer = 8;

/// The part of a credit loop that is not spent on the link.
Tick time_in_routers(const NetworkSetup& network) {
  if (!network.pipeline) return network.timing.switch_latency;
  const Pipeline& stages = *network.pipeline;
  const Tick flit_time =
      std::ranges::max(network.timing.links, {}, &LinkTiming::tw).tw * network.framing.flit.count;
  return checked_sum(
      router_latency(network) + std::max(stages.switch_delay, flit_time) + stages.switch_delay,
      std::max(stages.credit_processing, stages.node_credit_processing));
}

/// The packets that the mode buffers, and the flits sent while a slot's credit goes round.
std::int64_t slots_needed(const NetworkSetup& network, Words per_slot) {
  std::int64_t in_loop = 0;
  for (const LinkTiming& link : network.timing.links) {
    const Tick loop =
        checked_sum(checked_sum(link.th, time_in_routers(network)), link.credit_delay);
    in_loop =
        std::max(in_loop, divide_up(loop.count, checked_product(link.tw, per_slot.count).count));
  }
  return network.mode.buffered_packets() * largest_packet_flits(network) + in_loop;
}

}  // namespace

std::int64_t largest_packet_flits(const NetworkSetup& network) {
  return network.framing.flits(network.framing.first_packet(network.largest_message));
}

std::optional<std::int64_t> buffer_that_ends_stalls(const NetworkSetup& network) {
  const Framing& framing = network.framing;
  const std::int64_t packets = framing.packets(network.largest_message);
  const std::int64_t flits = largest_packet_flits(network);
  // The short flit that ends a packet takes a whole slot, so several packets need more slots.
  const Words short_flit{framing.first_packet(network.largest_message).count % framing.flit.count};
  const bool many_short = packets > 1 && !network.mode.holds_path && short_flit > Words{0};
  const std::int64_t needed =
      std::min(packets * flits, slots_needed(network, many_short ? short_flit : framing.flit));
  return needed > network.buffer ? std::optional(needed) : std::nullopt;
}

std::int64_t default_buffer(const NetworkSetup& network) {
  return std::max(kLeastDefaultBuffer, slots_needed(network, Words{1}));
}

}  // namespace flitsim
