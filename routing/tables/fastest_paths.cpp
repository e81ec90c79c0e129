// Within a phase the arcs form a graph without cycles, which is the same for every target. So the
// cheapest paths take one pass over the arcs for each phase, with no queue, and each pass serves a
// target in every lane.

#include "routing/tables/fastest_paths.h"

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>

namespace flitsim {
namespace {

/// The best way from a router in each lane, where every arc has the same cost.
struct CountedWay {
  static constexpr int kNoWay = std::numeric_limits<std::int16_t>::max() - 1;

  void arrive(LaneMask lanes) { links = blend(lanes, Shorts{}, links); }
  void improve(const CountedWay& rest, const RouterGraph::Arc& /*arc*/) {
    links = least(links, rest.links + 1);
  }
  LaneMask found() const { return at_most(links, shorts_of(kNoWay - 1)); }
  Shorts missing() const { return links == shorts_of(kNoWay); }
  Shorts worse_than(const CountedWay& other) const { return links > other.links; }
  /// In lanes that have a way: whether the arc and the rest are one as good.
  LaneMask goes_on_by(const CountedWay& rest, const RouterGraph::Arc& /*arc*/,
                      std::int64_t /*relay_cost*/) const {
    return at_most(rest.links + 1, links);
  }

  Shorts links = shorts_of(kNoWay);
};

/// The same for any costs. They are whole numbers that a double holds exactly.
struct CostedWay {
  static constexpr double kNoWay = 1e300;
  /// Cables of slightly different lengths must not part the paths of a fabric.
  static constexpr std::int64_t kCostsPerTolerance = 100;

  void arrive(LaneMask lanes) {
    cost = cost * Doubles::ones(~lanes);
    links = blend(lanes, Shorts{}, links);
  }
  void improve(const CostedWay& rest, const RouterGraph::Arc& arc) {
    const Doubles other = rest.by(arc);
    links = blend(at_most(cost, other), links, rest.one_more_link());
    cost = least(cost, other);
  }
  LaneMask found() const { return at_most(cost, Doubles(kNoWay / 2)); }
  Shorts missing() const { return ~select_lanes(found()); }
  Shorts worse_than(const CostedWay& other) const {
    return ~select_lanes(at_most(cost, other.cost));
  }
  LaneMask goes_on_by(const CostedWay& rest, const RouterGraph::Arc& arc,
                      std::int64_t relay_cost) const {
    const Doubles other = rest.by(arc);
    LaneMask lanes = at_most(other, cost);
    const LaneMask as_long = lanes_of(rest.one_more_link() == links) & ~lanes;
    if (as_long == 0) return lanes;
    const LaneMask close = as_long & at_most(other, cost * Doubles(1 + 2.0 / kCostsPerTolerance));
    if (close == 0) return lanes;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if (!has_lane(close & found(), lane)) continue;
      const auto own = static_cast<std::int64_t>(cost.array()[lane]);
      const std::int64_t excess = static_cast<std::int64_t>(other.array()[lane]) - own;
      if (excess < arc.cost && excess <= own % relay_cost / kCostsPerTolerance) {
        lanes |= only_lane(lane);
      }
    }
    return lanes;
  }

  Doubles by(const RouterGraph::Arc& arc) const {
    return cost + Doubles(static_cast<double>(arc.cost));
  }
  /// Longer paths all count alike.
  Shorts one_more_link() const { return least(links + 1, shorts_of(CountedWay::kNoWay)); }

  Doubles cost{kNoWay};
  Shorts links{};
};

}  // namespace

template <class Way>
class CheapestPaths::Search {
 public:
  Search(const PathQuery& query, std::uint8_t speed, CheapestPaths& result)
      : query_(query),
        routers_(query.routers),
        graph_(query.routers.graph),
        arcs_(query.routers.arcs),
        speed_(speed),
        result_(result),
        arrivals_(graph_.vertices()) {
    std::vector<Way>& start = ways_.emplace_back(graph_.vertices());
    for (std::size_t lane = 0; lane < query.targets.size(); ++lane) {
      arrivals_[query.targets[lane].router.index] |= only_lane(lane);
    }
    // A target that is no host has no use for a way back to itself.
    for (const RouterGraph::End& target : query.targets) {
      start[target.router.index].arrive(own_lanes(target.router));
    }
  }

