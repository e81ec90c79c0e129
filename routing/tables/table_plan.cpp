#include "routing/tables/table_plan.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "core/random.h"
#include "core/topology/living.h"
#include "routing/analysis/search.h"
#include "routing/tables/balance.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

using End = RouterGraph::End;

constexpr int kDefaultLayers = 8;
constexpr int kShortPath = 4;
/// Larger graphs are planned from a sample of their destinations.
constexpr std::size_t kMostArcsSearched = 4'000'000;
constexpr std::size_t kMostStepsKept = 3'000'000;
constexpr std::size_t kLeastSample = 16;
/// In all the rounds of balancing.
constexpr double kMostStepsWeighed = 2e7;

/// The layers that are needed for every pair to have...
struct Needs {
  /// a path,
  int any = 0;
  /// one of its fastest paths,
  int fastest = 0;
  /// and all of them.
  int all = 0;
  /// The links between routers on the longest of the fastest paths.
  int links = 0;
  /// Whether some pair can only go through a host.
  bool relays = false;
  /// Whether some pair has paths, but none within the most layers that there can be.
  bool overflows = false;
};

/// Up to `kLanes` of the items, from the first of that block on.
template <class Item>
std::span<const Item> block_of(const std::vector<Item>& items, std::size_t block) {
  return std::span(items).subspan(block * kLanes, std::min(kLanes, items.size() - block * kLanes));
}

std::size_t blocks_for(std::size_t count) { return (count + kLanes - 1) / kLanes; }

/// Targets that lie near each other share most of their paths' steps, so lanes are seldom idle.
/// Returns the positions of the ends, such that each block's are those nearest to its first.
std::vector<std::uint32_t> group_nearby(const RouterGraph& routers, std::span<const End> ends) {
  const Graph& graph = routers.incoming;
  std::vector<std::vector<std::uint32_t>> waiting(graph.vertices());
  std::vector<std::uint32_t> firsts(ends.size());
  std::iota(firsts.begin(), firsts.end(), 0U);
  for (const std::uint32_t end : firsts) waiting[ends[end].router.index].push_back(end);
  const std::vector<std::uint32_t> ranks = breadth_first_ranks(graph, Vertex{0});
  std::ranges::stable_sort(firsts, {},
                           [&](std::uint32_t end) { return ranks[ends[end].router.index]; });

  std::vector<std::uint32_t> grouped;
  std::vector<std::uint32_t> seen_by(graph.vertices(), RouterGraph::kNone);
  for (std::uint32_t search = 0, done = 0; grouped.size() < ends.size(); ++search) {
    while (waiting[ends[firsts[done]].router.index].empty()) ++done;
    const std::size_t full = std::min(ends.size(), (grouped.size() / kLanes + 1) * kLanes);
    std::vector<Vertex> queue = {ends[firsts[done]].router};
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Vertex at = queue[next];
      for (auto& here = waiting[at.index]; !here.empty() && grouped.size() < full;
           here.pop_back()) {
        grouped.push_back(here.back());
      }
      if (grouped.size() == full) break;
      for (Port port; port.index < graph.degree(at); ++port.index) {
        const Vertex other = graph.neighbor(at, port);
        if (std::exchange(seen_by[other.index], search) != search) queue.push_back(other);
      }
    }
  }
  return grouped;
}

/// How often each set of lanes occurs.
struct LaneCounts {
  std::size_t in(std::size_t lane) const {
    std::size_t count = 0;
    for (std::size_t lanes = 0; lanes < by_mask.size(); ++lanes) {
      count += has_lane(lanes, lane) ? by_mask[lanes] : 0;
    }
    return count;
  }

  std::array<std::size_t, kAllLanes + 1> by_mask{};
};

class Planner {
 public:
  Planner(TablePlan& plan, const Topology& topology, const TableRequest& request)
      : plan_(plan),
        routers_(plan.routers),
        request_(request),
        living_(topology),
        nodes_at_(plan.targets.size()),
        has_hosts_(std::ranges::count(routers_.is_host, true) > 0),
        balancer_(routers_, topology.graph),
        steps_to_(plan.targets.size()) {
    std::map<End, double> nodes_from;
    for (std::uint32_t position = 0; position < living_.count(); ++position) {
      const Node node = living_.at(position);
      nodes_at_[plan.target_of[node.index]].push_back(node);
      ++nodes_from[routers_.entry(node)];
    }
    everyone_.assign(nodes_from.begin(), nodes_from.end());
    for (std::uint32_t target = 0; target < nodes_at_.size(); ++target) {
      bool is_wanted = !nodes_at_[target].empty();
      if (request.pairs != nullptr) {
        is_wanted = false;
        for_each_sender(target, [&](End /*source*/, double /*amount*/) { is_wanted = true; });
      }
      if (is_wanted) wanted_.push_back(target);
    }
    std::ranges::sort(wanted_, {}, [&](std::uint32_t target) { return plan.targets[target]; });
    Random(0, 0, Purpose::route).shuffle(wanted_);
  }

