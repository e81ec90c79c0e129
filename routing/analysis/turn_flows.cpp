#include "routing/analysis/turn_flows.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "routing/analysis/flow_walk.h"

namespace flitsim {
namespace {

using Part = RouteFlows::Part;
using Keep = std::function<void(std::size_t)>;
/// Smaller shares of a sum are what rounding leaves of a subtraction.
constexpr double kRounding = 1e-10;

constexpr auto entry_of = RouteMap::entry_of;

/// Counts paths by the kinds of their links. Each sequence of kinds is a node of a trie that grows
/// from the destination, so a hop extends all the paths behind it in one step.
class PathCounter {
 public:
  PathCounter(std::span<const std::uint32_t> kinds, const Keep& keep)
      : keep_(keep), kinds_(kinds), kind_count_(kinds.empty() ? 1 : std::ranges::max(kinds) + 1) {
    add_sequence(0, 0);
  }

  [[gnu::noinline]] void add(const RouteFlows& flows) {
    const RouteMap& map = flows.map;
    const auto part = static_cast<std::size_t>(flows.part);
    sequences_[0].flow[part] += flows.entered.unrouted;
    ways_.clear();
    only_way_.resize(map.size() + 1);
    ways_of_.resize(map.size());
    const std::span<const RouteMap::Stop> stops = map.stops();
    const RouteMap::Hop* const hops = map.hops().data();
    const RouteMap::StopId* const next = flows.next.data();
    const std::uint32_t* const kinds = kinds_.data();
    std::uint32_t* const only_way = only_way_.data();
    const bool one_kind = kind_count_ == 1;
    for (auto position = flows.forwards.rbegin(); position != flows.forwards.rend(); ++position) {
      // Most stops have one sequence, which needs no list of ways.
      const RouteMap::StopId id = *position;
      const std::uint32_t kind = one_kind ? 0 : kinds[hops[stops[id].first_hop].channel.index];
      std::uint32_t rest = 0;
      if (next[id] != RouteFlows::kSplits) {
        rest = only_way[entry_of(next[id])];
      } else {
        rest = only_way[entry_of(hops[stops[id].first_hop].to)];
        for (const RouteMap::Hop& hop : map.hops(id).subspan(1)) {
          if (only_way[entry_of(hop.to)] == rest && (one_kind || kinds[hop.channel.index] == kind))
            continue;
          rest = kSeveral;
          break;
        }
      }
      only_way[entry_of(id)] = rest == kSeveral ? kSeveral : extend(rest, kind);
      if (rest == kSeveral) add_ways(flows, id);
    }
    const std::uint32_t* only = only_way;
    for (const RouteMap::Stop& stop : stops) {
      if (*++only != kSeveral && stop.injected > 0) sequences_[*only].flow[part] += stop.injected;
    }
  }

  /// The two phases of a path are taken to be independent, which leaves every sum over its links
  /// exact on average.
  std::vector<TurnFlows::Path> finish() const {
    std::vector<TurnFlows::Path> whole;
    std::vector<TurnFlows::Path> first;
    std::vector<TurnFlows::Path> second;
    double joined = 0;
    for (const Sequence& sequence : sequences_) {
      const auto flow = [&](Part part) { return sequence.flow[static_cast<std::size_t>(part)]; };
      const auto list = [&](std::vector<TurnFlows::Path>& paths, double amount) {
        if (amount > 0) paths.push_back({kinds_of(sequence), amount});
      };
      list(whole, flow(Part::whole) + (2 * flow(Part::single_phase)));
      list(first, flow(Part::first_phase) - flow(Part::single_phase));
      list(second, flow(Part::second_phase) - flow(Part::single_phase));
      joined += flow(Part::first_phase) - flow(Part::single_phase);
    }
    if (joined <= 0) return whole;
    std::map<std::vector<std::uint32_t>, double> both;
    for (const TurnFlows::Path& before : first) {
      for (const TurnFlows::Path& after : second) {
        std::vector<std::uint32_t> kinds = before.kinds;
        kinds.insert(kinds.end(), after.kinds.begin(), after.kinds.end());
        keep_(kinds.size());
        both[kinds] += before.flow * after.flow / joined;
      }
    }
    for (const auto& [kinds, flow] : both) whole.push_back({kinds, flow});
    return whole;
  }

