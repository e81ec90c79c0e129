#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/registry.h"
#include "traffic/collective/find_rings.h"
#include "traffic/collective/trees.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// The rings of a rank wait for each other after so many steps, which bounds what it has open.
constexpr std::int64_t kMostStepsInRound = 64;
/// With so many chunks, the rings of a torus need not turn a corner together: while one chunk waits
/// for a link, others keep the rest of its way busy.
constexpr std::int64_t kChunksToOverlap = 8;

/// Shares of the data for the rings of a torus, whose dimensions may differ in length and speed.
class Shares {
 public:
  /// If the rings go `in_step`, each round lasts as long as on its busiest link, and the last round
  /// matters most. Otherwise only a link's total does.
  Shares(const std::vector<Rings>& all, bool in_step) : all_(all), shares_(all.size(), 1) {
    constexpr int kIterations = 100;
    std::size_t rounds = 0;
    for (const Rings& rings : all) rounds = std::max(rounds, rings.rounds.size());
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      const std::map<Rank, double> now = loads(0, in_step ? 1 : rounds);
      double total = 0;
      for (std::size_t i = 0; i < all.size(); ++i) {
        total += shares_[i] /= std::sqrt(now.at(all[i].rounds.back().next[0]));
      }
      for (double& share : shares_) share /= total;
    }
    for (std::size_t first = 0; first < rounds; first += in_step ? 1 : rounds) {
      double busiest = 0;
      for (const auto& [way, load] : loads(first, in_step ? first + 1 : rounds)) {
        busiest = std::max(busiest, load);
      }
      time_ += busiest;
    }
  }

  std::int64_t weight(std::size_t ring) const {
    constexpr double kLargest = 4096;
    return std::max<std::int64_t>(
        1, std::llround(kLargest * shares_[ring] / std::ranges::max(shares_)));
  }
  /// On the links, for an all-gather of one word from each rank.
  double time() const { return time_; }

 private:
  /// By the neighbour of rank 0 that way: the time of these rounds, counted back from the last.
  std::map<Rank, double> loads(std::size_t first, std::size_t end) const {
    std::map<Rank, double> by_way;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      const std::vector<Rings::Round>& rounds = all_[i].rounds;
      for (std::size_t back = first; back < std::min(end, rounds.size()); ++back) {
        const Rings::Round& round = rounds[rounds.size() - 1 - back];
        const auto blocks = static_cast<double>((round.axis.size - 1) * round.axis.stride);
        by_way[round.next[0]] += shares_[i] * blocks * round.tw;
      }
    }
    return by_way;
  }

  const std::vector<Rings>& all_;
  std::vector<double> shares_;
  double time_ = 0;
};

using RingsPtr = std::shared_ptr<const Rings>;

/// A rank passes on what it got last: all that one rank gathered in the earlier rounds. `by_place`
/// says that block i belongs to the rank at place i, not to rank i. Each round takes at least
/// `steps`, of which the last may be idle.
SchedulePtr all_gather(const RingsPtr& rings, const BlockSizes& blocks, bool by_place,
                       Rank direction, std::int64_t steps) {
  const Rank ranks = std::ssize(rings->order);
  std::vector<SchedulePtr> rounds;
  for (std::size_t index = 0; index < rings->rounds.size(); ++index) {
    const auto step_of = [=](Rank rank, Rank step, Step& out) {
      const Rings::Round& round = rings->rounds[index];
      if (step + 1 >= round.axis.size) return;
      const auto cargo = [&](Rank behind) {
        const Rank origin = round.axis.moved(rings->places[rank], -direction * behind);
        const Rank first = origin - (origin % round.axis.stride);
        if (by_place) return out.range(blocks, first, round.axis.stride);
        return out.each(blocks, round.axis.stride, [&](Rank i) { return rings->order[first + i]; });
      };
      out.send((direction > 0 ? round.next : round.previous)[rank], cargo(step));
      out.receive((direction > 0 ? round.previous : round.next)[rank], cargo(step + 1));
    };
    rounds.push_back(
        make_schedule(ranks, std::max(steps, rings->rounds[index].axis.size - 1), step_of));
  }
  return sequence(ranks, std::move(rounds));
}

Plan pass_round(const RingsPtr& rings, const Collective& chunk, std::int64_t steps) {
  const bool is_vector = !has_block_per_rank(chunk.op);
  const BlockSizes blocks =
      is_vector ? BlockSizes::split(chunk.ranks(), chunk.blocks.of(0)) : chunk.blocks;
  const SchedulePtr gather = all_gather(rings, blocks, is_vector, 1, steps);
  if (chunk.op == Op::all_gather) return {gather, blocks};
  // Mirrored as well as reversed, so that its messages go the same way round.
  const SchedulePtr scatter =
      reversed(all_gather(rings, blocks, is_vector, -1, steps), Merge::combine);
  return {is_vector ? sequence(chunk.ranks(), {scatter, gather}) : scatter, blocks};
}