  void choose_layers() {
    const int available = available_layers();
    const Vertex root = routers_.entry(request_.root.value_or(living_.at(0))).router;
    plan_.layers = Layers(routers_, root, true);
    Needs needs = survey(plan_.layers);
    if (needs.relays || (has_hosts_ && needs.any > available)) {
      Layers through_hosts(routers_, root, false);
      const Needs other = survey(through_hosts);
      if (needs.overflows || (needs.any > available && other.any < needs.any) ||
          (other.fastest < needs.fastest && other.fastest <= available)) {
        plan_.layers = std::move(through_hosts);
        needs = other;
      }
    }
    const bool has_all = request_.use != TableRequest::Use::escape && needs.all <= request_.vcs;
    const int wanted = has_all ? needs.all : least_wanted(needs);
    plan_.short_paths = needs.links <= kShortPath;
    plan_.phases = 2 * std::max({1, needs.any, std::min(available, wanted)});
  }

  void balance() {
    plan_.offers_arcs = plan_.offers_routers = request_.pairs != nullptr;
    // A small sample would leave most lanes of the table's own blocks idle.
    const bool shares_blocks = 2 * sample_size() > plan_.targets.size();
    Sample sample = shares_blocks ? whole_table() : first_wanted(sample_size());
    std::size_t done = 0;
    std::size_t steps = 0;
    for (; done < sample_size() && (done < kLeastSample || steps < kMostStepsKept); ++done) {
      steps += count_steps(sample, wanted_[done]);
    }
    if (done < wanted_.size()) plan_.offers_arcs = plan_.offers_routers = true;
    if (plan_.offers_arcs) {
      if (done == (shares_blocks ? wanted_.size() : sample_size())) {
        add_traffic(sample);
      } else {
        add_traffic(first_wanted(done));
      }
    }
    if (shares_blocks) plan_.blocks = std::move(sample.blocks);
    if (!request_.background.empty()) {
      balancer_.add_background(request_.background,
                               static_cast<double>(done) / static_cast<double>(wanted_.size()));
    }
    plan_.tolls = balancer_.find_tolls(kMostStepsWeighed / static_cast<double>(steps));
  }

 private:
  /// Positions in the plan's targets, and those blocks of them that have been searched.
  struct Sample {
    std::vector<std::uint32_t> targets;
    std::vector<TableBlock> blocks = std::vector<TableBlock>(blocks_for(targets.size()));
  };
  /// What is sent over the paths of one speed.
  struct Load {
    LaneMask lanes = 0;
    /// These are by router.
    std::vector<LaneMask> sources;
    std::vector<std::array<float, kLanes>> amounts;
  };

  int available_layers() const { return request_.vcs == 0 ? kDefaultLayers : request_.vcs; }

  int least_wanted(const Needs& needs) const {
    if (request_.use == TableRequest::Use::escape) return needs.fastest;
    // With no layer to spare, many paths have to turn at the same few routers.
    return std::min(needs.all, needs.fastest + 1);
  }

  std::vector<End> ends_of(std::span<const std::uint32_t> targets) const {
    std::vector<End> ends;
    for (const std::uint32_t target : targets) ends.push_back(plan_.targets[target]);
    return ends;
  }

  /// By speed. The targets are those of the block's lanes.
  std::vector<Load> loads_on(const TableBlock& block,
                             std::span<const std::uint32_t> targets) const {
    std::vector<Load> loads(routers_.speeds.size());
    const auto load_of = [&](std::size_t speed) -> Load& {
      loads[speed].sources.resize(routers_.graph.vertices());
      loads[speed].amounts.resize(routers_.graph.vertices());
      return loads[speed];
    };
    if (request_.pairs == nullptr && block.speeds.empty()) {
      Load& load = load_of(loads.size() - 1);
      std::array<float, kLanes> nodes{};
      for (std::size_t lane = 0; lane < targets.size(); ++lane) {
        nodes[lane] = static_cast<float>(nodes_at_[targets[lane]].size());
        if (nodes[lane] > 0) load.lanes |= only_lane(lane);
      }
      for (const auto& [source, count] : everyone_) {
        std::array<float, kLanes>& amounts = load.amounts[source.router.index];
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          amounts[lane] += static_cast<float>(count) * nodes[lane];
        load.sources[source.router.index] = load.lanes;
      }
      return loads;
    }
    for (std::size_t lane = 0; lane < targets.size(); ++lane) {
      for_each_sender(targets[lane], [&](End source, double amount) {
        Load& load = load_of(block.speed_for(source, lane));
        load.lanes |= only_lane(lane);
        load.sources[source.router.index] |= amount > 0 ? only_lane(lane) : 0;
        load.amounts[source.router.index][lane] += static_cast<float>(amount);
      });
    }
    return loads;
  }

