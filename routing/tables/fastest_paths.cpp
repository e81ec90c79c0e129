#include "routing/tables/fastest_paths.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <utility>

namespace flitsim {
namespace {

constexpr std::uint32_t kNone = RouterGraph::kNone;
/// Cables of slightly different lengths must not part the paths of a fabric.
constexpr std::int64_t kCostsPerTolerance = 100;

/// The ways that a search has yet to settle. Those that come of one cost by arcs of one cost class
/// share a place in the heap, so on equal links the search costs what a breadth-first one does.
class Frontier {
 public:
  struct Way {
    Vertex router;
    int phase = 0;
    std::uint32_t links = 0;
    std::uint32_t next = kNone;
  };

  explicit Frontier(const RouterGraph& routers)
      : open_(routers.cost_classes, kNone), latest_(routers.graph.vertices()) {
    ways_.reserve(2 * latest_.size());
  }

  /// `cost` is that of the latest `take`, plus the arc's.
  void add(Vertex router, int phase, std::uint32_t links, std::int64_t cost,
           std::uint32_t cost_class) {
    Latest& latest = latest_[router.index];
    if (latest.cost <= cost && latest.phase <= phase) return;
    latest = {cost, phase};
    std::uint32_t& first = open_[cost_class];
    if (first == kNone) opened_.emplace_back(cost, cost_class);
    // Filled in place, because copying a record that was just written stalls the processor.
    Way& way = ways_.emplace_back();
    way.router = router;
    way.phase = phase;
    way.links = links;
    way.next = std::exchange(first, static_cast<std::uint32_t>(ways_.size() - 1));
  }

  /// Visits and removes all the ways of the least cost. False if there are none.
  template <class Visitor>
  bool take(Visitor visit) {
    for (const auto& [cost, cost_class] : opened_) {
      lists_.emplace(cost, std::exchange(open_[cost_class], kNone));
    }
    opened_.clear();
    if (lists_.empty()) return false;
    const std::int64_t cost = lists_.top().first;
    for (; !lists_.empty() && lists_.top().first == cost; lists_.pop()) {
      for (std::uint32_t at = lists_.top().second; at != kNone; at = ways_[at].next) {
        visit(ways_[at], cost);
      }
    }
    return true;
  }

 private:
  using Entry = std::pair<std::int64_t, std::uint32_t>;
  struct Latest {
    std::int64_t cost = std::numeric_limits<std::int64_t>::max();
    int phase = 0;
  };