 private:
  /// A first link, and the sequence that follows it. Sequence 0 is the empty one.
  struct Sequence {
    std::uint32_t kind = 0;
    std::uint32_t rest = 0;
    /// By part.
    std::array<double, 4> flow = {};
  };
  /// One sequence that may follow a stop.
  struct Way {
    std::uint32_t sequence = 0;
    double share = 0;
  };
  static constexpr std::uint32_t kSeveral = ~0U;
  using Range = std::pair<std::size_t, std::size_t>;

  [[gnu::noinline]] void add_ways(const RouteFlows& flows, RouteMap::StopId id) {
    const std::size_t first = ways_.size();
    std::size_t index = flows.map.stop(id).first_hop;
    for (const RouteMap::Hop& hop : flows.map.hops(id)) {
      const std::uint32_t kind = kinds_[hop.channel.index];
      const std::uint32_t rest = only_way_[entry_of(hop.to)];
      if (rest != kSeveral) add_way(first, extend(rest, kind), flows.shares[index]);
      const auto [begin, end] = rest == kSeveral ? ways_of_[hop.to] : Range{};
      for (std::size_t way = begin; way < end; ++way) {
        add_way(first, extend(ways_[way].sequence, kind), ways_[way].share * flows.shares[index]);
      }
      ++index;
    }
    ways_of_[id] = {first, ways_.size()};
    for (const Way& way : std::span(ways_).subspan(first)) {
      sequences_[way.sequence].flow[static_cast<std::size_t>(flows.part)] +=
          flows.map.stop(id).injected * way.share;
    }
  }
  [[gnu::noinline]] void add_sequence(std::uint32_t kind, std::uint32_t rest) {
    keep_(kind_count_);
    const auto id = static_cast<std::uint32_t>(sequences_.size());
    sequences_.push_back({kind, rest});
    longer_.resize(sequences_.size() * kind_count_);
    longer_[(rest * kind_count_) + kind] = id;
  }
  std::uint32_t extend(std::uint32_t rest, std::uint32_t kind) {
    const std::size_t place = (rest * kind_count_) + kind;
    if (longer_[place] == 0) add_sequence(kind, rest);
    return longer_[place];
  }
  void add_way(std::size_t first, std::uint32_t sequence, double share) {
    for (Way& way : std::span(ways_).subspan(first)) {
      if (way.sequence != sequence) continue;
      way.share += share;
      return;
    }
    ways_.push_back({sequence, share});
  }
  std::vector<std::uint32_t> kinds_of(const Sequence& sequence) const {
    std::vector<std::uint32_t> kinds;
    for (const Sequence* at = &sequence; at != sequences_.data(); at = &sequences_[at->rest]) {
      kinds.push_back(at->kind);
    }
    return kinds;
  }

  const Keep& keep_;
  std::span<const std::uint32_t> kinds_;
  std::size_t kind_count_;
  std::vector<Sequence> sequences_;
  /// By sequence, then by kind: that sequence with such a link in front, or 0.
  std::vector<std::uint32_t> longer_;
  /// For the current destination: a stop's one sequence, by `entry_of`, or else its range of
  /// `ways_`.
  std::vector<std::uint32_t> only_way_;
  std::vector<Way> ways_;
  std::vector<Range> ways_of_;
};

/// Adds up each channel's flow by where it goes next. Stops at a vertex often split their flow in
/// the same way for most destinations, as on the way up a tree. What goes to the first such split
/// is counted as one, and shared out at the end, so that a stop does not cost inputs times outputs.
class TurnCounter {
 public:
  TurnCounter(const LoadSetup& setup, const Keep& keep)
      : keep_(keep),
        graph_(setup.topology.graph),
        classes_(static_cast<std::uint32_t>(setup.routing.vc_classes())),
        rows_(graph_.channels(), kNoRow),
        usual_(graph_.channels()),
        own_columns_(graph_.channels()),
        unrouted_(graph_.nodes()),
        has_usual_split_(graph_.vertices()) {}

