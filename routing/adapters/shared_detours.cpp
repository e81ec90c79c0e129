#include "routing/adapters/shared_detours.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <ranges>
#include <utility>

#include "core/branchless.h"
#include "core/random.h"
#include "core/topology/living.h"
#include "routing/tables/dependency_order.h"
#include "routing/tables/router_graph.h"

namespace flitsim {
namespace {

using Lane = DependencyOrder::Lane;
using Turn = DependencyOrder::Turn;

constexpr std::uint32_t kNone = RouterGraph::kNone;
constexpr double kNoWay = std::numeric_limits<double>::infinity();
/// In costs of the link: what the busiest link, a new turn and a newly reserved VC add.
constexpr double kBusiestCost = 4;
constexpr double kTurnCost = 0.02;
constexpr double kReserveCost = 0.2;
/// Searches look at this many turns for better paths, and at this many for any path.
constexpr double kMostTurnsForBetter = 1e7;
constexpr double kMostTurns = 6e7;
constexpr std::size_t kMostSteps = std::size_t{1} << 26U;

/// A cost to the destination, and the first lane. Costs are not negative, so their bits are in the
/// same order as they are, and ways compare without a branch.
struct Way {
  Way(double cost, Lane first) : bits(std::bit_cast<std::uint64_t>(cost)), lane(first) {}
  double cost() const { return std::bit_cast<double>(bits); }

  friend bool operator<(Way a, Way b) { return a.bits < b.bits + (a.lane < b.lane ? 1 : 0); }
  friend Way choose(bool condition, Way a, Way b) {
    a.bits = flitsim::choose(condition, a.bits, b.bits);
    a.lane = flitsim::choose(condition, a.lane, b.lane);
    return a;
  }

  std::uint64_t bits;
  Lane lane;
};

/// At most one way for each router, and the least of them all: a tournament tree.
class WayQueue {
 public:
  static Way none() { return {kNoWay, kNone}; }

  void reset(std::size_t routers) { tree_.assign(2 * routers, none()); }
  Way least() const { return tree_[1]; }
  /// The way is less than the router's present one.
  void lower(Vertex at, Way way) {
    for (std::size_t node = leaf(at); node > 0 && way < tree_[node]; node /= 2) tree_[node] = way;
  }
  void replace(Vertex at, Way way) {
    std::size_t node = leaf(at);
    for (; node > 1; node /= 2) {
      tree_[node] = way;
      way = choose(tree_[node ^ 1U] < way, tree_[node ^ 1U], way);
    }
    tree_[node] = way;
  }

 private:
  std::size_t leaf(Vertex at) const { return tree_.size() / 2 + at.index; }

  std::vector<Way> tree_;
};

/// The paths to each destination form trees. A packet's state is its position in them.
class DetourTrees final : public Routing {
 public:
  struct Step {
    Port port;
    std::uint32_t next = 0;
    std::uint8_t vc_class = 0;
  };
  struct Row {
    /// The first stands for having reached the last router.
    std::vector<Step> steps = {Step{}};
    /// In order: each source's router, and its first step.
    std::vector<std::pair<Vertex, std::uint32_t>> starts;
  };

  DetourTrees(RouterGraph routers, std::vector<Row> rows, std::uint32_t group, int classes)
      : routers_(std::move(routers)), rows_(std::move(rows)), group_(group), classes_(classes) {}

  void route(const Header& header, Candidates& out) const override {
    if (!routers_.is_router(header.at)) {
      out.add({routers_.access[header.at.index].up, kAnyVc, false, 1, header.state});
    } else if (header.state == 0) {
      out.add({routers_.access[header.destination.index].down, kAnyVc});
    } else {
      const Step& step = rows_[header.destination.index / group_].steps[header.state];
      out.add({step.port, step.vc_class, false, 1, step.next});
    }
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    const auto& starts = rows_[destination.index / group_].starts;
    return std::ranges::lower_bound(starts, std::pair(routers_.entry(source).router, 0U))->second;
  }
  bool deterministic() const override { return true; }
  int vc_classes() const override { return classes_; }