  Sample whole_table() const {
    std::vector<std::uint32_t> targets(plan_.targets.size());
    std::iota(targets.begin(), targets.end(), 0U);
    return {std::move(targets)};
  }
  Sample first_wanted(std::size_t count) const {
    std::vector<std::uint32_t> targets =
        group_nearby(routers_, ends_of(std::span(wanted_).first(count)));
    for (std::uint32_t& position : targets) position = wanted_[position];
    return {std::move(targets)};
  }
  TableBlock search(std::span<const std::uint32_t> targets) const {
    return TableBlock({routers_, plan_.layers, ends_of(targets), plan_.phases});
  }

  /// Of the paths to the target, or under given pairs only those that they take. The whole block is
  /// searched and counted for the first of its targets.
  std::size_t count_steps(Sample& sample, std::uint32_t target) {
    const auto number = static_cast<std::size_t>(std::ranges::find(sample.targets, target) -
                                                 sample.targets.begin()) /
                        kLanes;
    TableBlock& block = sample.blocks[number];
    if (!block.by_speed.empty()) return steps_to_[target];
    const std::span<const std::uint32_t> targets = block_of(sample.targets, number);
    block = search(targets);
    const std::vector<Load> loads = loads_on(block, targets);
    LaneCounts counts;
    for (std::size_t speed = 0; speed < loads.size(); ++speed) {
      const LaneMask used = loads[speed].lanes;
      if (used == 0) continue;
      const PackedPaths& paths = block.by_speed[speed];
      if (request_.pairs != nullptr) {
        const PathGraph taken = paths.paths_from(routers_, plan_.layers, loads[speed].sources);
        for (const PathGraph::Step& step : taken.steps) {
          if (step.arc < routers_.arcs.size()) ++counts.by_mask[step.lanes];
        }
        continue;
      }
      paths.for_each_state(routers_, [&](Vertex at, std::span<const LaneMask> masks, LaneMask own) {
        for (const LaneMask lanes : masks) ++counts.by_mask[lanes & own & used];
        if (!plan_.offers_routers) note_choices(at, masks, used);
      });
    }
    for (std::size_t lane = 0; lane < targets.size(); ++lane)
      steps_to_[targets[lane]] = counts.in(lane);
    return steps_to_[target];
  }

  void note_choices(Vertex at, std::span<const LaneMask> masks, LaneMask used) {
    LaneMask earlier = 0;
    for (Port port; port.index < masks.size(); ++port.index) {
      const LaneMask again = masks[port.index] & used & earlier;
      earlier |= masks[port.index];
      if (again == 0) continue;
      plan_.offers_arcs = true;
      for (Port other; other < port; ++other.index) {
        plan_.offers_routers |=
            (masks[other.index] & again) != 0 &&
            routers_.graph.neighbor(at, other) != routers_.graph.neighbor(at, port);
      }
    }
  }

  void add_traffic(const TableBlock& block, std::span<const std::uint32_t> targets) {
    const std::vector<Load> loads = loads_on(block, targets);
    for (std::size_t speed = 0; speed < loads.size(); ++speed) {
      const Load& load = loads[speed];
      if (load.lanes == 0) continue;
      PathGraph paths = block.by_speed[speed].paths_from(routers_, plan_.layers, load.sources);
      std::vector<PathGraph::Source> sources;
      sources.reserve(std::min(paths.states.size(), load.amounts.size()));
      for (std::uint32_t state = 0; state < paths.states.size(); ++state) {
        if (!paths.states[state].is_start) continue;
        sources.push_back({state, load.amounts[paths.states[state].router.index]});
      }
      balancer_.add(std::move(paths), std::move(sources));
    }
  }

  void add_traffic(const Sample& sample) {
    for (std::size_t number = 0; number < sample.blocks.size(); ++number) {
      const std::span<const std::uint32_t> targets = block_of(sample.targets, number);
      if (sample.blocks[number].by_speed.empty()) {
        add_traffic(search(targets), targets);
      } else {
        add_traffic(sample.blocks[number], targets);
      }
    }
  }

  std::size_t sample_size() const {
    const std::size_t arcs =
        std::max<std::size_t>(1, routers_.arcs.size()) * routers_.speeds.size();
    return std::min(wanted_.size(), std::max(kLeastSample, kMostArcsSearched / arcs));
  }

  template <class Visitor>
  void for_each_sender(std::uint32_t target, Visitor visit) const {
    if (request_.pairs == nullptr) {
      const auto nodes = static_cast<double>(nodes_at_[target].size());
      if (nodes == 0) return;
      for (const auto& [source, count] : everyone_) visit(source, count * nodes);
      return;
    }
    for (const Node node : nodes_at_[target]) {
      request_.pairs->senders_to(
          node, [&](Node source, double amount) { visit(routers_.entry(source), amount); });
    }
  }