  [[gnu::noinline]] void add(const RouteFlows& flows) {
    unrouted_[flows.destination.index] += flows.entered.unrouted;
    if (flows.part == Part::single_phase) {
      add_single_phase(flows);
      return;
    }
    find_columns(flows);
    if (flows.part == Part::whole && flows.entered.senders == 1 && flows.map.size() > 0) {
      const bool one_path =
          flows.shares.size() == flows.map.size() && flows.map.starts(flows.map.stop(0).at) == 1;
      one_path ? add_own_pair(flows) : add_same_pair(flows);
    }
    const bool second = flows.part == Part::second_phase;
    const std::uint32_t starting = second ? kStartsPhase : kFromSource;
    // The second phase has the upper half of the classes.
    const std::uint32_t first_class = kClasses + (second ? classes_ / 2 : 0);
    const std::uint32_t any_class = kClasses + classes_;
    const std::uint32_t* const columns = columns_.data();
    const std::size_t* const rows = rows_.data();
    double* const table = table_.data();
    const RouteMap::Hop* hop = flows.map.hops().data();
    const double* share = flows.shares.data();
    const double* leaving = flows.leaving.data();
    for (const RouteMap::Stop& stop : flows.map.stops()) {
      const double all = *leaving++;
      const double injected = stop.injected;
      const RouteMap::Hop* const end = hop + stop.hop_count;
      if (injected > 0) {
        for (std::size_t index = 0; index < stop.hop_count; ++index)
          table[rows[hop[index].channel.index] + starting] += injected * share[index];
      }
      do {
        double* const sums = table + rows[hop->channel.index];
        const std::uint32_t column = columns[entry_of(hop->to)];
        const double flow = all * *share++;
        sums[std::min(first_class + hop->vc_class, any_class)] += flow;
        sums[column] += flow;
        if (column == kOtherSplits) [[unlikely]]
          add_split(flows, *hop, flow);
      } while (++hop != end);
    }
  }

  void finish(TurnFlows& out) {
    const auto list = [&](std::uint32_t from, std::uint32_t to, double flow, double squares = 0) {
      if (flow <= 0) return;
      const auto pairs = same_pair_.find({from, to});
      out.turns.push_back(
          {from, to, flow, pairs == same_pair_.end() ? 0 : pairs->second / flow, squares / flow});
    };
    join_phases();
    for (Channel from; from.index < graph_.channels(); ++from.index) {
      if (rows_[from.index] == kNoRow) continue;
      const double* const sums = row(from);
      const auto squares = [&](std::uint32_t column) {
        const std::size_t place = rows_[from.index] + column;
        return place < squares_.size() ? squares_[place] : 0;
      };
      const Vertex at = graph_.target(from);
      for (Port port; port.index < graph_.degree(at); ++port.index) {
        const std::uint32_t to = graph_.channel(at, port).index;
        list(from.index, to, sums[column_of(port)] + (sums[kUsualSplit] * usual_[to].share),
             squares(column_of(port)));
      }
      list(from.index, port_of(at), sums[kEjected], squares(kEjected));
      for (std::uint32_t vc_class = 0; vc_class <= classes_; ++vc_class) {
        if (sums[kClasses + vc_class] == 0) continue;
        out.vc_classes.push_back(
            {from, vc_class == classes_ ? kAnyVc : static_cast<std::uint8_t>(vc_class),
             sums[kClasses + vc_class]});
      }
    }
    for (Node node; node.index < graph_.nodes(); ++node.index) {
      for (Port port; port.index < graph_.degree(node); ++port.index) {
        const Channel to = graph_.channel(node, port);
        list(port_of(node), to.index, sum(to, kFromSource));
      }
      list(port_of(node), port_of(node), unrouted_[node.index]);
    }
  }

 private:
  /// The parts of a channel's flow. After the VC classes, of which the last is `kAnyVc`, comes what
  /// goes on by each port, other than in the usual split.
  static constexpr std::uint32_t kFromSource = 0;
  /// What leaves an intermediate node by it, and what reaches one.
  static constexpr std::uint32_t kStartsPhase = 1;
  static constexpr std::uint32_t kEndsPhase = 2;
  static constexpr std::uint32_t kEjected = 3;
  static constexpr std::uint32_t kUsualSplit = 4;
  /// Never read: `add_split` shares that flow out at once.
  static constexpr std::uint32_t kOtherSplits = 5;
  static constexpr std::uint32_t kClasses = 6;
  /// A channel's part in the usual split at its source.
  struct Usual {
    double share = 0;
    /// The last split that named it. One that names a channel twice is never the usual one.
    std::uint64_t last_split = 0;
  };
  static constexpr std::size_t kNoRow = ~std::size_t{0};
  using Ends = std::pair<std::uint32_t, std::uint32_t>;

