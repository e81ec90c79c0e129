#include "traffic/collective/choice.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "core/setting.h"
#include "core/topology/topology.h"
#include "traffic/collective/estimate.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// Estimates know little of the links that messages share. So each is multiplied by a `bias`, which
/// lets the algorithms whose messages share the fewest win a near tie.
struct Candidate {
  std::string_view name;
  double bias = 1;
};

/// No two messages of a ring share a link, if it takes each switch's nodes in a row.
constexpr double kRingBias = 0.95;
/// The same holds for rings in chunks, which are dearer to simulate than the plain ring.
constexpr double kRingsBias = 0.97;
/// It keeps to the rails and sends few messages, so it goes before rings through the servers.
constexpr double kLevelsBias = 0.99;
/// Messages that may meet must gain more than the estimate's own error.
constexpr double kSharingBias = 1.02;
/// An inner rank's link serves a parent and two children, which hold each other up.
constexpr double kTreesBias = 1.1;
/// Most messages between servers change rails, and so cross the spines.
constexpr double kAcrossRailsBias = 1.15;
/// If every rank has messages open for more peers than this, memory grows with the square of p.
constexpr Rank kMostPeers = 1024;

/// Whether the ranks of each server or switch are consecutive.
bool keeps_neighbors_together(const RankLinks& links) {
  return std::ranges::all_of(links.neighborhoods(), [](const std::vector<Rank>& near) {
    return std::ranges::max(near) - std::ranges::min(near) < std::ssize(near);
  });
}

/// Those with few steps come first, so that their time cuts short the estimates of the others.
std::vector<Candidate> one_at_a_time(Op op, const RankLinks& links) {
  const Candidate ring{"ring", keeps_neighbors_together(links) ? kRingBias : kSharingBias};
  switch (op) {
    case Op::broadcast:
      return {{kDoubling}, {"scatter_all_gather"}, {"pipelined"}};
    case Op::reduce:
      return {{kDoubling}, {"pipelined"}};
    case Op::all_gather:
    case Op::reduce_scatter:
      return {{kDoubling}, {"rows_columns"}, ring};
    case Op::all_reduce:
      return {{kDoubling}, {"rabenseifner"}, {"rows_columns"}, ring};
    case Op::all_to_all:
      return {{kDoubling}, {"rows_columns"}, {"pairwise"}};
    default:
      return {{kDoubling}};
  }
}

/// Empty where the textbooks' algorithm is the default.
std::vector<Candidate> candidates(const Collective& collective) {
  const Op op = collective.op;
  const Layout& layout = collective.layout;
  const RankLinks& links = *collective.links;
  const bool one_port = links.ports(0) == 1;
  const bool is_tree = op == Op::broadcast || op == Op::reduce;
  const bool is_personal = op == Op::all_to_all || op == Op::scatter || op == Op::gather;
  if (op == Op::scan || op == Op::shift || op == Op::barrier) return {};
  if (one_port && (layout.is_grid || (layout.is_binary_tree && is_tree) || layout.ranks <= 2)) {
    return {};
  }
  std::vector<Candidate> all = one_at_a_time(op, links);
  if (layout.is_grid) {
    all = {{default_algorithm(collective)}};
    if (op != Op::all_to_all && all.front().name != kDoubling) all.push_back({kDoubling});
  }
  // The algorithms in chunks cut a vector into a piece for each rank.
  if (op == Op::all_reduce && collective.blocks.of(0).count < layout.ranks) return all;
  const bool has_servers = !links.servers().empty();
  if ((is_personal || links.all_adjacent()) && (has_root(op) || layout.ranks <= kMostPeers)) {
    all.push_back({"direct", has_servers ? kAcrossRailsBias : kSharingBias});
  }
  const bool avoids_sharing = !has_servers && !links.all_adjacent() && !is_tree;
  if (!is_personal) all.push_back({"multi_ring", avoids_sharing ? kRingsBias : kSharingBias});
  if (!layout.is_grid && (is_tree || op == Op::all_reduce)) {
    all.push_back({"double_binary_tree", kTreesBias});
  }
  const Rank groups = std::ssize(links.neighborhoods());
  if (!is_tree && groups > 0 && (op != Op::all_to_all || groups <= kMostPeers)) {
    all.push_back({"hierarchical", is_personal ? kSharingBias : kLevelsBias});
  }
  return all;
}

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

Registry::Built<Plan> build_algorithm(const Value& algorithm, const Collective& collective,
                                      const Registry& registry) {
  return registry.build<Plan>(algorithm, {collective, registry, algorithm.place()});
}

