#include "routing/analysis/turn_flows.h"

#include <algorithm>
#include <map>
#include <utility>

#include "routing/analysis/flow_walk.h"
#include "routing/analysis/path_counter.h"

namespace flitsim {
namespace {

using Part = RouteFlows::Part;
using Keep = PathCounter::Keep;
/// Smaller shares of a sum are what rounding leaves of a subtraction.
constexpr double kRounding = 1e-10;

constexpr auto entry_of = RouteMap::entry_of;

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