  std::uint32_t port_of(Node node) const { return graph_.channels() + node.index; }
  std::uint32_t column_of(Port port) const { return kClasses + classes_ + 1 + port.index; }
  double sum(Channel channel, std::uint32_t column) const {
    return rows_[channel.index] == kNoRow ? 0 : table_[rows_[channel.index] + column];
  }
  double* row(Channel channel) {
    if (rows_[channel.index] == kNoRow) add_row(channel);
    return &table_[rows_[channel.index]];
  }
  [[gnu::noinline]] void add_row(Channel channel) {
    const Port ports{graph_.degree(graph_.target(channel))};
    keep_(ports.index + 1);
    rows_[channel.index] = table_.size();
    table_.resize(table_.size() + column_of(ports));
    const Channel first = graph_.channel(graph_.source(channel), Port{0});
    own_columns_[channel.index] = column_of(Port{channel.index - first.index});
  }

  /// Also adds the rows that are missing.
  [[gnu::noinline]] void find_columns(const RouteFlows& flows) {
    columns_.resize(flows.map.size() + 1);
    std::uint32_t* column = columns_.data();
    *column = flows.part == Part::first_phase ? kEndsPhase : kEjected;
    const RouteMap::Hop* const hops = flows.map.hops().data();
    const std::uint32_t* const own = own_columns_.data();
    for (const RouteMap::Stop& stop : flows.map.stops()) {
      const Channel channel = hops[stop.first_hop].channel;
      if (stop.hop_count > 1) {
        *++column = is_usual(flows, stop) ? kUsualSplit : kOtherSplits;
        continue;
      }
      if (own[channel.index] == 0) add_row(channel);
      *++column = own[channel.index];
    }
  }
  bool is_usual(const RouteFlows& flows, const RouteMap::Stop& stop) {
    const auto hops = flows.map.hops().subspan(stop.first_hop, stop.hop_count);
    const double* share = &flows.shares[stop.first_hop];
    const std::uint64_t split = ++splits_;
    Usual* const usual = usual_.data();
    if (std::ranges::all_of(hops, [&](const RouteMap::Hop& hop) {
          Usual& part = usual[hop.channel.index];
          return part.share == *share++ && part.share > 0 &&
                 std::exchange(part.last_split, split) != split;
        })) {
      return true;
    }
    const bool is_first = !has_usual_split_[stop.at.index];
    has_usual_split_[stop.at.index] = true;
    share = &flows.shares[stop.first_hop];
    for (const RouteMap::Hop& hop : hops) {
      row(hop.channel);
      if (is_first) usual[hop.channel.index].share += *share++;
    }
    return is_first;
  }
  [[gnu::noinline]] void add_split(const RouteFlows& flows, const RouteMap::Hop& hop, double flow) {
    double* const sums = row(hop.channel);
    const double* share = &flows.shares[flows.map.stop(hop.to).first_hop];
    for (const RouteMap::Hop& next : flows.map.hops(hop.to))
      sums[own_columns_[next.channel.index]] += flow * *share++;
  }

  /// Moves the start of a second phase to the injection port, and the end of a first one to the
  /// ejection port.
  void add_single_phase(const RouteFlows& flows) {
    for (RouteMap::StopId id = 0; id < flows.map.size(); ++id) {
      const RouteMap::Stop& stop = flows.map.stop(id);
      std::size_t index = stop.first_hop;
      for (const RouteMap::Hop& hop : flows.map.hops(id)) {
        const double share = flows.shares[index++];
        double* const sums = row(hop.channel);
        sums[kFromSource] += stop.injected * share;
        sums[kStartsPhase] -= stop.injected * share;
        if (hop.to != RouteMap::kArrived) continue;
        sums[kEjected] += flows.leaving[id] * share;
        sums[kEndsPhase] -= flows.leaving[id] * share;
      }
    }
  }

  void add_own_pair(const RouteFlows& flows) {
    squares_.resize(table_.size());
    const double square = flows.leaving[0] * flows.leaving[0];
    for (const RouteMap::Hop& hop : flows.map.hops())
      squares_[rows_[hop.channel.index] + columns_[entry_of(hop.to)]] += square;
  }

