#include "routing/analysis/flow_walk.h"

#include <algorithm>

#include "core/topology/link_timing.h"
#include "routing/analysis/reachability.h"

namespace flitsim {
namespace {

using Part = RouteFlows::Part;
using StopId = RouteMap::StopId;

/// By node: the words, or words per tick, that an amount of 1 in the setup's demand stands for.
std::vector<double> words_per_amount(const LoadSetup& setup) {
  const LoadLinks links(setup.topology);
  std::vector<double> words(setup.topology.graph.nodes(), 1);
  for (Node node; !setup.in_words && node.index < words.size(); ++node.index) {
    words[node.index] /= static_cast<double>(links.tw(node, setup.timing).count);
  }
  return words;
}

class FlowWalk {
 public:
  FlowWalk(const LoadSetup& setup, const Routing& routing,
           const std::function<void(const RouteFlows&)>& visit)
      : setup_(setup),
        graph_(setup.topology.graph),
        routing_(routing),
        visit_(visit),
        flows_{.destination = {}, .map = RouteMap(setup.topology, routing)} {}

  bool exact() const { return exact_; }

  /// The demand is in words, unless `words` says by source what an amount of 1 stands for.
  void walk(Part part, const Demand& demand, std::span<const double> words = {}) {
    flows_.part = part;
    for (Node destination; exact_ && destination.index < graph_.nodes(); ++destination.index) {
      flows_.destination = destination;
      flows_.map.reset(destination);
      flows_.entered = flows_.map.survey(demand, words);
      if (flows_.map.size() == 0 && flows_.entered.unrouted == 0) continue;
      if (!flows_.map.all_arrive() || !spread()) {
        require_routes(setup_.topology, routing_, demand);
        throw InputError(
            "the routing gave two answers to the same header; it must be a pure function");
      }
      visit_(flows_);
    }
  }

  /// With a uniform intermediate node, the links' loads depend only on what each node sends and
  /// receives in all.
  void walk_phases(const Demand& demand) {
    const Living living(setup_.topology);
    std::vector<double> sent(graph_.nodes());
    std::vector<double> received(graph_.nodes());
    std::vector<double> own(graph_.nodes());
    walk(Part::single_phase, FunctionDemand([&](Node destination, const Demand::Visitor& visit) {
           demand.senders_to(destination, [&](Node source, double amount) {
             if (source == destination) {
               own[source.index] += amount;
               return;
             }
             const double share = amount / living.count();
             sent[source.index] += share;
             received[destination.index] += share;
             visit(source, share);
           });
         }));
    const auto from_all = [&living](auto amount) {
      return FunctionDemand([&living, amount](Node destination, const Demand::Visitor& visit) {
        if (!living.has(destination)) return;
        for (std::uint32_t position = 0; position < living.count(); ++position) {
          const Node source = living.at(position);
          if (source != destination) visit(source, amount(source, destination));
        }
      });
    };
    walk(Part::first_phase, from_all([&](Node source, Node) { return sent[source.index]; }));
    walk(Part::second_phase, from_all([&](Node, Node to) { return received[to.index]; }));
    walk(Part::whole, FunctionDemand([&](Node node, const Demand::Visitor& visit) {
           if (own[node.index] > 0) visit(node, own[node.index]);
         }));
  }

