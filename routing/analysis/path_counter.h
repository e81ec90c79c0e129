#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "routing/analysis/flow_walk.h"
#include "routing/analysis/turn_flows.h"

namespace flitsim {

/// Counts paths by the kinds of their links. Each sequence of kinds is a node of a trie that grows
/// from the destination, so a hop extends all the paths behind it in one step.
class PathCounter {
 public:
  /// As for `turn_flows`.
  using Keep = std::function<void(std::size_t)>;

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
        rest = only_way[RouteMap::entry_of(next[id])];
      } else {
        rest = only_way[RouteMap::entry_of(hops[stops[id].first_hop].to)];
        for (const RouteMap::Hop& hop : map.hops(id).subspan(1)) {
          if (only_way[RouteMap::entry_of(hop.to)] == rest &&
              (one_kind || kinds[hop.channel.index] == kind))
            continue;
          rest = kSeveral;
          break;
        }
      }
      only_way[RouteMap::entry_of(id)] = rest == kSeveral ? kSeveral : extend(rest, kind);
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
  using Part = RouteFlows::Part;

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
      const std::uint32_t rest = only_way_[RouteMap::entry_of(hop.to)];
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

}  // namespace flitsim
