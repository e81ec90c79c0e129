#include "routing/tables/table_plan.h"

#include <algorithm>
#include <map>

#include "core/random.h"
#include "core/topology/living.h"
#include "routing/tables/balance.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

using End = RouterGraph::End;

constexpr int kDefaultLayers = 8;
constexpr std::uint32_t kShortPath = 4;
/// Larger graphs are planned from a sample of their destinations.
constexpr std::size_t kMostArcsSearched = 4'000'000;
constexpr std::size_t kMostStepsKept = 3'000'000;
constexpr std::size_t kLeastSample = 16;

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
        whole_(topology.graph),
        request_(request),
        living_(topology),
        nodes_at_(plan.targets.size()),
        has_hosts_(std::ranges::count(routers_.is_host, true) > 0) {
    for (std::uint32_t position = 0; position < living_.count(); ++position) {
      const Node node = living_.at(position);
      nodes_at_[plan.target_of[node.index]].push_back(node);
      ++everyone_[routers_.entry(node)];
    }
    for (std::uint32_t target = 0; target < nodes_at_.size(); ++target) {
      if (request.pairs == nullptr ? !nodes_at_[target].empty() : !senders_to(target).empty()) {
        wanted_.push_back(target);
      }
    }
    Random(0, 0, Purpose::route).shuffle(wanted_);
  }

  void choose_layers() {
    const int available = request_.vcs == 0 ? kDefaultLayers : request_.vcs;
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
    int wanted = needs.fastest;
    if (request_.use != TableRequest::Use::escape) {
      // With no layer to spare, many paths have to turn at the same few routers.
      wanted = needs.all <= request_.vcs ? needs.all : std::min(needs.all, needs.fastest + 1);
    }
    plan_.short_paths = needs.links <= kShortPath;
    plan_.phases = 2 * std::max({1, needs.any, std::min(available, wanted)});
  }

  void balance() {
    std::vector<LoadedPaths> traffic;
    std::size_t steps = 0;
    std::size_t done = 0;
    for (; done < sample_size() && (done < kLeastSample || steps < kMostStepsKept); ++done) {
      const FastestPaths fastest(routers_, plan_.layers, plan_.phases,
                                 plan_.targets[wanted_[done]]);
      std::map<std::uint8_t, LoadedPaths> by_speed;
      for (const auto& [source, amount] : senders_to(wanted_[done])) {
        const std::uint8_t speed = fastest.speed_for(source);
        const auto [entry, added] = by_speed.try_emplace(speed);
        auto& [paths, injected] = entry->second;
        if (added) paths = fastest.at(speed).graph();
        injected.resize(paths.states.size());
        const std::uint32_t start = paths.starts[source.router.index];
        if (start != PathGraph::kArrived) injected[start] += static_cast<float>(amount);
      }
      for (auto& [speed, loaded] : by_speed) {
        if (request_.pairs != nullptr) loaded.drop_idle_states();
        steps += loaded.paths.steps.size();
        traffic.push_back(std::move(loaded));
      }
    }
    if (done == wanted_.size() && request_.pairs == nullptr) note_choices(traffic);
    std::vector<double> background(request_.background.begin(), request_.background.end());
    for (double& words : background) {
      words *= static_cast<double>(done) / static_cast<double>(wanted_.size());
    }
    plan_.tolls = balance_load(routers_, whole_, traffic, background);
  }

 private:
  std::size_t sample_size() const {
    const std::size_t arcs =
        std::max<std::size_t>(1, routers_.arcs.size()) * routers_.speeds.size();
    return std::min(wanted_.size(), std::max(kLeastSample, kMostArcsSearched / arcs));
  }

  std::vector<std::pair<End, double>> senders_to(std::uint32_t target) const {
    std::vector<std::pair<End, double>> senders;
    if (request_.pairs == nullptr) {
      for (const auto& [source, count] : everyone_) {
        senders.emplace_back(source, count * static_cast<double>(nodes_at_[target].size()));
      }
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
    const std::size_t count = routers_.two_way && !has_hosts_ ? sample_size() : wanted_.size();
    Needs needs;
    for (const std::uint32_t target : std::span(wanted_).first(count)) {
      const End end = plan_.targets[target];
      const FastestPaths fastest(routers_, layers, 2 * kMostVcs, end);
      const CheapestPaths& any_speed = fastest.at(routers_.speeds.size() - 1);
      const auto note = [&](End source) {
        const CheapestPaths& paths = fastest.at(fastest.speed_for(source));
        const CheapestPaths::Label* way = paths.cheapest(source.router);
        needs.overflows |= way == nullptr && source.router != end.router;
        if (way == nullptr) return;
        needs.any = std::max(needs.any, any_speed.lowest_phase(source.router) / 2 + 1);
        needs.fastest = std::max(needs.fastest, way->phase / 2 + 1);
        needs.all = std::max(needs.all, paths.ample_phase(source.router) / 2 + 1);
        needs.links = std::max(needs.links, way->links);
        needs.relays |= routers_.relays(source.router, way->cost) > 0;
      };
      for (const auto& [source, amount] : senders_to(target)) note(source);
      if (request_.use != TableRequest::Use::escape) continue;
      for (Vertex at; at.index < routers_.graph.vertices(); ++at.index) {
        const CheapestPaths::Label* way = any_speed.cheapest(at);
        if (way != nullptr && (needs.relays || routers_.relays(at, way->cost) == 0)) note({at});
      }
    }
    return needs;
  }

  void note_choices(std::span<const LoadedPaths> traffic) {
    plan_.offers_arcs = plan_.offers_routers = false;
    for (const auto& [paths, injected] : traffic) {
      for (const PathGraph::State& state : paths.states) {
        const std::span<const PathGraph::Step> steps = paths.steps_from(state);
        for (const PathGraph::Step& step : steps.subspan(1)) {
          plan_.offers_arcs = true;
          plan_.offers_routers |=
              routers_.graph.target(step.arc) != routers_.graph.target(steps[0].arc);
        }
      }
    }
  }

  TablePlan& plan_;
  const RouterGraph& routers_;
  const Graph& whole_;
  const TableRequest& request_;
  Living living_;
  /// By target.
  std::vector<std::vector<Node>> nodes_at_;
  /// How many nodes start at each end.
  std::map<End, double> everyone_;
  /// The targets that anything is sent to, in random order.
  std::vector<std::uint32_t> wanted_;
  bool has_hosts_;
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
  if (request.use == TableRequest::Use::unrestricted) return;
  Planner planner(*this, topology, request);
  planner.choose_layers();
  if (request.spread != Spread::Kind::adaptive) planner.balance();
}

}  // namespace flitsim
