#include "sim/model/latency.h"

#include <fmt/core.h>

#include <algorithm>

namespace flitsim {

LatencyModel::LatencyModel(const NetworkSetup& network)
    : graph_(network.graph),
      timing_(network.timing),
      framing_(network.framing),
      mode_(network.mode),
      equal_links_(std::ranges::count(timing_.links, timing_.links.front()) ==
                   std::ssize(timing_.links)),
      several_packets_(framing_.packets(network.largest_message) > 1),
      pipelined_(network.pipeline.has_value()) {
  timing_.switch_latency = router_latency(network);
}

Tick LatencyModel::latency(Words size, std::uint32_t hops, std::span<const Channel> path) const {
  const std::int64_t words = framing_.on_wire(size).count;
  if (hops == 0) return timing_.ts + words * timing_.base.tw;

  Tick flight = hops * timing_.links.front().th;
  Tick tw = timing_.links.front().tw;
  if (!equal_links_) {
    flight = tw = Tick{0};
    for (const Channel channel : path) {
      flight += timing_of(channel).th;
      tw = std::max(tw, timing_of(channel).tw);
    }
  }
  // An acknowledged circuit sends a probe out and a reply back before the data.
  const Tick head =
      timing_.ts + (mode_.acknowledges ? 3 : 1) * (flight + (hops - 1) * timing_.switch_latency);
  if (!mode_.stores) return head + words * tw;
  if (!equal_links_) return head + stored_over_unequal_links(size, path);
  return head + (words + (hops - 1) * framing_.first_packet(size).count) * tw;
}

LatencyModel::Packets LatencyModel::packets(Words size) const {
  const Words all = framing_.on_wire(size);
  const std::int64_t count = mode_.holds_path ? 1 : framing_.packets(size);
  const Words first = count == 1 ? all : framing_.first_packet(size);
  return {count, first, all - first * (count - 1), mode_.whole_packets, mode_.stores};
}

/// The longest way through the grid of (packet, link): the first packet goes as far as some link,
/// the middle packets queue at the slowest link up to there, and the last goes on from it.
Tick LatencyModel::stored_over_unequal_links(Words size, std::span<const Channel> path) const {
  const Packets sent = packets(size);
  const std::int64_t full = sent.first.count;
  Tick ahead;
  for (const Channel channel : path) ahead += timing_of(channel).tw;
  if (sent.count == 1) return full * ahead;

  Tick behind;
  Tick slowest;
  Tick longest;
  for (const Channel channel : path) {
    const Tick tw = timing_of(channel).tw;
    behind += tw;
    slowest = std::max(slowest, tw);
    longest = std::max(longest,
                       full * behind + (sent.count - 2) * full * slowest + sent.last.count * ahead);
    ahead -= tw;
  }
  return longest;
}

std::string LatencyModel::formula() const {
  const bool headers = framing_.header > Words{0};
  const char* m = !headers ? "m" : several_packets_ ? "(m + k*h)" : "(m + h)";
  const char* packet = headers ? "(P + h)" : "P";
  const char* trips = mode_.acknowledges ? "3*" : "";
  std::string form;
  if (!mode_.stores) {
    form = equal_links_ ? fmt::format("ts + {}l*th + {}*tw", trips, m)
                        : fmt::format("ts + {}sum(th) + {}*max(tw)", trips, m);
  } else if (!several_packets_) {
    form = fmt::format("ts + {}(th + {}*tw)", equal_links_ ? "l*" : "sum", m);
  } else if (equal_links_) {
    form = fmt::format("ts + l*th + ({} + (l-1)*{})*tw", m, packet);
  } else {
    form = fmt::format(
        "ts + sum(th) + max_i({0}*sum(tw, j<=i) + (k-2)*{0}*max(tw, j<=i) + r*sum(tw, j>=i))",
        packet);
  }
  if (timing_.switch_latency == Tick{0}) return form;
  return fmt::format("{} + {}(l-1)*{}", form, trips,
                     pipelined_ ? "router_latency" : "switch_latency");
}

}  // namespace flitsim
