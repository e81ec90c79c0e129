#include "sim/model/latency.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "switching/routers/pipelined/pipeline.h"

namespace flitsim {
namespace {

constexpr std::size_t kUsualHops = 64;

}  // namespace

LatencyModel::LatencyModel(const NetworkSetup& network)
    : graph_(network.graph),
      timing_(network.timing),
      framing_(network.framing),
      mode_(network.mode),
      equal_links_(std::ranges::count(timing_.links, timing_.links.front()) ==
                   std::ssize(timing_.links)),
      several_packets_(framing_.packets(network.largest_message) > 1),
      router_latency_(router_latency(network)),
      router_term_(router_term(network)) {}

Tick LatencyModel::latency(Words size, std::uint32_t hops, std::span<const Channel> path) const {
  if (hops == 0) return timing_.ts + framing_.on_wire(size).count * timing_.base.tw;

  SwitchingMode::Trip trip{framing_, size, hops, (hops - 1) * router_latency_};
  if (equal_links_) {
    trip.flight += hops * timing_.links.front().th;
    trip.tw = timing_.links.front().tw;
    return timing_.ts + mode_->latency(trip);
  }
  boost::container::small_vector<Tick, kUsualHops> each_tw;
  for (const Channel channel : path) {
    const LinkTiming& link = timing_.links[graph_->link_class(channel)];
    trip.flight += link.th;
    trip.tw = std::max(trip.tw, link.tw);
    each_tw.push_back(link.tw);
  }
  trip.each_tw = {each_tw.data(), each_tw.size()};
  return timing_.ts + mode_->latency(trip);
}

LatencyModel::Packets LatencyModel::packets(Words size) const {
  const Words all = framing_.on_wire(size);
  const std::int64_t count = mode_->holds_path() ? 1 : framing_.packets(size);
  const Words first = count == 1 ? all : framing_.first_packet(size);
  const std::int64_t flits = mode_->holds_path() ? 0 : mode_->awaited(framing_.flits(first));
  const Words awaited = std::min(first, framing_.flit * flits);
  const Words last = all - first * (count - 1);
  return {count, first, last, mode_->whole_packets(), mode_->stores(), awaited};
}

std::string LatencyModel::formula() const {
  const bool headers = framing_.header > Words{0};
  std::string form = "ts + " + mode_->formula({.flight = equal_links_ ? "l*th" : "sum(th)",
                                               .tw = equal_links_ ? "tw" : "max(tw)",
                                               .message = !headers           ? "m"
                                                          : several_packets_ ? "(m + k*h)"
                                                                             : "(m + h)",
                                               .packet = headers ? "(P + h)" : "P",
                                               .equal_links = equal_links_,
                                               .several_packets = several_packets_});
  if (router_latency_ == Tick{0}) return form;
  return fmt::format("{} + {}(l-1)*{}", form, mode_->acknowledges() ? "3*" : "", router_term_);
}

std::string_view router_term(const NetworkSetup& network) {
  const bool is_switch_alone =
      pipeline_of(network) == nullptr && router_latency(network) == network.timing.switch_latency;
  return is_switch_alone ? "switch_latency" : "router_latency";
}

}  // namespace flitsim