 private:
  /// Passes on each stop's flow once all of it is there. False if the routes have a loop.
  [[gnu::noinline]] bool spread() {
    const std::size_t count = flows_.map.size();
    flows_.forwards.resize(count);
    flows_.next.resize(count);
    flows_.leaving.resize(count);
    flows_.shares.resize(flows_.map.hops().size());
    awaited_.assign(count + 1, 0);
    const RouteMap::Stop* const stops = flows_.map.stops().data();
    const RouteMap::Hop* const hops = flows_.map.hops().data();
    StopId* const next = flows_.next.data();
    double* const leaving = flows_.leaving.data();
    double* const shares = flows_.shares.data();
    std::uint32_t* const awaited = awaited_.data();
    for (const RouteMap::Hop& hop : flows_.map.hops()) ++awaited[RouteMap::entry_of(hop.to)];
    StopId* const order = flows_.forwards.data();
    std::size_t ready = 0;
    for (StopId id = 0; id < count; ++id) {
      const RouteMap::Stop& stop = stops[id];
      leaving[id] = stop.injected;
      if (awaited[RouteMap::entry_of(id)] == 0) order[ready++] = id;
      if (stop.hop_count == 1) {
        next[id] = hops[stop.first_hop].to;
        shares[stop.first_hop] = 1;
      } else {
        next[id] = RouteFlows::kSplits;
        split({hops + stop.first_hop, stop.hop_count}, shares + stop.first_hop);
      }
    }
    const auto send = [&](StopId to, double flow) {
      leaving[to] += flow;
      if (--awaited[RouteMap::entry_of(to)] == 0) order[ready++] = to;
    };
    for (std::size_t done = 0; done < ready; ++done) {
      const StopId id = order[done];
      const double flow = leaving[id];
      if (next[id] < RouteFlows::kSplits) {
        send(next[id], flow);
        continue;
      }
      for (std::size_t hop = stops[id].first_hop, end = hop + stops[id].hop_count; hop < end;
           ++hop) {
        if (hops[hop].to != RouteMap::kArrived) send(hops[hop].to, flow * shares[hop]);
      }
    }
    return ready == count;
  }

  /// Where congestion picks among parallel links, it fills them all together.
  void split(std::span<const RouteMap::Hop> hops, double* shares) {
    const std::uint16_t weight = hops[0].weight;
    if (oblivious_ && std::ranges::all_of(hops, [&](auto& hop) { return hop.weight == weight; })) {
      std::fill_n(shares, hops.size(), 1 / static_cast<double>(hops.size()));
      return;
    }
    double total = 0;
    for (std::size_t index = 0; index < hops.size(); ++index) {
      total += shares[index] = oblivious_ ? hops[index].weight : rate(hops[index].channel);
      exact_ &= oblivious_ || setup_.even_splits ||
                graph_.target(hops[index].channel) == graph_.target(hops[0].channel);
    }
    for (double& share : std::span(shares, hops.size())) share /= total;
  }
  double rate(Channel channel) const {
    return 1 / static_cast<double>(setup_.timing.links[graph_.link_class(channel)].tw.count);
  }

  const LoadSetup& setup_;
  const Graph& graph_;
  const Routing& routing_;
  const std::function<void(const RouteFlows&)>& visit_;
  RouteFlows flows_;
  /// By `RouteMap::entry_of`: the hops to a stop whose flow has not come yet.
  std::vector<std::uint32_t> awaited_;
  bool oblivious_ = routing_.choice() == Routing::Choice::oblivious;
  bool exact_ = true;
};

}  // namespace

FunctionDemand demand_in_words(const LoadSetup& setup) {
  return FunctionDemand(
      [&setup, words = words_per_amount(setup)](Node destination, const Demand::Visitor& visit) {
        setup.demand.senders_to(destination, [&](Node source, double amount) {
          visit(source, amount * words[source.index]);
        });
      });
}

bool walk_flows(const LoadSetup& setup, const std::function<void(const RouteFlows&)>& visit) {
  const Routing* phase = setup.routing.each_of_two_phases();
  FlowWalk walk(setup, phase == nullptr ? setup.routing : *phase, visit);
  if (phase == nullptr) {
    walk.walk(Part::whole, setup.demand, words_per_amount(setup));
  } else {
    walk.walk_phases(demand_in_words(setup));
  }
  return walk.exact();
}

double walk_cost(const LoadSetup& setup) {
  if (const Routing* phase = setup.routing.each_of_two_phases()) {
    return 3 * estimate_stops(setup.topology, *phase, AllPairs(setup.topology));
  }
  return estimate_stops(setup.topology, setup.routing, setup.demand);
}

}  // namespace flitsim
