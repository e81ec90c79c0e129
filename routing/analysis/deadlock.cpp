#include "routing/analysis/deadlock.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/topology/cycle.h"
#include "routing/adapters/concentrated.h"
#include "routing/adapters/grouped_demand.h"
#include "routing/analysis/route_map.h"

namespace flitsim {
namespace {

using Hop = RouteMap::Hop;
using StopId = RouteMap::StopId;

constexpr std::size_t kMostDependencies = std::size_t{1} << 27U;
/// Up to this cost a two-phase routing is walked whole, which also proves that the phases are
/// apart.
constexpr double kCheapSteps = 1e7;

VcMask mask_of(VcRange range) {
  return Routing::first_vcs(range.count) << static_cast<unsigned>(range.first);
}

/// Ranges that share no VC share no dependency, so then one of each size stands for the rest.
std::vector<VcRange> ranges_to_walk(const ProofSetup& setup) {
  if (setup.ranges.empty()) return {{0, setup.vcs}};
  if (!setup.legs.empty()) return setup.ranges;
  const auto kind = [apart = !overlap_unevenly(setup.ranges)](VcRange range) {
    return std::pair(range.count, apart ? 0 : range.first);
  };
  std::vector<VcRange> ranges = setup.ranges;
  std::ranges::stable_sort(ranges, {}, kind);
  ranges.erase(std::ranges::unique(ranges, {}, kind).begin(), ranges.end());
  return ranges;
}

/// VCs that belong to the same classes are interchangeable, so each such group is one resource.
class VcGroups {
 public:
  VcGroups(const Routing& routing, int vcs, std::span<const VcRange> ranges)
      : of_class_(ranges.size()) {
    std::vector<std::pair<VcMask, std::vector<std::uint32_t>*>> classes;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const auto [first, count] = ranges[i];
      classes.emplace_back(mask_of(ranges[i]), &of_class_[i][kAnyVc]);
      for (int vc_class = 0; vc_class < routing.vc_classes(); ++vc_class) {
        classes.emplace_back(routing.vcs_of(vc_class, count) << static_cast<unsigned>(first),
                             &of_class_[i][vc_class]);
      }
    }
    for (VcMask left = Routing::first_vcs(vcs); left != 0;) {
      const VcMask first = left & -left;
      VcMask alike = left;
      for (const auto& [mask, groups] : classes) {
        const bool member = (mask & first) != 0;
        alike &= member ? mask : ~mask;
        if (member) groups->push_back(count());
      }
      first_vcs_.push_back(std::countr_zero(first));
      left &= ~alike;
    }
  }

  std::size_t ranges() const { return of_class_.size(); }
  std::uint32_t count() const { return static_cast<std::uint32_t>(first_vcs_.size()); }
  VirtualChannel first_of(std::uint32_t resource) const {
    return {Channel{resource / count()}, first_vcs_[resource % count()]};
  }
  bool spans_several(const Hop& hop, std::size_t range) const {
    return of_class_[range][hop.vc_class].size() > 1;
  }
  template <class Visitor>
  void for_each_resource(const Hop& hop, std::size_t range, Visitor visit) const {
    if (of_class_[range][hop.vc_class].empty()) {
      throw InputError(fmt::format("the routing uses VC class {}, which has no VC", hop.vc_class));
    }
    for (const std::uint32_t group : of_class_[range][hop.vc_class]) {
      visit(hop.channel.index * count() + group);
    }
  }

 private:
  std::vector<int> first_vcs_;
  /// By range, then by class.
  std::vector<std::array<std::vector<std::uint32_t>, kAnyVc + 1>> of_class_;
};

/// The extended channel dependency graph. A blocked packet waits for its escape hops, or for all
/// its hops where it has no escape. An edge leads from each resource that it may hold to each that
/// it may wait for.
///
/// A worm also holds escape VCs behind the adaptive ones that it has taken since. Those indirect
/// dependencies pass through one extra vertex for each stop, so that they are not quadratic.
///
/// Under a protocol, each node's source queues are resources too. A packet holds one before its
/// first hop, and may wait for one after its last.
class Dependencies {
 public:
  Dependencies(const ProofSetup& setup, const Demand& demand)
      : setup_(setup),
        graph_(setup.topology.graph),
        demand_(demand),
        groups_(setup.routing, setup.vcs, ranges_to_walk(setup)),
        resources_(graph_.channels() * groups_.count()),
        map_(setup.topology, setup.routing),
        first_relay_(resources_ + graph_.nodes() * source_queues(setup)),
        seen_(first_relay_),
        mixed_(setup.in_protected_ring ? resources_ : 0) {
    edges_.vertices = first_relay_;
    proof_.by_escape =
        setup.routing.has_escape() && setup.routing.choice() == Routing::Choice::adaptive;
  }