Registry::Built<Plan> build_best(const Collective& collective, const Registry& registry) {
  const auto named = [&](std::string_view name) {
    return build_algorithm(Value::scalar(std::string(name)), collective, registry);
  };
  Registry::Built<Plan> best;
  double least = kNoLimit;
  for (const auto& [name, bias] : candidates(collective)) {
    // An algorithm with more steps must gain more than rounding does.
    const double limit = least * (1 - 1e-9) / bias;
    Registry::Built<Plan> built = named(name);
    if (const double cost = with_effort(estimate(*built.product, collective, limit));
        cost < limit) {
      best = std::move(built);
      least = cost * bias;
    }
  }
  return best.product ? std::move(best) : named(default_algorithm(collective));
}

Collective collective_of(const CollectiveCall& call, std::vector<Node> nodes,
                         const Traffic::Context& context) {
  Collective collective(call.op, Layout(nodes, context.topology), call.size);
  collective.root = call.root;
  collective.shift = wrapped(call.shift, collective.ranks());
  collective.store_and_forward = context.store_and_forward;
  collective.startup_words = context.startup_words;
  collective.tc = call.tc;
  collective.tr = call.tr;
  collective.links = std::make_shared<const RankLinks>(std::move(nodes), context);
  return collective;
}

PlanSize measure(const Plan& planned, Rank root) {
  if (planned.measure) return planned.measure();
  // Longer pieces come first, so rank 0 or the root handles the largest message.
  return {std::max(planned.schedule->largest_message(0), planned.schedule->largest_message(root))};
}

/// Groups with equal shapes lie alike on the servers and switches, and take about the same time.
auto shape_of(const RankLinks& links) {
  double slowest = 0;
  for (Rank rank = 0; rank < links.ranks(); ++rank) {
    slowest = std::max(slowest, links.toward(rank, (rank + 1) % links.ranks(), 0).tw);
  }
  const RankGroups& near = links.neighborhoods();
  const std::size_t fewest =
      near.empty() ? 0 : std::ranges::min(near, {}, &std::vector<Rank>::size).size();
  return std::tuple(near.size(), fewest, links.all_adjacent(), slowest);
}

/// The first group of each shape.
std::vector<const Collective*> unlike_groups(const std::vector<Collective>& all) {
  std::set<decltype(shape_of(*all.front().links))> shapes;
  std::vector<const Collective*> found;
  for (const Collective& group : all) {
    if (shapes.insert(shape_of(*group.links)).second) found.push_back(&group);
  }
  return found;
}

}  // namespace

Planned plan_on_groups(const CollectiveCall& call, const std::vector<Node>& nodes,
                       const RankGroups& groups, const Traffic::Context& context) {
  const Registry& registry = context.setting.registry;
  std::vector<Collective> collectives;
  for (const std::vector<Rank>& group : groups) {
    std::vector<Node> own;
    own.reserve(group.size());
    for (const Rank rank : group) own.push_back(nodes[rank]);
    collectives.push_back(collective_of(call, std::move(own), context));
    collectives.back().runs = static_cast<double>(call.runs) * static_cast<double>(groups.size());
  }

  Planned all;
  const std::vector<const Collective*> unlike = unlike_groups(collectives);
  const Collective* slowest = nullptr;
  std::shared_ptr<const Plan> of_slowest;
  for (const Collective* group : unlike) {
    Registry::Built<Plan> built = call.algorithm.is_null()
                                      ? build_best(*group, registry)
                                      : build_algorithm(call.algorithm, *group, registry);
    const double time = estimate(*built.product, *group, kNoLimit).time;
    if (slowest != nullptr && time <= all.estimate) continue;
    slowest = group;
    of_slowest = std::move(built.product);
    all.used = std::move(built.used);
    all.estimate = time;
  }
  all.one_sided = of_slowest->one_sided;
  if (groups.size() == 1) all.form = of_slowest->form;

  std::vector<Team> teams;
  for (const Collective& collective : collectives) {
    std::shared_ptr<const Plan> own = of_slowest;
    if (&collective != slowest) own = build_algorithm(all.used, collective, registry).product;
    const Plan& planned = *own;
    if (std::ranges::count(unlike, &collective) > 0 && &collective != slowest) {
      all.estimate = std::max(all.estimate, estimate(planned, collective, kNoLimit).time);
    }
    const PlanSize size = measure(planned, call.root);
    all.largest_message = std::max(all.largest_message, size.largest_message);
    all.widest_step = std::max(all.widest_step, size.operations);
    all.steps = std::max({all.steps, planned.depth, planned.schedule->steps()});
    all.has_multicast = all.has_multicast || planned.has_multicast;
    all.has_send_queues = all.has_send_queues || !planned.parts.empty();
    teams.push_back({groups[teams.size()], without_empty_blocks(planned.schedule, planned.blocks)});
  }
  all.algorithm = registry.find(Plan::kKind, all.used).info.name;
  const bool is_whole = groups.front().size() == nodes.size() && std::ranges::is_sorted(groups[0]);
  all.schedule = is_whole ? teams[0].schedule : side_by_side(std::ssize(nodes), std::move(teams));
  return all;
}

}  // namespace flitsim