/// The chain along each ring from the root. A reduction's leads to the root, the same way round.
std::vector<Rank> chains(const Rings& rings, bool inwards) {
  std::vector<Rank> parents(rings.order.size(), rings.order.front());
  std::vector<Rank> reached{rings.order.front()};
  for (const Rings::Round& round : rings.rounds) {
    for (Rank from = 0; from < round.axis.stride * (round.axis.size - 1); ++from) {
      reached.push_back((inwards ? round.previous : round.next)[reached[from]]);
      parents[reached.back()] = reached[from];
    }
  }
  return parents;
}

/// A lane for each, with the links that it takes where several run side by side.
Lanes lanes_of(const std::vector<Rings>& all, const Collective& collective, std::int64_t steps) {
  Lanes lanes{.own_startups = true, .pieces = has_root(collective.op) ? 1 : collective.ranks()};
  // How many rings have taken each rank's links so far, by the first of those that are alike.
  std::vector<std::map<Port, std::int64_t>> taken(collective.ranks());
  for (const Rings& rings : all) {
    const auto plan_chunk = [own = std::make_shared<const Rings>(rings), steps](
                                const Collective& chunk) { return pass_round(own, chunk, steps); };
    Lane& lane = lanes.each.emplace_back(
        has_root(collective.op) ? along_tree(chains(rings, collective.op == Op::reduce))
                                : Lane{plan_chunk});
    for (Rank rank = 0; rings.rounds.size() == 1 && rank < collective.ranks(); ++rank) {
      const Port port = collective.links->toward(rank, rings.rounds.front().next[rank], 0).port;
      lane.turns.push_back(taken[rank][port]++);
    }
  }
  return lanes;
}

/// Rings that go through several dimensions. They turn each corner together, unless the dimensions
/// differ so much that it pays to overlap many chunks.
std::unique_ptr<Plan> on_torus(const std::vector<Rings>& all, Options& options,
                               const Plan::Context& context) {
  const Collective& collective = context.collective;
  const Rank passes = has_block_per_rank(collective.op) ? 1 : 2;
  const double words = collective.links->on_wire(collective.blocks.of(0).count) *
                       (passes == 1 ? 1 : 2 / static_cast<double>(collective.ranks()));
  std::int64_t longest = 0;
  for (const Rings& rings : all) {
    for (const Rings::Round& round : rings.rounds) longest = std::max(longest, round.axis.size - 1);
  }
  std::int64_t depth = 0;
  for (const Rings::Round& round : all.front().rounds) depth += passes * (round.axis.size - 1);
  const double startups = static_cast<double>(depth) * collective.links->ts();

  const Shares in_step(all, true);
  const Shares overlapped(all, false);
  // Overlapping chunks still leave links idle for a tenth of the time. Their startups pass while
  // other chunks move, and count only if they take longer, with two chunks more to fill and drain.
  const double time_overlapped =
      std::max(1.1 * overlapped.time() * words, startups * (kChunksToOverlap + 2));
  const double time_in_step = (in_step.time() * words) + (startups / 2);
  const auto given = read_chunks(options);
  const bool overlaps = in_step.time() > 1.1 * overlapped.time() &&
                        (given ? *given >= kChunksToOverlap : time_overlapped < time_in_step);

  Lanes lanes = lanes_of(all, collective, overlaps ? 0 : longest);
  for (std::size_t i = 0; i < all.size(); ++i) {
    lanes.each[i].weight = (overlaps ? overlapped : in_step).weight(i);
  }
  if (!overlaps) lanes.steps_in_round = longest;
  // The estimate follows one lane, which does not show how unlike lanes wait for each other.
  if (in_step.time() > 1.001 * overlapped.time()) {
    const std::int64_t to_hide_latency = in_step.time() * words > 2 * startups ? 2 : 1;
    lanes.chunks = overlaps ? kChunksToOverlap : to_hide_latency;
  }
  std::unique_ptr<Plan> planned = in_chunks(options, context, std::move(lanes));
  planned->depth = depth;
  planned->cost = [of_one_lane = std::move(planned->cost),
                   least = overlaps ? time_overlapped : time_in_step] {
    PlanCost cost = of_one_lane();
    cost.time = std::max(cost.time, least);
    return cost;
  };
  return planned;
}

std::unique_ptr<Plan> build(Options& options, const Plan::Context& context) {
  context.require(
      {Op::broadcast, Op::reduce, Op::all_gather, Op::reduce_scatter, Op::all_reduce, Op::barrier});
  const Collective& collective = context.collective;
  std::vector<Rings> all = find_rings(links_of(context), collective.root);
  const std::size_t found = all.size();
  all.resize(read_channels(options, std::ssize(all)));
  for (std::size_t i = found; i < all.size(); ++i) all[i] = all[i % found];
  if (has_root(collective.op)) return in_chunks(options, context, lanes_of(all, collective, 0));
  if (std::ranges::any_of(all, [](const Rings& rings) { return rings.rounds.size() > 1; })) {
    return on_torus(all, options, context);
  }
  Lanes lanes = lanes_of(all, collective, 0);
  lanes.steps_in_round = std::min(kMostStepsInRound, 2 * collective.ranks());
  return in_chunks(options, context, std::move(lanes));
}

}  // namespace

void register_multi_ring(Registry& registry) {
  registry.add<Plan>({"multi_ring",
                      "rings that run at once, both ways, over every dimension, link and NIC",
                      {kChunks, kChannels}},
                     build);
}

}  // namespace flitsim