  DeadlockProof prove() && {
    awaited_.assign(resources_, !proof_.by_escape);
    if (proof_.by_escape) {
      for_each_stop([this](StopId id) {
        for_each_wait(id, [this](std::uint32_t resource) { awaited_[resource] = true; });
      });
    }
    for_each_stop([this](StopId id) { add_dependencies(id); }, true);
    for (const std::uint32_t vertex : harmful_cycle()) {
      if (vertex < resources_) {
        proof_.cycle.push_back(groups_.first_of(vertex));
      } else if (vertex < first_relay_) {
        proof_.cycle.push_back({.endpoint = Node{(vertex - resources_) % graph_.nodes()}});
      }
    }
    return std::move(proof_);
  }

 private:
  static constexpr std::uint32_t kNone = RouteMap::kArrived;

  std::vector<std::uint32_t> harmful_cycle() {
    if (!setup_.in_protected_ring) return find_cycle(std::move(edges_));
    EdgeList harmful{edges_.vertices};
    EdgeList harmless{edges_.vertices};
    for (std::size_t i = 0; i < edges_.from.size(); ++i) {
      (is_protected(edges_.from[i], edges_.to[i]) ? harmless : harmful)
          .add(edges_.from[i], edges_.to[i]);
    }
    proof_.by_flow_control = !find_cycle(harmless).empty();
    return find_cycle(harmful, std::move(harmless));
  }

  bool is_protected(std::uint32_t held, std::uint32_t wanted) const {
    if (std::max(held, wanted) >= resources_ || mixed_[wanted]) return false;
    const VirtualChannel from = groups_.first_of(held);
    const VirtualChannel to = groups_.first_of(wanted);
    return from.vc == to.vc && setup_.in_protected_ring(from.channel, to.channel);
  }

  /// A stop comes before all that it leads to. Routes that may not arrive are left out.
  template <class Visitor>
  void for_each_stop(Visitor visit, bool with_sources = false) {
    const auto walk = [&] {
      for (std::size_t position = map_.size(); position-- > 0;) {
        const StopId id = map_.backwards()[position];
        proof_.all_routed &= map_.arrives(id);
        if (map_.arrives(id)) visit(id);
      }
    };
    for (destination_ = {}; destination_.index < graph_.nodes(); ++destination_.index) {
      for (const ProtocolLeg& leg : setup_.legs) {
        map_.reset(destination_);
        map_.enter_all(*leg.demand);
        range_ = leg.range;
        awaited_queues_ = leg.awaited_queues;
        relays_.assign(map_.size(), kNone);
        if (with_sources) add_sources(leg);
        walk();
      }
      if (setup_.legs.empty()) {
        map_.reset(destination_);
        map_.enter_all(demand_);
        for (range_ = 0; range_ < groups_.ranges(); ++range_) {
          relays_.assign(map_.size(), kNone);
          walk();
        }
      }
      if (edges_.from.size() > kMostDependencies) {
        throw InputError(
            fmt::format("the deadlock proof is limited to {} dependencies, and the {} "
                        "has more; check a smaller network of the same kind",
                        kMostDependencies, setup_.topology.description));
      }
    }
  }

