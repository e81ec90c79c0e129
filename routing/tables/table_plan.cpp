#include "routing/tables/table_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/random.h"
#include "core/topology/living.h"
#include "routing/tables/balance.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

using End = RouterGraph::End;
using Senders = std::vector<std::pair<End, double>>;

constexpr int kDefaultLayers = 8;
constexpr std::uint32_t kShortPath = 4;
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
  std::uint32_t links = 0;
  /// Whether some pair can only go through a host.
  bool relays = false;
  /// Whether some pair has paths, but none within the most layers that there can be.
  bool overflows = false;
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
        balancer_(routers_, topology.graph) {
    std::map<End, double> nodes_from;
    for (std::uint32_t position = 0; position < living_.count(); ++position) {
      const Node node = living_.at(position);
      nodes_at_[plan.target_of[node.index]].push_back(node);
      ++nodes_from[routers_.entry(node)];
    }
    everyone_.assign(nodes_from.begin(), nodes_from.end());
    for (std::uint32_t target = 0; target < nodes_at_.size(); ++target) {
      if (request.pairs == nullptr ? !nodes_at_[target].empty() : !senders_to(target).empty()) {
        wanted_.push_back(target);
      }
    }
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
    plan_.offers_arcs = plan_.offers_routers = false;
    std::size_t done = 0;
    for (; done < sample_size() && (done < kLeastSample || steps_ < kMostStepsKept); ++done) {
      add_traffic(wanted_[done]);
    }
    if (done < wanted_.size() || request_.pairs != nullptr) {
      plan_.offers_arcs = plan_.offers_routers = true;
    }
    if (!request_.background.empty()) {
      balancer_.add_background(request_.background,
                               static_cast<double>(done) / static_cast<double>(wanted_.size()));
    }
    plan_.tolls = balancer_.find_tolls(kMostStepsWeighed / static_cast<double>(steps_));
    PathWeights weights(plan_.tolls);
    for (std::size_t i = 0; i < unweighed_.size(); ++i) {
      unweighed_[i]->weigh(routers_.graph, balancer_.choices(i), weights);
    }
  }

 private:
  int available_layers() const { return request_.vcs == 0 ? kDefaultLayers : request_.vcs; }

  int least_wanted(const Needs& needs) const {
    if (request_.use == TableRequest::Use::escape) return needs.fastest;
    // With no layer to spare, many paths have to turn at the same few routers.
    return std::min(needs.all, needs.fastest + 1);
  }

  void add_traffic(std::uint32_t target) {
    const FastestPaths fastest(routers_, plan_.layers, plan_.phases, plan_.targets[target]);
    // By speed, then by state.
    std::vector<std::vector<float>> injected(routers_.speeds.size());
    for (const auto& [source, amount] : senders_to(target)) {
      const std::uint8_t speed = fastest.speed_for(source);
      const CheapestPaths& paths = fastest.at(speed);
      if (injected[speed].empty()) injected[speed].resize(paths.states());
      if (const CheapestPaths::Label* way = paths.cheapest(source.router)) {
        injected[speed][way->state(way->highest_phase)] += static_cast<float>(amount);
      }
    }
    if (request_.pairs != nullptr) {
      for (std::size_t speed = 0; speed < injected.size(); ++speed) {
        if (injected[speed].empty()) continue;
        steps_ += balancer_.add(fastest.at(speed).graph(), std::move(injected[speed]));
      }
      return;
    }
    // All that can ever be sent is here, so the balancer keeps every state whose worth matters.
    plan_.rows[target] = TargetRow(
        routers_, fastest, [&](std::uint8_t speed, const PathGraph& paths, PackedPaths& packed) {
          if (injected[speed].empty()) return;
          note_choices(paths);
          steps_ += paths.steps.size();
          balancer_.add(paths, std::move(injected[speed]));
          unweighed_.push_back(&packed);
        });
  }

  std::size_t sample_size() const {
    const std::size_t arcs =
        std::max<std::size_t>(1, routers_.arcs.size()) * routers_.speeds.size();
    return std::min(wanted_.size(), std::max(kLeastSample, kMostArcsSearched / arcs));
  }

  Senders senders_to(std::uint32_t target) const {
    Senders senders;
    if (request_.pairs == nullptr) {
      senders = everyone_;
      for (auto& [source, count] : senders) count *= static_cast<double>(nodes_at_[target].size());
      return senders;
    }
    for (const Node node : nodes_at_[target]) {
      request_.pairs->senders_to(node, [&](Node source, double amount) {
        senders.emplace_back(routers_.entry(source), amount);
      });
    }
    return senders;
  }

  Needs survey(const Layers& layers) const {
    // Only here is one layer known to connect the pairs that a sample misses.
    const bool connects = routers_.two_way && !has_hosts_;
    const std::size_t count = connects ? sample_size() : wanted_.size();
    Needs needs;
    for (const std::uint32_t target : std::span(wanted_).first(count)) {
      // No further target could change the plan.
      if (connects && needs.links > kShortPath && least_wanted(needs) >= available_layers()) break;
      const End end = plan_.targets[target];
      const FastestPaths fastest(routers_, layers, 2 * kMostVcs, end,
                                 connects ? DearerWays::skipped : DearerWays::found);
      const CheapestPaths& any_speed = fastest.at(routers_.speeds.size() - 1);
      const auto note = [&](End source) {
        const CheapestPaths& paths = fastest.at(fastest.speed_for(source));
        const CheapestPaths::Label* way = paths.cheapest(source.router);
        needs.overflows |= way == nullptr && source.router != end.router;
        if (way == nullptr) return;
        needs.any = std::max(needs.any, any_speed.lowest_phase(source.router) / 2 + 1);
        needs.fastest = std::max(needs.fastest, way->phase / 2 + 1);
        needs.all = std::max(needs.all, way->highest_phase / 2 + 1);
        needs.links = std::max(needs.links, way->links);
        needs.relays |= routers_.relays(source.router, way->cost);
      };
      for (const auto& [source, amount] : senders_to(target)) note(source);
      if (request_.use != TableRequest::Use::escape) continue;
      for (Vertex at; at.index < routers_.graph.vertices(); ++at.index) {
        const CheapestPaths::Label* way = any_speed.cheapest(at);
        if (way != nullptr && (needs.relays || !routers_.relays(at, way->cost))) note({at});
      }
    }
    return needs;
  }

  void note_choices(const PathGraph& paths) {
    if (plan_.offers_routers) return;
    // By state: where its latest step leads.
    std::vector<std::uint32_t> next(paths.states.size(), RouterGraph::kNone);
    for (const PathGraph::Step& step : paths.steps) {
      const std::uint32_t router = routers_.graph.target(step.arc).index;
      const std::uint32_t other = std::exchange(next[step.from], router);
      if (other == RouterGraph::kNone) continue;
      plan_.offers_arcs = true;
      plan_.offers_routers |= other != router;
    }
  }

  TablePlan& plan_;
  const RouterGraph& routers_;
  const TableRequest& request_;
  Living living_;
  /// By target.
  std::vector<std::vector<Node>> nodes_at_;
  /// How many nodes start at each end.
  Senders everyone_;
  /// The targets that anything is sent to, in random order.
  std::vector<std::uint32_t> wanted_;
  bool has_hosts_;
  Balancer balancer_;
  std::size_t steps_ = 0;
  /// The paths in the plan's rows, in the order in which the balancer was given them.
  std::vector<PackedPaths*> unweighed_;
};

}  // namespace

TablePlan::TablePlan(const Topology& topology, const RouteTiming& timing,
                     const TableRequest& request, const Place& place)
    : routers(topology, timing), layers(routers), tolls(routers.arcs.size()) {
  const std::uint32_t nodes = topology.graph.nodes();
  for (Node node; node.index < nodes; ++node.index) targets.push_back(routers.exit(node));
  std::ranges::sort(targets);
  targets.erase(std::ranges::unique(targets).begin(), targets.end());
  require_table_size(topology, std::uint64_t{routers.graph.vertices()} * targets.size(), place);
  for (Node node; node.index < nodes; ++node.index) {
    const auto found = std::ranges::lower_bound(targets, routers.exit(node));
    target_of.push_back(static_cast<std::uint32_t>(found - targets.begin()));
  }
  rows.resize(targets.size());
  if (request.use == TableRequest::Use::unrestricted) return;
  Planner planner(*this, topology, request);
  planner.choose_layers();
  if (request.spread != Spread::Kind::adaptive) planner.balance();
}

}  // namespace flitsim