  void run() {
    find_ways();
    const std::vector<Way>& cheapest = ways_.back();
    for (Vertex at; at.index < graph_.vertices(); ++at.index) {
      Summary& summary = result_.summaries_[at.index];
      summary.found = cheapest[at.index].found() & ~own_lanes(at);
      summary.links = cheapest[at.index].links;
      if constexpr (kCosted) result_.costs_.push_back(cheapest[at.index].cost.array());
    }
    find_cheapest_arcs();
    if (query_.survey_to) {
      find_states<false>(std::min(*query_.survey_to + 1, query_.phases));
      return;
    }
    ways_by_phase_.resize(Layers::kPeriod);
    for (std::size_t phase = 0; std::cmp_less(phase, query_.phases); ++phase) {
      ways_by_phase_.push_back(ways_[std::min(phase, ways_.size() - 1)].data());
    }
    scratch_.resize(arcs_.size());
    result_.packed_ = PackedPaths(graph_, arrivals_, query_.phases);
    find_states<true>(query_.phases);
    for (Vertex at; at.index < graph_.vertices(); ++at.index) {
      result_.packed_.set_ample_phases(at, result_.from(at).ample_phase);
    }
  }

 private:
  static constexpr bool kCosted = std::is_same_v<Way, CostedWay>;

  LaneMask own_lanes(Vertex at) const {
    return arrivals_[at.index] == 0 || query_.routers.is_host[at.index] ? 0 : arrivals_[at.index];
  }
  /// What is left for a packet that comes to the router. Only a host's differs from its own way.
  Way rest(const Way* ways, Vertex at) const {
    Way way = ways[at.index];
    if (kCosted && arrivals_[at.index] != 0) [[unlikely]]
      way.arrive(arrivals_[at.index]);
    return way;
  }

  /// Stops when no higher phase could improve a way.
  [[gnu::flatten, gnu::noinline]] void find_ways() {
    const Layers& layers = query_.layers;
    const bool keeps_all = layers.restricts() && !query_.survey_to;
    const RouterGraph::Arc* const arcs = arcs_.data();
    const std::uint8_t slowest = speed_;
    int changed = 0;
    for (int phase = 0; phase < changed + layers.period(); ++phase) {
      if (layers.restricts() && phase == query_.phases) break;
      std::vector<Way> ways = ways_.back();
      Way* const by_router = ways.data();
      for (const auto& [from, to, arc, speed] : layers.links(phase)) {
        if (speed <= slowest) by_router[from.index].improve(rest(by_router, to), arcs[arc.index]);
      }
      if (note_gains(ways_.back(), ways, layers.restricts() ? phase : 0)) changed = phase;
      if (phase == 0 || !keeps_all) ways_.pop_back();
      ways_.push_back(std::move(ways));
    }
  }

  bool note_gains(std::span<const Way> before, std::span<const Way> after, int phase) {
    const std::span<Summary> summaries = result_.summaries_;
    const Shorts now = shorts_of(phase);
    Shorts any{};
    for (std::size_t at = 0; at < after.size(); ++at) {
      const Shorts gains = before[at].worse_than(after[at]);
      Summary& summary = summaries[at];
      // Phases only rise.
      summary.cheapest_phase = most(summary.cheapest_phase, gains & now);
      summary.any_phase |= gains & before[at].missing() & now;
      any |= gains;
    }
    return lanes_of(any) != 0;
  }

  /// Sets, by port, those of the lanes in which an arc goes on from the way. `ways_beyond` takes
  /// the arc's number.
  template <class WaysBeyond>
  void find_arcs(Vertex at, const Way way, LaneMask lanes, WaysBeyond ways_beyond,
                 LaneMask* masks) const {
    const auto [first, ends] = routers_.exits(at);
    const RouterGraph::Arc* const arcs = arcs_.data() + first;
    const std::uint8_t slowest = speed_;
    const std::int64_t relay_cost = routers_.relay_cost;
    for (std::size_t port = 0; port < ends.size(); ++port) {
      const Way* const ways = ways_beyond(first + port);
      masks[port] = ways == nullptr || arcs[port].speed > slowest
                        ? 0
                        : lanes & way.goes_on_by(rest(ways, ends[port]), arcs[port], relay_cost);
    }
  }

