#include "routing/tables/tabulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <vector>

#include "routing/analysis/route_map.h"

namespace flitsim {
namespace {

using StopId = RouteMap::StopId;

/// Merges the stops of one destination that behave alike, last stops first.
class Tabulator {
 public:
  Tabulator(const Topology& topology, const Routing& routing, bool at_random)
      : topology_(topology),
        graph_(topology.graph),
        map_(topology, routing),
        at_random_(at_random),
        has_escape_(routing.has_escape() && !at_random) {}

  std::vector<TableRow> rows_for(Node destination) {
    destination_ = destination;
    map_.reset(destination);
    map_.enter_all(AllPairs(topology_));
    ids_.clear();
    behaviours_.clear();
    of_stop_.assign(map_.size(), RouteMap::kArrived);
    for (const StopId stop : map_.backwards()) {
      if (map_.arrives(stop)) of_stop_[stop] = intern(map_.stop(stop).at, moves_from({&stop, 1}));
    }

    std::vector<std::uint32_t> pending;
    labels_used_.assign(graph_.vertices(), 0);
    const Living living(topology_);
    for (Node source; source.index < graph_.nodes(); ++source.index) {
      if (!living.has(source) || !living.has(destination)) continue;
      const std::vector<StopId> stops = first_stops(source);
      if (stops.empty()) continue;
      pending.push_back(intern(source, moves_from(stops)));
      if (source == destination) {
        // A packet that passes through its destination cannot do so in state 0.
        behaviours_.push_back(behaviours_[pending.back()]);
        pending.back() = static_cast<std::uint32_t>(behaviours_.size() - 1);
      }
      behaviours_[pending.back()].label = 0;
      labels_used_[source.index] = 1;
    }
    labels_used_[destination.index] = 1;

    std::vector<TableRow> rows;
    for (std::size_t done = 0; done < pending.size(); ++done)
      add_rows(pending[done], pending, rows);
    std::ranges::stable_sort(rows, {},
                             [](const TableRow& row) { return std::pair(row.at, row.state); });
    return rows;
  }

 private:
  static constexpr std::uint32_t kNoLabel = std::numeric_limits<std::uint32_t>::max();

  struct Move {
    Vertex next;
    std::uint8_t vc_class;
    bool escape;
    /// A position in `behaviours_`, or `kArrived`.
    std::uint32_t then;
    friend auto operator<=>(const Move&, const Move&) = default;
  };
  /// Each with its weight.
  using Moves = std::vector<std::pair<Move, std::uint16_t>>;
  using Key = std::pair<Vertex, Moves>;
  struct Behaviour {
    const Key* key;
    std::uint32_t label = kNoLabel;
  };

  std::vector<StopId> first_stops(Node source) {
    std::vector<StopId> stops;
    for (std::uint64_t which = 0, count = map_.starts(source); which < count; ++which) {
      stops.push_back(map_.enter(source, which));
      if (stops.back() == RouteMap::kArrived || !map_.arrives(stops.back())) return {};
    }
    return stops;
  }

  /// What a packet does that is at one of these stops, each as likely.
  Moves moves_from(std::span<const StopId> stops) const {
    Moves moves;
    std::map<Move, double> shares;
    for (const StopId stop : stops) {
      double total = 0;
      for (const RouteMap::Hop& hop : map_.hops(stop)) total += at_random_ ? hop.weight : 1;
      for (const RouteMap::Hop& hop : map_.hops(stop)) {
        const Move move{graph_.target(hop.channel), hop.vc_class, hop.escape && has_escape_,
                        hop.to == RouteMap::kArrived ? hop.to : of_stop_[hop.to]};
        if (!shares.contains(move)) moves.emplace_back(move, 0);
        shares[move] += (at_random_ ? hop.weight : 1) / total;
      }
    }
    if (moves.size() > 1 && at_random_) weigh(moves, shares);
    return moves;
  }

  /// With the smallest whole weights that are exact, or else with the finest.
  static void weigh(Moves& moves, const std::map<Move, double>& shares) {
    constexpr double kMostStoredWeight = std::numeric_limits<std::uint16_t>::max();
    const auto [least, most] = std::ranges::minmax(shares | std::views::values);
    const auto whole_at = [&](double scale) {
      return std::ranges::all_of(shares | std::views::values, [scale](double share) {
        return std::abs(share * scale - std::round(share * scale)) < 1e-6;
      });
    };
    double scale = 1 / least;
    while (most * scale <= kMostStoredWeight && !whole_at(scale)) scale += 1 / least;
    scale = std::min(scale, kMostStoredWeight / most);
    for (auto& [move, weight] : moves) {
      weight = static_cast<std::uint16_t>(std::max(1.0, std::round(shares.at(move) * scale)));
    }
  }

  std::uint32_t intern(Vertex at, Moves moves) {
    const auto [entry, added] = ids_.try_emplace({at, std::move(moves)}, behaviours_.size());
    if (added) behaviours_.push_back({&entry->first});
    return entry->second;
  }

  /// Labels the behaviours that follow, and adds those that are new to `pending`.
  void add_rows(std::uint32_t id, std::vector<std::uint32_t>& pending,
                std::vector<TableRow>& rows) {
    const auto& [at, moves] = *behaviours_[id].key;
    for (const auto& [move, weight] : moves) {
      std::uint32_t next_state = 0;
      if (move.then != RouteMap::kArrived) {
        std::uint32_t& label = behaviours_[move.then].label;
        if (label == kNoLabel) {
          label = labels_used_[move.next.index]++;
          pending.push_back(move.then);
        }
        next_state = label;
      }
      if (next_state > kMostTableStates) {
        throw InputError(fmt::format("the routing has more states at {} than a table's limit of {}",
                                     describe(move.next, topology_), kMostTableStates));
      }
      rows.push_back({at, destination_, behaviours_[id].label, move.next, move.vc_class, next_state,
                      move.escape, weight});
    }
  }

  const Topology& topology_;
  const Graph& graph_;
  RouteMap map_;
  bool at_random_;
  bool has_escape_;
  Node destination_;
  std::map<Key, std::uint32_t> ids_;
  std::vector<Behaviour> behaviours_;
  std::vector<std::uint32_t> of_stop_;
  /// By vertex.
  std::vector<std::uint32_t> labels_used_;
};

}  // namespace

bool chooses_at_random(const Topology& topology, const Routing& routing) {
  if (routing.choice() == Routing::Choice::oblivious) return true;
  if (routing.has_escape()) return false;
  const Graph& graph = topology.graph;
  RouteMap map(topology, routing);
  for (Node destination; destination.index < graph.nodes(); ++destination.index) {
    map.reset(destination);
    map.enter_all(AllPairs(topology));
    for (const StopId stop : map.backwards()) {
      for (const RouteMap::Hop& hop : map.hops(stop)) {
        if (graph.target(hop.channel) != graph.target(map.hops(stop).front().channel)) return false;
      }
    }
  }
  return true;
}

void tabulate(const Topology& topology, const Routing& routing, bool with_weights,
              const std::function<void(const TableRow&)>& visit) {
  Tabulator tabulator(topology, routing, with_weights);
  for (Node destination; destination.index < topology.graph.nodes(); ++destination.index) {
    for (const TableRow& row : tabulator.rows_for(destination)) visit(row);
  }
}

}  // namespace flitsim