 private:
  RouterGraph routers_;
  /// By group of destinations.
  std::vector<Row> rows_;
  std::uint32_t group_;
  int classes_;
};

/// Takes the destinations in turn, and each one's paths avoid the links that are busy so far.
class Planner {
 public:
  Planner(const SurvivingPaths& base, const Routing::Context& context, bool may_reserve)
      : base_(base),
        whole_(context.topology.graph),
        living_(context.topology),
        routers_(context.topology, context.timing),
        graph_(routers_.graph),
        base_classes_(static_cast<std::uint32_t>(base.vc_classes())),
        classes_(base_classes_ + (may_reserve ? 1 : 0)),
        lanes_(graph_, classes_),
        reserved_(graph_.channels()),
        rows_(whole_.nodes() / base.group()) {}

  SharedDetours plan() && {
    if (!add_base()) return {};
    std::vector<Node> destinations;
    for (Node node; node.index < whole_.nodes(); node.index += base_.group()) {
      if (living_.has(node)) destinations.push_back(node);
    }
    std::vector<Node> shuffled = destinations;
    Random(0, 0, Purpose::route).shuffle(shuffled);
    for (const Node destination : shuffled) {
      if (!add_row(destination, destinations)) return {};
    }
    SharedDetours detours;
    for (std::size_t arc = 0; arc < reserved_.size(); ++arc) {
      if (!reserved_[arc]) continue;
      detours.reserved.resize(whole_.channels());
      detours.reserved[routers_.arcs[arc].channel.index] = true;
    }
    detours.routing = std::make_unique<DetourTrees>(std::move(routers_), std::move(rows_),
                                                    base_.group(), static_cast<int>(classes_));
    return detours;
  }

 private:
  auto lanes_from(Vertex at) const {
    const Channel first = graph_.channel(at, Port{0});
    return std::views::iota(lanes_.lane(first, 0),
                            lanes_.lane(first, graph_.degree(at) * classes_));
  }

  /// False if the base's own dependencies have a cycle.
  bool add_base() {
    std::vector<std::uint32_t> arc_of(whole_.channels(), kNone);
    for (std::uint32_t arc = 0; arc < graph_.channels(); ++arc) {
      arc_of[routers_.arcs[arc].channel.index] = arc;
    }
    const auto lanes_of = [&](const RouteMap::Hop& hop) {
      const std::uint32_t arc = arc_of[hop.channel.index];
      if (arc == kNone) return std::pair<Lane, Lane>();
      const bool any = hop.vc_class == kAnyVc;
      const Lane first = lanes_.lane(Channel{arc}, any ? 0 : hop.vc_class);
      return std::pair(first, first + (any ? base_classes_ : 1));
    };
    const std::vector<double> load = base_.load([&](const auto& in, const auto& out) {
      const auto [first, end] = lanes_of(out);
      for (auto [from, last] = lanes_of(in); from < last; ++from) {
        for (Lane to = first; to < end; ++to) lanes_.insert(from, to);
      }
    });
    for (const RouterGraph::Arc& arc : routers_.arcs) {
      busy_.push_back(load[arc.channel.index] * routers_.speeds[arc.speed].tw);
    }
    for (Lane lane = 0; lane < graph_.channels() * classes_; ++lane) {
      const Channel arc = lanes_.channel(lane);
      ends_.push_back({graph_.source(arc), graph_.target(arc)});
    }
    costs_.resize(ends_.size());
    next_.resize(ends_.size());
    step_of_.resize(ends_.size());
    price_all();
    return lanes_.sort();
  }

  bool add_row(Node destination, std::span<const Node> nodes) {
    DetourTrees::Row& row = rows_[destination.index / base_.group()];
    const Vertex target = routers_.exit(destination).router;
    std::vector<Vertex> sources;
    const std::vector<bool>& is_cut = base_.cut_from(destination);
    for (const Node source : nodes) {
      if (!is_cut[source.index / base_.group()]) continue;
      const Vertex router = routers_.entry(source).router;
      if (router != target) {
        sources.push_back(router);
      } else if (routers_.is_router(source)) {
        return false;
      } else {
        row.starts.emplace_back(router, 0);
      }
    }
    for (bool in_order = turns_seen_ > kMostTurnsForBetter; !sources.empty(); in_order = false) {
      if (turns_seen_ > kMostTurns && !in_order) return false;
      first_.assign(graph_.vertices(), kNone);
      if (in_order) {
        scan(target);
      } else if (!search(target, sources)) {
        return false;
      }
      std::erase_if(sources, [&](Vertex source) { return add_path(source, row); });
      add_load(row);
    }
    std::ranges::sort(row.starts);
    row.steps.shrink_to_fit();
    return (steps_ += row.steps.size()) <= kMostSteps;
  }