  [[gnu::flatten, gnu::noinline]] void find_cheapest_arcs() {
    const Way* const ways = ways_.back().data();
    cheapest_arcs_.resize(arcs_.size());
    for (Vertex at; at.index < graph_.vertices(); ++at.index) {
      find_arcs(
          at, ways[at.index], result_.from(at).found, [ways](std::size_t /*arc*/) { return ways; },
          cheapest_arcs_.data() + routers_.exits(at).first);
    }
  }

  /// The lanes in which a packet that comes to a router, in some phase, lacks the phases...
  struct alignas(4) Lacks {
    /// for some of the cheapest paths,
    LaneMask some = kAllLanes;
    /// and for all of them.
    LaneMask all = kAllLanes;
    /// Those of the latter in which it has a dearer path.
    LaneMask dearer = 0;
  };

  /// A router has a state for each phase until it lacks nothing.
  template <bool kPacks>
  [[gnu::flatten, gnu::noinline]] void find_states(int phases) {
    const std::size_t routers = graph_.vertices();
    // For the latest phases, round in a circle, and then by router.
    std::vector<Lacks> recent(Layers::kPeriod * routers);
    std::vector<LaneMask> unfinished(routers, kAllLanes);
    const std::span<Summary> summaries = result_.summaries_;
    const LaneMask* const cheapest_arcs = cheapest_arcs_.data();
    LaneMask any_unfinished = kAllLanes;
    for (int phase = 0; phase < phases && any_unfinished != 0; ++phase) {
      std::array<Lacks*, Layers::kPeriod> lacks_by_drop{};
      for (unsigned drop = 0; drop < Layers::kPeriod; ++drop) {
        lacks_by_drop[drop] =
            &recent[(static_cast<unsigned>(phase) - drop) % Layers::kPeriod * routers];
      }
      std::fill_n(lacks_by_drop[0], routers, Lacks{0, 0, 0});
      const std::uint8_t* const drops = query_.layers.drops(phase).data();
      const Shorts now = shorts_of(phase);
      if constexpr (kPacks) result_.packed_.add_phase();
      any_unfinished = 0;
      for (const Vertex at : query_.layers.order(phase)) {
        const LaneMask lanes = unfinished[at.index];
        if (lanes == 0) continue;
        Summary& summary = summaries[at.index];
        summary.ample_phase = most(summary.ample_phase, select_lanes(lanes) & now);
        const LaneMask lacks_all = lanes_of(summary.cheapest_phase > now);
        const LaneMask has_none = lanes_of(summary.any_phase > now);
        const auto [first, ends] = routers_.exits(at);
        LaneMask* const masks = kPacks ? result_.packed_.add_state(first, at, lanes) : nullptr;
        LaneMask lacks_some = lacks_all;
        LaneMask dearer_beyond = 0;
        for (std::size_t port = 0; port < ends.size(); ++port) {
          const Lacks beyond = lacks_by_drop[drops[first + port]][ends[port].index];
          const LaneMask cheapest = cheapest_arcs[first + port];
          lacks_some |= cheapest & beyond.some;
          dearer_beyond |= beyond.dearer;
          // The lanes that are past their ample phase keep the arcs of the phase before.
          if constexpr (kPacks)
            masks[port] = (masks[port] & ~lanes) | (cheapest & ~beyond.all & lanes);
        }
        // Even a router's cheapest path may go on by a dearer one, if phases are scarce.
        const LaneMask unusual = lanes & ~has_none & (lacks_all | dearer_beyond);
        if (kPacks && unusual != 0) add_dearer_arcs(at, phase, unusual, masks);
        any_unfinished |= unfinished[at.index] = lacks_some;
        const LaneMask passing = ~arrivals_[at.index];
        Lacks& own = lacks_by_drop[0][at.index];
        own.some = lacks_some & passing;
        own.all = lacks_all & passing;
        own.dearer = lacks_all & ~has_none & passing;
      }
    }
  }

