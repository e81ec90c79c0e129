#include "sim/model/buffers.h"

#include <algorithm>

#include "core/clock.h"

namespace flitsim {
namespace {

constexpr std::int64_t kLeastDefaultBuffer = 8;

/// The packets that the mode buffers, and the flits sent while a slot's credit goes round.
std::int64_t slots_needed(const NetworkSetup& network, Words per_slot) {
  std::int64_t in_loop = 0;
  for (const LinkTiming& link : network.timing.links) {
    const Tick loop =
        checked_sum(checked_sum(link.th, network.timing.switch_latency), link.credit_delay);
    in_loop =
        std::max(in_loop, divide_up(loop.count, checked_product(link.tw, per_slot.count).count));
  }
  return network.mode.buffered_packets() * largest_packet_flits(network) + in_loop;
}

}  // namespace

std::int64_t largest_packet_flits(const NetworkSetup& network) {
  return network.framing.flits(network.framing.first_packet(network.largest_message));
}

std::int64_t buffer_for_full_rate(const NetworkSetup& network) {
  const Framing& framing = network.framing;
  const Words packet = framing.first_packet(network.largest_message);
  // A short flit ends every packet that is not a whole number of flits, and takes a whole slot.
  const bool short_flits = framing.packets(network.largest_message) > 1 &&
                           !network.mode.holds_path && packet.count % framing.flit.count != 0;
  return slots_needed(network, short_flits ? Words{packet.count % framing.flit.count} : framing.flit);
}

std::int64_t default_buffer(const NetworkSetup& network) {
  return std::max(kLeastDefaultBuffer, slots_needed(network, Words{1}));
}

}  // namespace flitsim