  void price_all() {
    for (const double busy : busy_) peak_ = std::max(peak_, busy);
    for (std::size_t arc = 0; arc < busy_.size(); ++arc) price(arc);
  }

  void price(std::size_t at) {
    const RouterGraph::Arc& arc = routers_.arcs[at];
    double crowding = busy_[at] / peak_;
    for (int squaring = 0; squaring < 3; ++squaring) crowding *= crowding;
    // A slow link counts with all that it adds to a message's time.
    const double time =
        static_cast<double>(arc.cost) + routers_.speeds[arc.speed].cost - routers_.speeds[0].cost;
    for (std::uint32_t vc_class = 0; vc_class < classes_; ++vc_class) {
      const bool reserves = vc_class == base_classes_ && !reserved_[at];
      costs_[at * classes_ + vc_class] =
          time * (1 + kBusiestCost * crowding + (reserves ? kReserveCost : 0));
    }
  }

  /// The cheapest paths that keep to the lanes' present order, in time linear in the lanes.
  void scan(Vertex target) {
    std::vector<double> least(graph_.vertices(), kNoWay);
    least[target.index] = 0;
    const std::span<const Lane> order = lanes_.order();
    for (std::size_t rank = order.size(); rank-- > 0;) {
      const Lane lane = order[rank];
      const auto [from, to] = ends_[lane];
      const double cost = least[to.index] + costs_[lane];
      next_[lane] = first_[to.index];
      first_[from.index] = choose(cost < least[from.index], lane, first_[from.index]);
      least[from.index] = std::min(least[from.index], cost);
    }
  }

  /// Dijkstra's search, backwards, over all the turns that are not closed. False if a source has no
  /// path. A router's dearer lanes seldom improve a lane into it, so the queue has only its
  /// cheapest unsettled lane, and only if that might.
  bool search(Vertex target, std::span<const Vertex> sources) {
    least_.assign(costs_.size(), kNoWay);
    bars_.assign(graph_.vertices(), {kNoWay, 0});
    bars_[target.index] = {0, 0};
    queue_.reset(graph_.vertices());
    std::vector<bool> wanted(graph_.vertices());
    for (const Vertex source : sources) wanted[source.index] = true;
    auto left = std::ranges::count(wanted, true);
    Way way{0, kNone};
    for (extend(target, way); left > 0 && queue_.least().lane != kNone;) {
      way = queue_.least();
      const Vertex at = ends_[way.lane].first;
      if (first_[at.index] == kNone) {
        first_[at.index] = way.lane;
        if (wanted[at.index]) --left;
      }
      const Way useless{extend(at, way), 0};
      Way next = useless;
      for (const Lane lane : lanes_from(at)) {
        const Way other{least_[lane], lane};
        const bool is_unsettled = way < other;
        next = choose(is_unsettled & (other < next), other, next);
      }
      bars_[at.index] = next;
      queue_.replace(at, choose(next < useless, next, WayQueue::none()));
    }
    count_turns(target, way);
    return left == 0;
  }

  /// Offers the way to the lanes into the router. Returns a cost from which no way could improve
  /// any of them.
  double extend(Vertex at, Way way) {
    constexpr double kPastRounding = 1 + 1e-12;
    // By `Turn`.
    static constexpr std::array kFactors = {1 + kTurnCost, 1.0, kNoWay};
    const Graph& incoming = routers_.incoming;
    const std::uint32_t classes = classes_;
    const std::size_t lanes_out = std::size_t{graph_.degree(at)} * classes;
    const bool arrives = way.lane == kNone;
    const std::size_t position = way.lane - lanes_.lane(graph_.channel(at, Port{0}), 0);
    double useless = 0;
    const std::uint32_t end = incoming.channel(at, Port{incoming.degree(at)}).index;
    for (Channel reversed = incoming.channel(at, Port{0}); reversed.index < end; ++reversed.index) {
      const Channel arc{incoming.link_class(reversed)};
      const Turn* const turns = lanes_.turns_from(arc);
      const Vertex from = incoming.target(reversed);
      Way best = WayQueue::none();
      for (std::uint32_t vc_class = 0; vc_class < classes; ++vc_class) {
        const Lane lane = arc.index * classes + vc_class;
        const Turn turn = arrives ? Turn::taken : turns[vc_class * lanes_out + position];
        const Way offer{way.cost() + costs_[lane] * kFactors[static_cast<std::size_t>(turn)], lane};
        const bool improves = offer.cost() < least_[lane];
        least_[lane] = std::min(least_[lane], offer.cost());
        next_[lane] = choose(improves, way.lane, next_[lane]);
        best = choose(improves & (offer < best), offer, best);
        useless = std::max(useless, least_[lane] * kPastRounding - costs_[lane]);
      }
      if (best < bars_[from.index]) queue_.lower(from, bars_[from.index] = best);
    }
    return useless;
  }