  Needs survey(const Layers& layers) const {
    // Only here is one layer known to connect the pairs that a sample misses.
    const bool connects = routers_.two_way && !has_hosts_;
    const std::vector<std::uint32_t> sample(
        wanted_.begin(),
        wanted_.begin() + static_cast<std::ptrdiff_t>(connects ? sample_size() : wanted_.size()));
    Needs needs;
    for (std::size_t number = 0; number < blocks_for(sample.size()); ++number) {
      // No further target could change the plan.
      if (connects && needs.links > kShortPath && least_wanted(needs) >= available_layers()) break;
      const std::span<const std::uint32_t> targets = block_of(sample, number);
      const std::vector<End> ends = ends_of(targets);
      // All counts of layers above those available are alike, so one is enough.
      const int ample_to = needs.all > available_layers() ? 0 : 2 * available_layers();
      const FastestPaths fastest({routers_, layers, ends, 2 * kMostVcs, ample_to});
      for (std::size_t lane = 0; lane < targets.size(); ++lane) {
        add_needs(fastest, targets[lane], lane, needs);
      }
    }
    return needs;
  }

  void add_needs(const FastestPaths& fastest, std::uint32_t target, std::size_t lane,
                 Needs& needs) const {
    const CheapestPaths& any_speed = fastest.at(routers_.speeds.size() - 1);
    const auto note = [&](End source, double /*amount*/) {
      const CheapestPaths& paths = fastest.at(fastest.speed_for(source, lane));
      const CheapestPaths::Summary& ways = paths.from(source.router);
      if (!has_lane(ways.found, lane)) {
        needs.overflows |= source.router != plan_.targets[target].router;
        return;
      }
      needs.any = std::max(needs.any, any_speed.from(source.router).any_phase[lane] / 2 + 1);
      needs.fastest = std::max(needs.fastest, ways.cheapest_phase[lane] / 2 + 1);
      needs.all = std::max({needs.all, needs.fastest, ways.ample_phase[lane] / 2 + 1});
      needs.links = std::max<int>(needs.links, ways.links[lane]);
      needs.relays |= has_hosts_ && routers_.relays(source.router, paths.cost(source.router, lane));
    };
    for_each_sender(target, note);
    if (request_.use != TableRequest::Use::escape) return;
    for (Vertex at; at.index < routers_.graph.vertices(); ++at.index) {
      if (!has_lane(any_speed.from(at).found, lane)) continue;
      if (needs.relays || !routers_.relays(at, any_speed.cost(at, lane))) note({at}, 0);
    }
  }

  TablePlan& plan_;
  const RouterGraph& routers_;
  const TableRequest& request_;
  Living living_;
  /// By target.
  std::vector<std::vector<Node>> nodes_at_;
  /// How many nodes start at each end.
  std::vector<std::pair<End, double>> everyone_;
  /// The targets that anything is sent to, in random order.
  std::vector<std::uint32_t> wanted_;
  bool has_hosts_;
  Balancer balancer_;
  /// By target, once its block has been searched.
  std::vector<std::size_t> steps_to_;
};

}  // namespace

TablePlan::TablePlan(const Topology& topology, const RouteTiming& timing,
                     const TableRequest& request, const Place& place)
    : routers(topology, timing), layers(routers), tolls(routers.arcs.size()) {
  const std::uint32_t nodes = topology.graph.nodes();
  std::vector<End> ends;
  for (Node node; node.index < nodes; ++node.index) ends.push_back(routers.exit(node));
  std::ranges::sort(ends);
  ends.erase(std::ranges::unique(ends).begin(), ends.end());
  require_table_size(topology, std::uint64_t{routers.graph.vertices()} * ends.size(), place);
  std::vector<std::uint32_t> positions(ends.size());
  for (const std::uint32_t end : group_nearby(routers, ends)) {
    positions[end] = static_cast<std::uint32_t>(targets.size());
    targets.push_back(ends[end]);
  }
  for (Node node; node.index < nodes; ++node.index) {
    const auto found = std::ranges::lower_bound(ends, routers.exit(node));
    target_of.push_back(positions[static_cast<std::size_t>(found - ends.begin())]);
  }
  blocks.resize(blocks_for(targets.size()));
  if (request.use == TableRequest::Use::unrestricted) return;
  Planner planner(*this, topology, request);
  planner.choose_layers();
  if (request.spread != Spread::Kind::adaptive) planner.balance();
}

TableBlock TablePlan::search(std::size_t block) const {
  return TableBlock({routers, layers, block_of(targets, block), phases});
}

}  // namespace flitsim