  std::vector<Way> ways_;
  /// Each list's cost and first way.
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> lists_;
  /// By cost class: the first way of the list that has begun since the latest `take`.
  std::vector<std::uint32_t> open_;
  /// The costs and the classes of those lists.
  std::vector<Entry> opened_;
  /// By router: the last way to be added, which spares the lists most of the ties.
  std::vector<Latest> latest_;
};

}  // namespace

CheapestPaths::CheapestPaths(const RouterGraph& routers, const Layers& layers, int phases,
                             Vertex target, std::uint8_t speed, DearerWays dearer)
    : routers_(routers),
      layers_(layers),
      phases_(phases),
      target_(target),
      speed_(speed),
      dearer_(dearer),
      ways_(routers.graph.vertices()) {
  search();
  number_states();
}

inline void CheapestPaths::settle(Vertex router, std::int64_t cost, int phase,
                                  std::uint32_t links) {
  Ways& ways = ways_[router.index];
  if (phase >= ways.lowest_phase) return;
  if (ways.dearest == kNone || labels_[ways.dearest].cost != cost) {
    const auto number = static_cast<std::uint32_t>(labels_.size());
    (ways.dearest == kNone ? ways.cheapest : labels_[ways.dearest].dearer) = number;
    ways.dearest = number;
    labels_.emplace_back();
  }
  Label& way = labels_[ways.dearest];
  way.cost = cost;
  way.router = router;
  way.phase = way.highest_phase = ways.lowest_phase = phase;
  way.links = links;
}

/// Adds to the first `count` extensions those of the label that no settled way beats, and returns
/// the new count. No branch depends on which they are.
inline std::size_t CheapestPaths::extend(std::uint32_t label, std::size_t count) {
  const Graph& incoming = routers_.incoming;
  const Vertex at = labels_[label].router;
  const int phase = labels_[label].phase;
  const std::uint32_t first = incoming.channel(at, Port{0}).index;
  const std::uint32_t end = first + incoming.degree(at);
  if (count + (end - first) > extensions_.size()) {
    extensions_.resize(count + (end - first) + count / 2);
  }
  const std::uint8_t speed = speed_;
  for (Channel reversed{first}; reversed.index < end; ++reversed.index) {
    const Channel arc{incoming.link_class(reversed)};
    const Vertex from = incoming.target(reversed);
    const int needed = layers_.lowest_phase(arc, phase);
    extensions_[count] = {arc, from, label, needed};
    count += static_cast<std::size_t>(needed < ways_[from.index].lowest_phase) &
             static_cast<std::size_t>(routers_.arcs[arc.index].speed <= speed);
  }
  return count;
}

/// Dijkstra's search, backwards. It settles a router once for each lower phase, which Boost's
/// cannot.
[[gnu::flatten]] void CheapestPaths::search() {
  if (!routers_.is_host[target_.index]) ways_[target_.index].lowest_phase = 0;
  labels_.reserve(2 * ways_.size());
  labels_.push_back({.router = target_});
  extensions_.resize(routers_.arcs.size() / 2);
  Frontier frontier(routers_);
  std::size_t count = 0;
  std::uint32_t extended = 0;
  do {
    for (std::size_t at = extended; dearer_ == DearerWays::skipped && at < labels_.size(); ++at) {
      ways_[labels_[at].router.index].lowest_phase = 0;
    }
    std::size_t added = count;
    for (; extended < labels_.size(); ++extended) {
      if (extended == 0 || labels_[extended].router != target_) count = extend(extended, count);
    }
    for (; added < count; ++added) {
      const Extension& by = extensions_[added];
      if (by.phase >= phases_) continue;
      const RouterGraph::Arc& arc = routers_.arcs[by.arc.index];
      const Label& rest = labels_[by.rest];
      frontier.add(by.from, by.phase, rest.links + 1, rest.cost + arc.cost, arc.cost_class);
    }
  } while (frontier.take([this](const Frontier::Way& way, std::int64_t cost) {
    settle(way.router, cost, way.phase, way.links);
  }));
  extensions_.resize(count);
}

inline bool CheapestPaths::is_cheapest(std::uint32_t label) const {
  return label == 0 || ways_[labels_[label].router.index].cheapest == label;
}

inline bool CheapestPaths::continues(const Label& way, const Extension& by) const {
  const Label& rest = labels_[by.rest];
  const std::int64_t excess = routers_.arcs[by.arc.index].cost + rest.cost - way.cost;
  return excess <= 0 || (rest.links + 1 == way.links && rest.cost < way.cost &&
                         excess <= way.cost % routers_.relay_cost / kCostsPerTolerance);
}

void CheapestPaths::number_states() {
  for (const Extension& by : extensions_) {
    const std::uint32_t label = ways_[by.from.index].cheapest;
    if (label == kNone || !is_cheapest(by.rest) || !continues(labels_[label], by)) continue;
    const int needed = layers_.lowest_phase(by.arc, labels_[by.rest].highest_phase);
    int& highest = labels_[label].highest_phase;
    highest = std::max(highest, std::min(needed, phases_ - 1));
  }
  for (Label& way : labels_) {
    if (way.dearer != kNone) labels_[way.dearer].highest_phase = way.phase - 1;
    way.first_state = states_;
    states_ += static_cast<std::uint32_t>(way.highest_phase - way.phase + 1);
  }
}

[[gnu::flatten]] PathGraph CheapestPaths::graph() const {
  PathGraph paths;
  paths.states.resize(states_);
  for (const Label& way : labels_) {
    for (int phase = way.phase; phase <= way.highest_phase; ++phase) {
      paths.states[way.state(phase)] = {way.router, phase};
    }
  }
  paths.steps.reserve(extensions_.size() + states_);
  for (const Extension& by : extensions_) {
    const Label& rest = labels_[by.rest];
    // From this phase on, the arc is followed by a cheaper way.
    const int superseded =
        is_cheapest(by.rest) ? phases_ : layers_.lowest_phase(by.arc, rest.highest_phase + 1);
    for (std::uint32_t label = ways_[by.from.index].cheapest; label != kNone;) {
      const Label& way = labels_[label];
      label = way.phase > by.phase ? way.dearer : kNone;
      if (!continues(way, by)) continue;
      const int end = std::min(superseded, way.highest_phase + 1);
      for (int phase = std::max(way.phase, by.phase); phase < end; ++phase) {
        PathGraph::Step& step = paths.steps.emplace_back();
        step.from = way.state(phase);
        step.to = rest.state(layers_.highest_phase(by.arc, phase));
        step.arc = by.arc;
      }
    }
  }
  return paths;
}

FastestPaths::FastestPaths(const RouterGraph& routers, const Layers& layers, int phases,
                           RouterGraph::End target, DearerWays dearer)
    : routers_(routers), target_(target) {
  for (std::size_t speed = target.speed; speed < routers.speeds.size(); ++speed) {
    by_speed_.emplace_back(routers, layers, phases, target.router, speed, dearer);
  }
}

std::uint8_t FastestPaths::compare_speeds(RouterGraph::End source) const {
  std::size_t best = routers_.speeds.size() - 1;
  std::pair least(std::numeric_limits<std::int64_t>::max(), 0.0);
  for (std::size_t speed = std::max(source.speed, target_.speed); speed < routers_.speeds.size();
       ++speed) {
    const CheapestPaths::Label* way = at(speed).cheapest(source.router);
    if (way == nullptr) continue;
    const std::pair time(
        way->cost / routers_.relay_cost,
        static_cast<double>(way->cost % routers_.relay_cost) + routers_.speeds[speed].cost);
    if (time >= least) continue;
    least = time;
    best = speed;
  }
  return static_cast<std::uint8_t>(best);
}

}  // namespace flitsim