  /// Those into the target, and into every lane that was settled by the time of the last.
  void count_turns(Vertex target, Way last) {
    std::uint64_t links = routers_.incoming.degree(target);
    for (Vertex at; at.index < graph_.vertices(); ++at.index) {
      if (at == target) continue;
      std::uint64_t settled = 0;
      for (const Lane lane : lanes_from(at)) settled += last < Way{least_[lane], lane} ? 0 : 1;
      links += settled * routers_.incoming.degree(at);
    }
    turns_seen_ += static_cast<double>(links * classes_);
  }

  /// False if the search found none, or one that closes a cycle.
  bool add_path(Vertex source, DetourTrees::Row& row) {
    path_.clear();
    // From a lane that has a step, the turns are taken already.
    for (Lane lane = first_[source.index]; lane != kNone; lane = next_[lane]) {
      path_.push_back(lane);
      if (step_of_[lane] != 0) break;
    }
    if (path_.empty() || !lanes_.take(path_)) return false;
    std::uint32_t step = 0;
    for (std::size_t hop = path_.size(); hop-- > 0;) {
      const Lane lane = path_[hop];
      if (step_of_[lane] == 0) {
        const Channel arc = lanes_.channel(lane);
        step_of_[lane] = static_cast<std::uint32_t>(row.steps.size());
        row.steps.push_back({routers_.arcs[arc.index].port, step,
                             static_cast<std::uint8_t>(lanes_.vc_class(lane))});
        if (lanes_.vc_class(lane) == base_classes_) reserved_[arc.index] = true;
        uses_.push_back({lane, 0});
      }
      step = step_of_[lane];
    }
    ++uses_[uses_.size() - (row.steps.size() - step)].second;
    row.starts.emplace_back(source, step);
    return true;
  }

  /// Counts the paths that were added since the latest search.
  void add_load(const DetourTrees::Row& row) {
    const std::size_t first = row.steps.size() - uses_.size();
    bool is_higher = false;
    for (; !uses_.empty(); uses_.pop_back()) {
      const auto [lane, paths] = uses_.back();
      const std::uint32_t arc = lanes_.channel(lane).index;
      busy_[arc] += paths * routers_.speeds[routers_.arcs[arc].speed].tw;
      is_higher |= busy_[arc] > peak_;
      price(arc);
      const std::uint32_t next = row.steps[std::exchange(step_of_[lane], 0)].next;
      if (next != 0) uses_[next - first].second += paths;
    }
    if (is_higher) price_all();
  }

  const SurvivingPaths& base_;
  const Graph& whole_;
  Living living_;
  RouterGraph routers_;
  const Graph& graph_;
  std::uint32_t base_classes_;
  std::uint32_t classes_;
  DependencyOrder lanes_;
  /// These two are by lane.
  std::vector<std::pair<Vertex, Vertex>> ends_;
  std::vector<double> costs_;
  /// These two are by arc.
  std::vector<double> busy_;
  std::vector<bool> reserved_;
  /// Of `busy_`.
  double peak_ = std::numeric_limits<double>::min();
  std::vector<DetourTrees::Row> rows_;
  double turns_seen_ = 0;
  std::size_t steps_ = 0;

  // Of the latest search. The first two are by router, and the next three by lane.
  std::vector<Lane> first_;
  /// The way that is queued, or else one that a way must beat to be of use.
  std::vector<Way> bars_;
  std::vector<double> least_;
  std::vector<Lane> next_;
  std::vector<std::uint32_t> step_of_;
  WayQueue queue_;
  std::vector<Lane> path_;
  /// For each step that has been added since: its lane, and the paths that start with it.
  std::vector<std::pair<Lane, std::uint32_t>> uses_;
};

}  // namespace

SharedDetours find_shared_detours(const SurvivingPaths& base, const Routing::Context& context,
                                  bool may_reserve) {
  return Planner(base, context, may_reserve).plan();
}

}  // namespace flitsim