  static std::uint32_t source_queues(const ProofSetup& setup) {
    if (setup.legs.empty()) return 0;
    return std::ranges::max(setup.legs, {}, &ProtocolLeg::source_queue).source_queue + 1;
  }
  std::uint32_t source_queue(Node node, std::uint32_t queue) const {
    return resources_ + queue * graph_.nodes() + node.index;
  }
  void add_sources(const ProtocolLeg& leg) {
    leg.demand->senders_to(destination_, [&](Node source, double /*amount*/) {
      for (std::uint64_t which = 0, count = map_.starts(source); which < count; ++which) {
        const StopId first = map_.enter(source, which);
        if (first == RouteMap::kArrived || !map_.arrives(first)) continue;
        add_waits(source_queue(source, leg.source_queue), first);
      }
    });
  }

  /// Whether the stop has both escape hops and others.
  bool has_bypass(StopId id) const {
    const std::span<const Hop> hops = map_.hops(id);
    return proof_.by_escape && std::ranges::any_of(hops, &Hop::escape) &&
           !std::ranges::all_of(hops, &Hop::escape);
  }

  template <class Visitor>
  void for_each_wait(StopId id, Visitor visit) const {
    const bool only_escapes = has_bypass(id);
    for (const Hop& hop : map_.hops(id)) {
      if (hop.escape || !only_escapes) groups_.for_each_resource(hop, range_, visit);
    }
  }

  void add_dependencies(StopId id) {
    const std::span<const Hop> hops = map_.hops(id);
    const std::uint32_t relay = relays_[id];
    if (relay != kNone) {
      for_each_wait(id, [&](std::uint32_t wanted) { edges_.add(relay, wanted); });
    }
    for (const Hop& hop : hops) {
      proof_.adaptive |= hop.channel != hops.front().channel &&
                         setup_.routing.choice() == Routing::Choice::adaptive;
      if (!mixed_.empty() && groups_.spans_several(hop, range_)) {
        groups_.for_each_resource(hop, range_, [&](std::uint32_t taken) { mixed_[taken] = true; });
      }
      if (hop.to == RouteMap::kArrived && awaited_queues_.empty()) continue;
      if (relay != kNone && !hop.escape && has_bypass(id)) {
        hop.to == RouteMap::kArrived ? add_waits(relay, hop.to)
                                     : edges_.add(relay, relay_of(hop.to));
      }
      groups_.for_each_resource(hop, range_, [&](std::uint32_t held) {
        if (awaited_[held]) add_waits(held, hop.to);
      });
    }
  }

  /// What a packet that holds `held` may wait for at its next stop.
  void add_waits(std::uint32_t held, StopId next) {
    if (next == RouteMap::kArrived) {
      for (const std::uint32_t queue : awaited_queues_) {
        edges_.add(held, source_queue(destination_, queue));
      }
    } else if (!setup_.whole_packets && has_bypass(next)) {
      edges_.add(held, relay_of(next));
    } else {
      add_direct(held, next);
    }
  }

  std::uint32_t relay_of(StopId id) {
    if (relays_[id] == kNone) relays_[id] = edges_.vertices++;
    return relays_[id];
  }

  void add_direct(std::uint32_t held, StopId next) {
    const Vertex at = map_.stop(next).at;
    const std::uint32_t first = graph_.channel(at, Port{0}).index * groups_.count();
    std::vector<bool>& seen = seen_[held];
    if (seen.empty()) seen.resize(std::size_t{graph_.degree(at)} * groups_.count());
    for_each_wait(next, [&](std::uint32_t wanted) {
      if (seen[wanted - first]) return;
      seen[wanted - first] = true;
      edges_.add(held, wanted);
    });
  }

