#include "routing/analysis/channel_load.h"

#include <fmt/core.h>

#include <algorithm>

#include "routing/adapters/concentrated.h"
#include "routing/adapters/grouped_demand.h"
#include "routing/analysis/flow_walk.h"

namespace flitsim {
namespace {

class LoadCounter {
 public:
  explicit LoadCounter(const LoadSetup& setup)
      : setup_(setup),
        graph_(setup.topology.graph),
        injection_(graph_.nodes()),
        ejection_(graph_.nodes()) {
    load_.channels.resize(graph_.channels());
  }

  void add_whole() {
    load_.exact = walk_flows(setup_, [this](const RouteFlows& flows) { add(flows); });
  }

  void add_by_switch(const BetweenSwitches& core) {
    const FunctionDemand flows = demand_in_words(setup_);
    const GroupedDemand grouped(&flows, core.view.per_switch);
    const ChannelLoad between = channel_load({*core.view.base, core.routing, grouped, setup_.timing,
                                              setup_.ports, true, setup_.even_splits});
    load_.exact = between.exact;
    if (!load_.exact) return;
    for (Channel channel; channel.index < between.channels.size(); ++channel.index) {
      load_.channels[core.in_whole(channel, graph_).index] = between.channels[channel.index];
    }
    // A node's one link, in each direction, is as busy as its port. Node n's way out is channel n.
    for (Node node; node.index < graph_.nodes(); ++node.index) {
      flows.senders_to(node, [&](Node source, double amount) {
        injection_[source.index] += amount;
        ejection_[node.index] += amount;
      });
    }
    for (Channel channel; channel.index < graph_.channels(); ++channel.index) {
      if (channel.index < graph_.nodes()) {
        load_.channels[channel.index] = injection_[graph_.source(channel).index] *= tw(channel);
      } else if (const Vertex to = graph_.target(channel); graph_.is_node(to)) {
        load_.channels[channel.index] = ejection_[to.index] *= tw(channel);
      }
    }
  }

  ChannelLoad finish() && {
    const Topology& topology = setup_.topology;
    std::vector<double> media(graph_.media());
    for (Channel channel; channel.index < graph_.channels(); ++channel.index) {
      const Medium medium = graph_.medium(channel);
      double busy = load_.channels[channel.index];
      if (medium != kNoMedium) busy = media[medium.index] += busy;
      if (!raises_peak(busy)) continue;
      load_.busiest = fmt::format(
          "the {} from {} to {}", medium == kNoMedium ? "link" : "medium of the link",
          describe(graph_.source(channel), topology), describe(graph_.target(channel), topology));
    }
    for (Node node; node.index < graph_.nodes(); ++node.index) {
      const double ports =
          setup_.ports > 0 ? setup_.ports : std::max(1.0, 1.0 * graph_.degree(node));
      if (raises_peak(injection_[node.index] / ports)) {
        load_.busiest = "the injection port of " + describe(node, topology);
      }
      if (raises_peak(ejection_[node.index] / ports)) {
        load_.busiest = "the ejection port of " + describe(node, topology);
      }
    }
    return std::move(load_);
  }

 private:
  double base_tw() const { return static_cast<double>(setup_.timing.base.tw.count); }
  double tw(Channel channel) const {
    return static_cast<double>(setup_.timing.links[graph_.link_class(channel)].tw.count);
  }

  void add(const RouteFlows& flows) {
    using Part = RouteFlows::Part;
    const RouteMap& map = flows.map;
    const std::uint32_t destination = flows.destination.index;
    injection_[destination] += flows.entered.unrouted * base_tw();
    double ejected = 0;
    const bool on_links = flows.part != Part::single_phase;
    const bool from_ports = flows.part != Part::second_phase;
    const RouteMap::Hop* hop = map.hops().data();
    const double* share = flows.shares.data();
    const double* leaving = flows.leaving.data();
    for (const RouteMap::Stop& stop : map.stops()) {
      const double flow = *leaving++;
      double word_time = 0;
      for (const RouteMap::Hop* const end = hop + stop.hop_count; hop != end; ++hop) {
        const double busy = *share++ * tw(hop->channel);
        word_time += busy;
        if (on_links) load_.channels[hop->channel.index] += flow * busy;
        if (hop->to == RouteMap::kArrived) ejected += flow * busy;
      }
      if (from_ports && stop.injected > 0) injection_[stop.at.index] += stop.injected * word_time;
    }
    ejection_[destination] +=
        (flows.entered.unrouted * base_tw()) + (flows.part == Part::first_phase ? 0 : ejected);
  }

  /// Among figures that differ only by rounding, the first is the one named.
  bool raises_peak(double busy) {
    if (busy <= load_.peak * (1 + 1e-9)) return false;
    load_.peak = busy;
    return true;
  }

  const LoadSetup& setup_;
  const Graph& graph_;
  ChannelLoad load_;
  std::vector<double> injection_;
  std::vector<double> ejection_;
};

}  // namespace

ChannelLoad channel_load(const LoadSetup& setup) {
  LoadCounter counter(setup);
  if (const BetweenSwitches* core = setup.routing.between_switches()) {
    counter.add_by_switch(*core);
  } else {
    counter.add_whole();
  }
  return std::move(counter).finish();
}

double channel_load_cost(const LoadSetup& setup) {
  if (const BetweenSwitches* core = setup.routing.between_switches()) {
    const GroupedDemand grouped(&setup.demand, core->view.per_switch);
    return channel_load_cost({*core->view.base, core->routing, grouped, setup.timing}) +
           core->cost_of_gathering(setup.demand);
  }
  return walk_cost(setup);
}

}  // namespace flitsim