  void add_dearer_arcs(Vertex at, int phase, LaneMask lanes, LaneMask* masks) {
    const std::uint8_t* const drops = query_.layers.drops(phase).data();
    const Way* const* const by_phase = ways_by_phase_.data() + Layers::kPeriod + phase;
    const std::span<LaneMask> found(scratch_.data(), graph_.degree(at));
    const Way way = (*by_phase)[at.index];
    find_arcs(
        at, way, lanes & way.found(), [=](std::size_t arc) { return *(by_phase - drops[arc]); },
        found.data());
    for (const LaneMask taking : found) *masks++ |= taking;
  }

  const PathQuery& query_;
  const RouterGraph& routers_;
  const Graph& graph_;
  std::span<const RouterGraph::Arc> arcs_;
  std::uint8_t speed_;
  CheapestPaths& result_;
  /// By router, the lanes whose target it is.
  std::vector<LaneMask> arrivals_;
  /// By phase, then by router. The last stands for all higher phases. A survey has only that.
  std::vector<std::vector<Way>> ways_;
  /// The same for every phase, after `kPeriod` nulls.
  std::vector<const Way*> ways_by_phase_;
  std::vector<LaneMask> scratch_;
  /// By arc, the lanes in which it starts one of the cheapest paths.
  std::vector<LaneMask> cheapest_arcs_;
};

CheapestPaths::CheapestPaths(const PathQuery& query, std::uint8_t speed)
    : summaries_(query.routers.graph.vertices()) {
  const std::vector<RouterGraph::Arc>& arcs = query.routers.arcs;
  if (query.routers.has_equal_costs && summaries_.size() < CountedWay::kNoWay) {
    arc_cost_ = arcs.empty() ? 0 : arcs.front().cost;
    Search<CountedWay>(query, speed, *this).run();
  } else {
    Search<CostedWay>(query, speed, *this).run();
  }
}

FastestPaths::FastestPaths(const PathQuery& query)
    : routers_(query.routers),
      targets_(query.targets),
      first_speed_(std::ranges::min(targets_, {}, &RouterGraph::End::speed).speed) {
  for (std::size_t speed = first_speed_; speed < routers_.speeds.size(); ++speed) {
    by_speed_.emplace_back(query, speed);
  }
}

std::uint8_t FastestPaths::compare_speeds(RouterGraph::End source, std::size_t lane) const {
  std::size_t best = routers_.speeds.size() - 1;
  std::pair least(std::numeric_limits<std::int64_t>::max(), 0.0);
  for (std::size_t speed = std::max(source.speed, targets_[lane].speed);
       speed < routers_.speeds.size(); ++speed) {
    if (!has_lane(at(speed).from(source.router).found, lane)) continue;
    const std::int64_t cost = at(speed).cost(source.router, lane);
    const std::pair time(
        cost / routers_.relay_cost,
        static_cast<double>(cost % routers_.relay_cost) + routers_.speeds[speed].cost);
    if (time >= least) continue;
    least = time;
    best = speed;
  }
  return static_cast<std::uint8_t>(best);
}

TableBlock::TableBlock(const PathQuery& query) : by_speed(query.routers.speeds.size()) {
  FastestPaths fastest(query);
  const auto count = static_cast<std::uint8_t>(by_speed.size());
  if (fastest.has_one_speed()) {
    by_speed.back() = fastest.at(count - 1).take_paths();
    return;
  }
  for (Vertex at; at.index < query.routers.graph.vertices(); ++at.index) {
    for (std::uint8_t speed = 0; speed < count; ++speed) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const std::uint8_t picked =
            fastest.speed_for({at, speed}, std::min(lane, query.targets.size() - 1));
        speeds.push_back(picked);
        if (by_speed[picked].empty()) by_speed[picked] = fastest.at(picked).take_paths();
      }
    }
  }
}

}  // namespace flitsim
