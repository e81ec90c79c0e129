// The algorithms that move whole messages between neighbours, one dimension after another.

#include <algorithm>
#include <utility>

#include "core/registry.h"
#include "traffic/collective/collective.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// The ranks on one side of the root. The message leaves for them in step `start`.
struct Chain {
  Rank direction = 1;
  Rank length = 0;
  std::int64_t start = 0;
};

/// The longer chain first. A reduction runs the chains backwards.
std::pair<Chain, Chain> neighbor_chains(const RankAxis& axis, Rank root, bool reduces) {
  Rank up = axis.size / 2;
  if (axis.wrap == Grid::Wrap::none) up = axis.size - 1 - axis.position(root);
  if (axis.wrap == Grid::Wrap::one_way) up = reduces ? 0 : axis.size - 1;
  const Rank down = axis.size - 1 - up;
  if (up >= down) return {{1, up, 0}, {-1, down, 1}};
  return {{-1, down, 0}, {1, up, 1}};
}

/// Every rank that the earlier axes reached spreads the message both ways along this one.
SchedulePtr spread(const Collective& collective, const RankAxis& axis) {
  const Rank root = collective.root;
  const auto both = neighbor_chains(axis, root, collective.op == Op::reduce);
  const auto takes_part = [=, span = axis.stride * axis.size](Rank rank) {
    return rank / span == root / span;
  };
  const auto distance = [=](Rank rank, const Chain& chain) {
    return wrapped((axis.position(rank) - axis.position(root)) * chain.direction, axis.size);
  };
  const auto step_of = [=, blocks = collective.blocks](Rank rank, Rank step, Step& out) {
    for (const Chain& chain : {both.first, both.second}) {
      const Rank front = step - chain.start;
      if (!takes_part(rank) || front < 0 || front >= chain.length) continue;
      if (distance(rank, chain) == front) {
        out.send(axis.moved(rank, chain.direction), out.range(blocks, 0));
      } else if (distance(rank, chain) == front + 1) {
        out.receive(axis.moved(rank, -chain.direction), out.range(blocks, 0));
      }
    }
  };
  const auto active = [=](Rank rank) -> StepRange {
    if (!takes_part(rank)) return {};
    const Chain& chain = distance(rank, both.first) <= both.first.length ? both.first : both.second;
    const std::int64_t sends = chain.start + distance(rank, chain);
    return {sends - 1, sends + 2};
  };
  return make_schedule(collective.ranks(), std::max(both.first.length, both.second.length + 1),
                       step_of, active);
}

Plan broadcast_or_reduce(const Collective& collective) {
  const std::vector<RankAxis>& axes = collective.layout.axes;
  const bool reduces = collective.op == Op::reduce;
  std::vector<SchedulePtr> phases;
  phases.reserve(axes.size());
  for (const RankAxis& axis : axes) phases.push_back(spread(collective, axis));
  SchedulePtr schedule = sequence(collective.ranks(), std::move(phases));
  if (reduces) schedule = reversed(schedule, Merge::combine);
  // On an odd ring the two last messages of a reduction start up together.
  const std::int64_t shared_startups =
      reduces ? std::ranges::count_if(axes, [](const RankAxis& axis) { return axis.size % 2 == 1; })
              : 0;
  const auto formula = [=](const FormTerms& t) {
    const auto ring = [&](const Term& k) {
      return (t.ts + t.m * t.tw) * ceil(k / 2) + t.th * floor(k / 2);
    };
    return t.over(axes, ring) - shared_startups * t.ts;
  };
  const bool holds = collective.layout.is_grid_of(
      [](const RankAxis& axis) { return axis.wrap == Grid::Wrap::both_ways; });
  return {schedule, collective.blocks, form_if(holds, collective, formula)};
}

/// `steps` moves of one place, by the ranks whose place along the earlier axes is below `below`.
SchedulePtr rotate(const Collective& collective, const RankAxis& axis, Rank direction, Rank steps,
                   Rank below) {
  return make_schedule(collective.ranks(), steps,
                       [=, blocks = collective.blocks](Rank rank, Rank, Step& out) {
                         if (rank % axis.stride >= below) return;
                         out.send(axis.moved(rank, direction), out.range(blocks, 0));
                         out.receive(axis.moved(rank, -direction), out.range(blocks, 0));
                       });
}

/// Adds the shift to each rank digit by digit. Data that wrapped round an earlier axis carries one.
Plan neighbor_shift(const Collective& collective) {
  const Layout& layout = collective.layout;
  std::vector<SchedulePtr> phases;
  for (const RankAxis& axis : layout.axes) {
    const Rank wrapping = collective.shift % axis.stride;
    if (wrapping > 0) phases.push_back(rotate(collective, axis, 1, 1, wrapping));
    const Rank digit = axis.position(collective.shift);
    const bool up = 2 * digit <= axis.size || axis.wrap == Grid::Wrap::one_way;
    phases.push_back(
        rotate(collective, axis, up ? 1 : -1, up ? digit : axis.size - digit, axis.stride));
  }
  const SchedulePtr schedule = sequence(layout.ranks, std::move(phases));
  const bool is_ring = layout.axes.size() == 1 && layout.axes[0].wrap == Grid::Wrap::both_ways;
  const auto formula = [is_ring, q = Term("q", collective.shift),
                        steps = Term("steps", schedule->steps())](const FormTerms& t) {
    return t.hop() * (is_ring ? min(q, t.p - q) : steps);
  };
  return {schedule, collective.blocks, form_if(layout.is_torus(), collective, formula)};
}

}  // namespace

void register_neighbor(Registry& registry) {
  registry.add<Plan>({"neighbor", "whole messages from neighbour to neighbour", {}, {"neighbour"}},
                     [](Options&, const Plan::Context& context) {
                       context.require({Op::broadcast, Op::reduce, Op::shift});
                       const Collective& collective = context.collective;
                       return std::make_unique<Plan>(collective.op == Op::shift
                                                         ? neighbor_shift(collective)
                                                         : broadcast_or_reduce(collective));
                     });
}

}  // namespace flitsim
