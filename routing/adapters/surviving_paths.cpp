#include "routing/adapters/surviving_paths.h"

#include <algorithm>
#include <cmath>

#include "routing/adapters/concentrated.h"
#include "routing/analysis/flow_walk.h"

namespace flitsim {
namespace {

using StopId = RouteMap::StopId;

constexpr double kMostWeight = 4096;

std::uint32_t group_of(const Routing& routing) {
  const BetweenSwitches* core = routing.between_switches();
  return core == nullptr ? 1 : core->view.per_switch;
}

/// By stop, the chance that a packet arrives if it chooses without regard to failures.
std::vector<double> chances_of(const RouteMap& map, const Routing& routing, Node destination) {
  std::vector<double> chances(map.size());
  Candidates all;
  for (const StopId id : map.backwards()) {
    if (map.arrives(id)) {
      chances[id] = 1;
      continue;
    }
    double arriving = 0;
    for (const RouteMap::Hop& hop : map.hops(id)) {
      arriving += hop.weight * (hop.to == RouteMap::kArrived ? 1 : chances[hop.to]);
    }
    if (arriving == 0) continue;
    // The map leaves out the failed hops.
    all.clear();
    routing.route({map.stop(id).at, destination, map.stop(id).state}, all);
    double total = 0;
    for (const Candidate& hop : all.all()) total += hop.weight;
    chances[id] = arriving / total;
  }
  return chances;
}

}  // namespace

SurvivingPaths::SurvivingPaths(std::unique_ptr<Routing> routing, const Topology& topology)
    : SurvivingPaths(group_of(*routing), routing, topology) {}

SurvivingPaths::SurvivingPaths(std::uint32_t group, std::unique_ptr<Routing>& routing,
                               const Topology& topology)
    : RoutingWrapper(over_parallel_links(std::move(routing), topology.graph)),
      topology_(topology),
      graph_(topology.graph),
      group_(group),
      rows_(graph_.nodes() / group) {}

void SurvivingPaths::route(const Header& header, Candidates& out) const {
  const std::size_t first = out.size();
  inner().route(header, out);
  drop_failed(header.at, first, out);
  if (out.size() - first < 2) return;
  const Row& row = row_for(header.destination);
  if (row.chances.empty()) return;

  const std::span<Candidate> hops = out.all().subspan(first);
  const auto chance = [&](const Candidate& hop) {
    if (hop.port.index >= graph_.degree(header.at)) return 1.0;
    return row.chance({graph_.neighbor(header.at, hop.port), hop.state});
  };
  double most = 0;
  bool all_safe = true;
  for (const Candidate& hop : hops) {
    const double each = chance(hop);
    most = std::max(most, each * hop.weight);
    all_safe = all_safe && each == 1;
  }
  if (all_safe || most == 0) return;
  const bool at_random = choice() == Choice::oblivious;
  std::size_t kept = first;
  for (Candidate hop : hops) {
    const double share = chance(hop) * hop.weight / most;
    if (share == 0) continue;
    if (at_random) hop.weight = static_cast<std::uint16_t>(std::ceil(share * kMostWeight));
    out.all()[kept++] = hop;
  }
  out.keep_first(kept);
}

/// A start that has no path left gives way to another, which differs from pair to pair.
RouteState SurvivingPaths::start(Node source, Node destination, std::uint64_t which) const {
  const RouteState own = inner().start(source, destination, which);
  const std::uint64_t count = starts(source, destination);
  if (count == 1) return own;
  const Row& row = row_for(destination);
  const Node listed{source.index - source.index % group_};
  if (row.chance({listed, own}) > 0 || is_cut(source, destination)) return own;
  const std::uint64_t offset =
      scale_below(scramble(scramble(scramble(source.index) + destination.index) + which), count);
  for (std::uint64_t step = 0; step < count; ++step) {
    const RouteState other = inner().start(source, destination, (offset + step) % count);
    if (row.chance({listed, other}) > 0) return other;
  }
  return own;
}

double SurvivingPaths::Row::chance(const Key& key) const {
  if (chances.empty() || !listed[key.first.index]) return 1;
  const auto found = std::ranges::lower_bound(chances, key, {}, &std::pair<Key, double>::first);
  return found != chances.end() && found->first == key ? found->second : 1;
}

const SurvivingPaths::Row& SurvivingPaths::row_for(Node destination) const {
  const std::uint32_t position = destination.index / group_;
  return rows_.get(position, [this, position] {
    Paths paths{{topology_, inner()}};
    walk(Node{position * group_}, paths);
    return make_row(Node{position * group_}, paths);
  });
}

void SurvivingPaths::walk(Node destination, Paths& paths) const {
  paths.map.reset(destination);
  paths.entries.clear();
  const Living living(topology_);
  const FunctionDemand sources([&](Node /*destination*/, const Demand::Visitor& visit) {
    for (Node source; source.index < graph_.nodes(); source.index += group_) {
      if (living.has(source)) visit(source, static_cast<double>(paths.map.starts(source)));
    }
  });
  paths.map.enter_all(sources);
  for (StopId id = 0; id < paths.map.size(); ++id) {
    if (paths.map.stop(id).injected > 0) paths.entries.push_back(id);
  }
  paths.chances = chances_of(paths.map, inner(), destination);
}

std::vector<double> SurvivingPaths::load(const TurnVisitor& visit) const {
  std::vector<double> load(graph_.channels());
  const Living living(topology_);
  Paths paths{{topology_, inner()}};
  const RouteMap& map = paths.map;
  std::vector<double> starts;
  std::vector<double> flows;
  for (Node destination; destination.index < graph_.nodes(); destination.index += group_) {
    if (!living.has(destination)) continue;
    walk(destination, paths);
    // The row would take the same walk later.
    rows_.get(destination.index / group_, [&] { return make_row(destination, paths); });

    starts.assign(graph_.nodes(), 0);
    flows.assign(map.size(), 0);
    for (const StopId id : paths.entries) {
      flows[id] = map.stop(id).injected * paths.chances[id];
      starts[map.stop(id).at.index] += flows[id];
    }
    for (const StopId id : paths.entries) {
      if (flows[id] > 0) flows[id] /= starts[map.stop(id).at.index];
    }
    for (std::size_t position = map.size(); position-- > 0;) {
      const StopId id = map.backwards()[position];
      if (flows[id] == 0) continue;
      const std::span<const RouteMap::Hop> hops = map.hops(id);
      double total = 0;
      for (const RouteMap::Hop& hop : hops) total += hop.weight * paths.chance(hop.to);
      for (const RouteMap::Hop& hop : hops) {
        // Along a path each flow waits for the one before, and so would for its division.
        const double flow =
            hops.size() == 1 ? flows[id] : flows[id] * hop.weight * paths.chance(hop.to) / total;
        load[hop.channel.index] += flow;
        if (hop.to == RouteMap::kArrived || flow == 0) continue;
        flows[hop.to] += flow;
        if (!visit) continue;
        for (const RouteMap::Hop& next : map.hops(hop.to)) {
          if (paths.chance(next.to) > 0) visit(hop, next);
        }
      }
    }
  }
  return load;
}

SurvivingPaths::Row SurvivingPaths::make_row(Node destination, const Paths& paths) const {
  const auto& [map, entries, chances] = paths;
  Row row;
  std::vector<bool> chosen(map.size());
  row.cut.assign(graph_.nodes() / group_, true);
  bool any_chosen = false;
  const auto choose = [&](StopId id) { chosen[id] = any_chosen = true; };
  if (Living(topology_).has(destination) && !graph_.hangs_off_switch(destination)) {
    row.cut[destination.index / group_] = false;
  }
  for (const StopId stop : entries) {
    const Node source = map.stop(stop).at;
    if (chances[stop] > 0) row.cut[source.index / group_] = false;
    if (!map.arrives(stop) && map.starts(source) > 1) choose(stop);
  }
  for (StopId id = 0; id < map.size(); ++id) {
    if (map.arrives(id) || map.hops(id).size() < 2) continue;
    for (const RouteMap::Hop& hop : map.hops(id)) {
      if (!map.arrives(hop.to)) choose(hop.to);
    }
  }
  if (!any_chosen) return row;
  for (StopId id = 0; id < map.size(); ++id) {
    if (!chosen[id]) continue;
    row.chances.emplace_back(Key{map.stop(id).at, map.stop(id).state}, chances[id]);
    row.listed.resize(graph_.vertices());
    row.listed[map.stop(id).at.index] = true;
  }
  std::ranges::sort(row.chances);
  return row;
}

void SurvivingPaths::drop_failed(Vertex at, std::size_t first, Candidates& out) const {
  std::size_t kept = first;
  for (const Candidate& hop : out.all().subspan(first)) {
    if (hop.port.index >= graph_.degree(at) || !graph_.failed(graph_.channel(at, hop.port)))
      out.all()[kept++] = hop;
  }
  if (kept == first && out.size() > first) {
    throw InputError(explain_failed_link(topology_, graph_.channel(at, out.all()[first].port)));
  }
  out.keep_first(kept);
}

}  // namespace flitsim
