#include "routing/channel_load.h"

#include <fmt/core.h>

#include <algorithm>

#include "routing/reachability.h"
#include "routing/route_map.h"

namespace flitsim {
namespace {

/// The pairs' amounts are the products of a factor for the source and one for the destination.
class ProductDemand final : public Demand {
 public:
  ProductDemand(std::span<const double> from, std::span<const double> to) : from_(from), to_(to) {}

  void senders_to(Node destination, const Visitor& visit) const override {
    if (to_[destination.index] == 0) return;
    for (Node source; source.index < from_.size(); ++source.index) {
      if (source != destination) visit(source, from_[source.index] * to_[destination.index]);
    }
  }

 private:
  std::span<const double> from_;
  std::span<const double> to_;
};

/// Only the messages of nodes to themselves.
class OwnDemand final : public Demand {
 public:
  explicit OwnDemand(std::span<const double> amounts) : amounts_(amounts) {}

  void senders_to(Node destination, const Visitor& visit) const override {
    if (amounts_[destination.index] > 0) visit(destination, amounts_[destination.index]);
  }

 private:
  std::span<const double> amounts_;
};

/// A port runs at the speed of a packet's first or last link, which the phases taken apart cannot
/// tell unless all links have one speed.
const Routing* separable_phase(const LoadSetup& setup) {
  const bool one_speed = std::ranges::all_of(
      setup.timing.links, [&](const LinkTiming& link) { return link.tw == setup.timing.base.tw; });
  return one_speed ? setup.routing.each_of_two_phases() : nullptr;
}

class LoadCounter {
 public:
  explicit LoadCounter(const LoadSetup& setup)
      : setup_(setup),
        graph_(setup.topology.graph),
        injection_(graph_.nodes()),
        ejection_(graph_.nodes()) {
    load_.channels.resize(graph_.channels());
  }

  void add(const Routing& routing, const Demand& demand) {
    RouteMap map(setup_.topology, routing);
    for (Node destination; destination.index < graph_.nodes(); ++destination.index) {
      map.reset(destination);
      injected_.clear();
      demand.senders_to(destination, [&](Node source, double amount) {
        if (!inject(map, source, words(source, amount))) {
          require_routes(setup_.topology, routing, demand);
        }
      });
      spread(map, routing.choice() == Routing::Choice::oblivious, destination);
    }
  }

  /// With a uniform intermediate node, only each node's totals sent and received matter.
  void add_phases(const Routing& phase) {
    const std::uint32_t nodes = graph_.nodes();
    std::vector<double> sent(nodes);
    std::vector<double> received(nodes);
    std::vector<double> own(nodes);
    for (Node destination; destination.index < nodes; ++destination.index) {
      setup_.demand.senders_to(destination, [&](Node source, double amount) {
        (source == destination ? own : sent)[source.index] += amount;
        if (source != destination) received[destination.index] += amount;
      });
    }
    const std::vector<double> even(nodes, 1.0 / nodes);
    add(phase, ProductDemand(sent, even));
    add(phase, ProductDemand(even, received));
    add(phase, OwnDemand(own));
    for (Node node; node.index < nodes; ++node.index) {
      injection_[node.index] = words(node, sent[node.index] + own[node.index]) * base_tw();
      ejection_[node.index] = words(node, received[node.index] + own[node.index]) * base_tw();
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
  /// Words, or words per tick.
  double words(Node source, double amount) const {
    if (setup_.finite) return amount;
    return amount / (graph_.degree(source) == 0 ? base_tw() : tw(graph_.channel(source, Port{0})));
  }

  /// False if the source's packets may not arrive.
  bool inject(RouteMap& map, Node source, double amount) {
    const std::uint64_t starts = map.starts(source);
    for (std::uint64_t which = 0; which < starts; ++which) {
      const RouteMap::StopId first = map.enter(source, which);
      if (first == RouteMap::kArrived) {
        injection_[source.index] += amount * base_tw();
        ejection_[source.index] += amount * base_tw();
        continue;
      }
      if (!map.arrives(first)) return false;
      injected_.resize(map.size());
      injected_[first] += amount / static_cast<double>(starts);
    }
    return true;
  }

  void spread(const RouteMap& map, bool oblivious, Node destination) {
    flow_ = injected_;
    for (std::size_t position = map.size(); position-- > 0;) {
      const RouteMap::StopId id = map.backwards()[position];
      const std::span<const RouteMap::Hop> hops = map.hops(id);
      double total = 0;
      for (const RouteMap::Hop& hop : hops) total += oblivious ? hop.weight : 1;
      for (const RouteMap::Hop& hop : hops) {
        if (!oblivious && hop.channel != hops.front().channel) load_.exact = false;
        const double share = hops.size() == 1 ? 1 : (oblivious ? hop.weight : 1) / total;
        const double busy = share * tw(hop.channel);
        load_.channels[hop.channel.index] += flow_[id] * busy;
        if (injected_[id] > 0) injection_[map.stop(id).at.index] += injected_[id] * busy;
        if (hop.to == RouteMap::kArrived) {
          ejection_[destination.index] += flow_[id] * busy;
        } else {
          flow_[hop.to] += flow_[id] * share;
        }
      }
    }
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
  /// By stop, for the current destination.
  std::vector<double> injected_;
  std::vector<double> flow_;
};

}  // namespace

ChannelLoad channel_load(const LoadSetup& setup) {
  LoadCounter counter(setup);
  if (const Routing* phase = separable_phase(setup)) {
    counter.add_phases(*phase);
  } else {
    counter.add(setup.routing, setup.demand);
  }
  return std::move(counter).finish();
}

double channel_load_cost(const LoadSetup& setup) {
  if (const Routing* phase = separable_phase(setup)) {
    return 2 * estimate_stops(setup.topology, *phase, AllPairs(setup.topology.graph.nodes()));
  }
  return estimate_stops(setup.topology, setup.routing, setup.demand);
}

}  // namespace flitsim
