#include "routing/tables/tabulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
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
    moves_.clear();
    behaviours_.clear();
    buckets_.assign(std::bit_ceil(map_.size() + 1), kNoBehaviour);
    first_with_.resize(map_.size() + 1);
    of_stop_.assign(map_.size(), RouteMap::kArrived);
    for (const StopId stop : map_.backwards()) {
      if (map_.arrives(stop)) of_stop_[stop] = intern(map_.stop(stop).at, {&stop, 1});
    }

    std::vector<std::uint32_t> pending;
    labels_used_.assign(graph_.vertices(), 0);
    const Living living(topology_);
    for (Node source; source.index < graph_.nodes(); ++source.index) {
      if (!living.has(source) || !living.has(destination)) continue;
      if (!find_first_stops(source)) continue;
      pending.push_back(firsts_.size() == 1 ? of_stop_[firsts_[0]] : intern(source, firsts_));
      if (source == destination) {
        // A packet that passes through its destination cannot do so in state 0.
        behaviours_.push_back(behaviours_[pending.back()]);
        pending.back() = static_cast<std::uint32_t>(behaviours_.size() - 1);
      }
      behaviours_[pending.back()].label = 0;
      labels_used_[source.index] = 1;
    }
    labels_used_[destination.index] = 1;

    for (std::size_t done = 0; done < pending.size(); ++done) label_next(pending[done], pending);
    return rows_of(pending);
  }

 private:
  static constexpr std::uint32_t kNoLabel = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::uint32_t kNoBehaviour = std::numeric_limits<std::uint32_t>::max();

  struct Move {
    Vertex next;
    /// A position in `behaviours_`, or `kArrived`.
    std::uint32_t then = 0;
    std::uint8_t vc_class = 0;
    bool escape = false;
    std::uint16_t weight = 0;
    friend bool operator==(const Move&, const Move&) = default;
  };
  struct Behaviour {
    Vertex at;
    std::uint32_t first_move = 0;
    std::uint32_t moves = 0;
    /// The one before in the same bucket.
    std::uint32_t earlier = kNoBehaviour;
    std::uint32_t label = kNoLabel;
  };

  std::span<const Move> moves_of(const Behaviour& behaviour) const {
    return std::span(moves_).subspan(behaviour.first_move, behaviour.moves);
  }

  /// False if the source does not have a route from each.
  bool find_first_stops(Node source) {
    firsts_.clear();
    for (std::uint64_t which = 0, count = map_.starts(source); which < count; ++which) {
      firsts_.push_back(map_.enter(source, which));
      if (firsts_.back() == RouteMap::kArrived || !map_.arrives(firsts_.back())) return false;
    }
    return !firsts_.empty();
  }

  /// Among the moves from `first` on, to which it is added if it is new.
  std::size_t position_of(const Move& move, std::size_t first) {
    const std::span<const Move> own = std::span(moves_).subspan(first);
    std::size_t& hint = first_with_[RouteMap::entry_of(move.then)];
    if (hint >= own.size() || own[hint].then != move.then) hint = own.size();
    const auto position =
        static_cast<std::size_t>(std::ranges::find(own.subspan(hint), move) - own.begin());
    if (position == own.size()) {
      moves_.push_back(move);
      shares_.push_back(0);
    }
    return position;
  }

  /// Adds to `moves_` what a packet does that is at one of these stops, each as likely.
  void add_moves(std::span<const StopId> stops) {
    const std::size_t first = moves_.size();
    shares_.clear();
    for (const StopId stop : stops) {
      double total = 0;
      for (const RouteMap::Hop& hop : map_.hops(stop)) total += hop.weight;
      for (const RouteMap::Hop& hop : map_.hops(stop)) {
        const Move move{graph_.target(hop.channel),
                        hop.to == RouteMap::kArrived ? hop.to : of_stop_[hop.to], hop.vc_class,
                        hop.escape && has_escape_};
        const std::size_t position = position_of(move, first);
        shares_[position] += hop.weight / total;
      }
    }
    if (shares_.size() > 1 && at_random_) weigh(std::span(moves_).subspan(first), shares_);
  }

  /// With the smallest whole weights that are exact, or else with the finest.
  static void weigh(std::span<Move> moves, std::span<const double> shares) {
    constexpr double kMostStoredWeight = std::numeric_limits<std::uint16_t>::max();
    const auto [least, most] = std::ranges::minmax(shares);
    const auto whole_at = [&](double scale) {
      return std::ranges::all_of(shares, [scale](double share) {
        return std::abs(share * scale - std::round(share * scale)) < 1e-6;
      });
    };
    double scale = 1 / least;
    while (most * scale <= kMostStoredWeight && !whole_at(scale)) scale += 1 / least;
    scale = std::min(scale, kMostStoredWeight / most);
    for (std::size_t i = 0; i < moves.size(); ++i) {
      moves[i].weight = static_cast<std::uint16_t>(std::max(1.0, std::round(shares[i] * scale)));
    }
  }

  std::uint32_t intern(Vertex at, std::span<const StopId> stops) {
    const auto first = static_cast<std::uint32_t>(moves_.size());
    add_moves(stops);
    const std::span<const Move> moves = std::span(moves_).subspan(first);
    std::uint64_t hash = 0;
    for (const Move& move : moves) hash = scramble(hash + move.then);
    std::uint32_t& latest = buckets_[(hash + at.index) & (buckets_.size() - 1)];
    for (std::uint32_t id = latest; id != kNoBehaviour; id = behaviours_[id].earlier) {
      const Behaviour& other = behaviours_[id];
      if (other.at != at || !std::ranges::equal(moves_of(other), moves)) continue;
      moves_.resize(first);
      return id;
    }
    behaviours_.push_back({at, first, static_cast<std::uint32_t>(moves.size()), latest});
    return latest = static_cast<std::uint32_t>(behaviours_.size() - 1);
  }

  /// Labels the behaviours that follow, and adds those that are new to `pending`.
  void label_next(std::uint32_t id, std::vector<std::uint32_t>& pending) {
    for (const Move& move : moves_of(behaviours_[id])) {
      if (move.then == RouteMap::kArrived || behaviours_[move.then].label != kNoLabel) continue;
      if (labels_used_[move.next.index] > kMostTableStates) {
        throw InputError(fmt::format("the routing has more states at {} than a table's limit of {}",
                                     describe(move.next, topology_), kMostTableStates));
      }
      behaviours_[move.then].label = labels_used_[move.next.index]++;
      pending.push_back(move.then);
    }
  }

  /// By vertex, and then by label.
  std::vector<TableRow> rows_of(std::span<const std::uint32_t> labelled) const {
    std::vector<std::uint32_t> first(labels_used_.size() + 1);
    std::partial_sum(labels_used_.begin(), labels_used_.end(), first.begin() + 1);
    std::vector<std::uint32_t> ordered(first.back(), kNoBehaviour);
    for (const std::uint32_t id : labelled) {
      ordered[first[behaviours_[id].at.index] + behaviours_[id].label] = id;
    }
    std::vector<TableRow> rows;
    rows.reserve(moves_.size());
    for (const std::uint32_t id : ordered) {
      if (id == kNoBehaviour) continue;
      const Behaviour& behaviour = behaviours_[id];
      for (const Move& move : moves_of(behaviour)) {
        rows.push_back({behaviour.at, destination_, behaviour.label, move.next, move.vc_class,
                        move.then == RouteMap::kArrived ? 0 : behaviours_[move.then].label,
                        move.escape, move.weight});
      }
    }
    return rows;
  }

  const Topology& topology_;
  const Graph& graph_;
  RouteMap map_;
  bool at_random_;
  bool has_escape_;
  Node destination_;
  std::vector<Move> moves_;
  std::vector<Behaviour> behaviours_;
  std::vector<std::uint32_t> of_stop_;
  /// A hash table of the behaviours.
  std::vector<std::uint32_t> buckets_;
  /// By `entry_of` its `then`: the first such move among those being added, if there is one.
  std::vector<std::size_t> first_with_;
  /// By vertex.
  std::vector<std::uint32_t> labels_used_;
  /// Of one source.
  std::vector<StopId> firsts_;
  /// Of the moves that were added last.
  std::vector<double> shares_;
};

}  // namespace

bool chooses_at_random(const Topology& topology, const Routing& routing) {
  if (routing.choice() == Routing::Choice::oblivious || routing.deterministic()) return true;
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