  const ProofSetup& setup_;
  const Graph& graph_;
  const Demand& demand_;
  VcGroups groups_;
  std::uint32_t resources_;
  RouteMap map_;
  /// The range of VCs whose packets are being followed.
  std::size_t range_ = 0;
  Node destination_;
  std::span<const std::uint32_t> awaited_queues_;
  /// The vertices between the resources and this one are source queues.
  std::uint32_t first_relay_;
  /// By resource: whether any packet may wait for it. No other can be on a cycle.
  std::vector<bool> awaited_;
  /// By resource, then by resource of the router that it leads to: whether the edge is there.
  std::vector<std::vector<bool>> seen_;
  /// By resource, if any ring is protected: whether a packet may come from another group of VCs and
  /// still count as staying in its ring, which could use up this group's last free room.
  std::vector<bool> mixed_;
  /// By stop: its extra vertex.
  std::vector<std::uint32_t> relays_;
  EdgeList edges_;
  DeadlockProof proof_;
};

double cost_of_walk(const ProofSetup& setup) {
  if (!setup.legs.empty()) {
    double stops = 0;
    for (const ProtocolLeg& leg : setup.legs) {
      stops += estimate_stops(setup.topology, setup.routing, *leg.demand);
    }
    return (setup.routing.has_escape() ? 3 : 2) * stops;
  }
  const AllPairs all(setup.topology);
  return (setup.routing.has_escape() ? 2 : 1) * static_cast<double>(ranges_to_walk(setup).size()) *
         estimate_stops(setup.topology, setup.routing,
                        setup.demand != nullptr ? *setup.demand : all);
}

/// No packet goes from the upper half of its VCs back to the lower, so a cycle lies in one phase.
std::optional<ProofSetup> by_phases(const ProofSetup& setup) {
  const Routing* phase = setup.routing.each_of_two_phases();
  if (phase == nullptr || !setup.legs.empty() || overlap_unevenly(setup.ranges) ||
      cost_of_walk(setup) <= kCheapSteps)
    return std::nullopt;
  ProofSetup halves{setup.topology, *phase, setup.vcs, setup.whole_packets};
  halves.in_protected_ring = setup.in_protected_ring;
  for (const auto [first, count] : ranges_to_walk(setup)) {
    halves.ranges.push_back({first, count / 2});
    halves.ranges.push_back({first + count / 2, count - count / 2});
  }
  return halves;
}

/// Nothing waits for a link from a node, and a link to one waits for nothing: no cycle has either.
ProofSetup by_switches(const ProofSetup& setup, const BetweenSwitches& core,
                       const GroupedDemand& demand) {
  ProofSetup part{*core.view.base,     core.routing, setup.vcs,
                  setup.whole_packets, demand.get(), setup.ranges};
  if (!setup.in_protected_ring) return part;
  part.in_protected_ring = [&](Channel from, Channel to) {
    const Graph& whole = setup.topology.graph;
    return setup.in_protected_ring(core.in_whole(from, whole), core.in_whole(to, whole));
  };
  return part;
}

}  // namespace

bool overlap_unevenly(std::span<const VcRange> ranges) {
  std::vector<VcRange> seen;
  VcMask taken = 0;
  for (const VcRange range : ranges) {
    if (std::ranges::count(seen, range) > 0) continue;
    if ((taken & mask_of(range)) != 0) return true;
    seen.push_back(range);
    taken |= mask_of(range);
  }
  return false;
}

double proof_cost(const ProofSetup& setup) {
  if (const BetweenSwitches* core = setup.routing.between_switches();
      core != nullptr && setup.legs.empty()) {
    const GroupedDemand demand(setup.demand, core->view.per_switch);
    return proof_cost(by_switches(setup, *core, demand)) +
           (setup.demand == nullptr ? 0 : core->cost_of_gathering(*setup.demand));
  }
  return cost_of_walk(by_phases(setup).value_or(setup));
}

DeadlockProof prove_deadlock_freedom(const ProofSetup& setup) {
  if (const BetweenSwitches* core = setup.routing.between_switches();
      core != nullptr && setup.legs.empty()) {
    const GroupedDemand demand(setup.demand, core->view.per_switch);
    DeadlockProof proof = prove_deadlock_freedom(by_switches(setup, *core, demand));
    for (VirtualChannel& held : proof.cycle)
      held.channel = core->in_whole(held.channel, setup.topology.graph);
    return proof;
  }
  if (const std::optional<ProofSetup> halves = by_phases(setup))
    return prove_deadlock_freedom(*halves);
  const double cost = cost_of_walk(setup);
  if (cost > kMostRoutingSteps) {
    throw InputError(
        fmt::format("the deadlock proof is limited to {:.0e} routing steps, and the {} would take "
                    "about {:.0e}; check a smaller network of the same kind",
                    kMostRoutingSteps, setup.topology.description, cost));
  }
  const AllPairs all(setup.topology);
  return Dependencies(setup, setup.demand != nullptr ? *setup.demand : all).prove();
}

}  // namespace flitsim