  void add_same_pair(const RouteFlows& flows) {
    const RouteMap& map = flows.map;
    std::map<Ends, double> turns;
    std::map<std::uint32_t, double> outputs;
    const auto count = [&](Channel from, std::uint32_t to, double flow) {
      turns[{from.index, to}] += flow;
      outputs[to] += flow;
    };
    for (RouteMap::StopId id = 0; id < map.size(); ++id) {
      std::size_t index = map.stop(id).first_hop;
      for (const RouteMap::Hop& hop : map.hops(id)) {
        const double flow = flows.leaving[id] * flows.shares[index++];
        if (hop.to == RouteMap::kArrived) {
          count(hop.channel, port_of(flows.destination), flow);
          continue;
        }
        std::size_t next = map.stop(hop.to).first_hop;
        for (const RouteMap::Hop& onward : map.hops(hop.to)) {
          count(hop.channel, onward.channel.index, flow * flows.shares[next++]);
        }
      }
    }
    for (const auto& [ends, flow] : turns) {
      if (flow < outputs[ends.second]) same_pair_[ends] += flow * (outputs[ends.second] - flow);
    }
  }

  /// At an intermediate node, the way out is taken to be independent of the way in.
  void join_phases() {
    double least = 0;
    for (Channel from; from.index < graph_.channels(); ++from.index)
      least = std::max(least, kRounding * sum(from, kEndsPhase));
    for (Channel from; from.index < graph_.channels(); ++from.index) {
      const double ending = sum(from, kEndsPhase);
      if (ending <= least) continue;
      const Vertex at = graph_.target(from);
      const auto onward = [&](Port port) { return sum(graph_.channel(at, port), kStartsPhase); };
      double total = 0;
      for (Port port; port.index < graph_.degree(at); ++port.index) total += onward(port);
      for (Port port; port.index < graph_.degree(at); ++port.index) {
        if (onward(port) > least) row(from)[column_of(port)] += ending * onward(port) / total;
      }
    }
  }

  const Keep& keep_;
  const Graph& graph_;
  std::uint32_t classes_;
  /// A row of columns for each channel that is in use.
  std::vector<double> table_;
  /// In the same places, as far as it reaches: `Turn::own_pair` times the flow.
  std::vector<double> squares_;
  /// By channel: where its row starts, and its column in the rows of the channels before it.
  std::vector<std::size_t> rows_;
  std::vector<Usual> usual_;
  std::vector<std::uint32_t> own_columns_;
  /// By node.
  std::vector<double> unrouted_;
  /// By vertex.
  std::vector<bool> has_usual_split_;
  std::uint64_t splits_ = 0;
  /// For the current destination, by `entry_of`: the column for the flow to a stop.
  std::vector<std::uint32_t> columns_;
  /// By turn: `Turn::same_pair` times the flow.
  std::map<Ends, double> same_pair_;
};

/// Adds to `TurnFlows::apart`. A second packet is on a hop at least as often as it has made all the
/// same choices so far, and, where paths join again, about as often as any packet for that node is.
void add_apart(const RouteFlows& flows, std::vector<double>& apart) {
  const RouteMap& map = flows.map;
  if (flows.part != Part::whole || flows.shares.size() == map.size()) return;
  double total = 0;
  // By stop: its flow, times the chance that a second packet passes it too.
  std::vector<double> together;
  together.reserve(map.size());
  for (const RouteMap::Stop& stop : map.stops()) total += together.emplace_back(stop.injected);
  for (const RouteMap::StopId id : flows.forwards) {
    std::size_t index = map.stop(id).first_hop;
    for (const RouteMap::Hop& hop : map.hops(id)) {
      const double share = flows.shares[index++];
      const double flow = flows.leaving[id] * share;
      const double both = std::max(together[id] * share * share, flow * flow / total);
      apart[hop.channel.index] += flow - both;
      if (hop.to != RouteMap::kArrived) together[hop.to] += both;
    }
  }
}

}  // namespace

TurnFlows turn_flows(const LoadSetup& setup, std::span<const std::uint32_t> kinds,
                     bool several_packets, const Keep& keep) {
  TurnCounter turns(setup, keep);
  PathCounter paths(kinds, keep);
  TurnFlows all;
  all.apart.resize(setup.topology.graph.channels());
  all.exact = walk_flows(setup, [&](const RouteFlows& flows) {
    turns.add(flows);
    paths.add(flows);
    if (several_packets) add_apart(flows, all.apart);
  });
  turns.finish(all);
  all.paths = paths.finish();
  return all;
}

}  // namespace flitsim
