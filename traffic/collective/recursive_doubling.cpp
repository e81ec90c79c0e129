// The algorithms whose partners are 1, 2, 4, ... ranks apart.

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/registry.h"
#include "traffic/collective/ring.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

bool is_power_of_2(Rank ranks) { return std::has_single_bit(static_cast<std::uint64_t>(ranks)); }
std::int64_t rounds(Rank ranks) { return std::bit_width(static_cast<std::uint64_t>(ranks - 1)); }

/// A broadcast or scatter down a binomial tree, farthest child first. Ranks are XORed with the
/// root where their number allows, and otherwise counted from it.
SchedulePtr binomial_tree(const Collective& collective, bool scatters) {
  const Rank ranks = collective.ranks();
  const Rank root = collective.root;
  const bool by_xor = is_power_of_2(ranks);
  const auto actual = [=](Rank place) { return by_xor ? place ^ root : (place + root) % ranks; };
  const auto place_of = [=](Rank rank) {
    return by_xor ? rank ^ root : wrapped(rank - root, ranks);
  };
  const std::int64_t steps = rounds(ranks);
  const auto step_of = [=, blocks = collective.blocks](Rank rank, Rank step, Step& out) {
    const Rank distance = Rank{1} << (steps - 1 - step);
    const Rank place = place_of(rank);
    const Rank child = place | distance;
    if ((place & (distance - 1)) != 0 || child >= ranks) return;
    const Rank first = by_xor ? actual(child) & -distance : actual(child);
    Cargo cargo = scatters ? out.range(blocks, first, std::min(distance, ranks - child))
                           : out.range(blocks, 0);
    if (place == child) {
      out.receive(actual(place - distance), std::move(cargo));
    } else {
      out.send(actual(child), std::move(cargo));
    }
  };
  // A rank joins in when the distance is down to the lowest bit of its place.
  return make_schedule(ranks, steps, step_of, [=](Rank rank) {
    return StepRange{steps - 1 - std::countr_zero(static_cast<std::uint64_t>(place_of(rank))),
                     steps};
  });
}

Plan rooted(const Collective& collective) {
  const Layout& layout = collective.layout;
  const Op op = collective.op;
  const bool scatters = op == Op::scatter || op == Op::gather;
  SchedulePtr schedule = binomial_tree(collective, scatters);
  if (op == Op::reduce) schedule = reversed(schedule, Merge::combine);
  if (op == Op::gather) schedule = reversed(schedule, Merge::replace);
  // The last rank is reached by one message across each bit.
  const auto formula = [=](const FormTerms& t) {
    const Term steps = log2(t.p);
    const Term words = scatters ? t.m * t.tw * (t.p - 1) : 0;
    const Term start = scatters ? t.ts : t.ts + t.m * t.tw;
    if (layout.is_hypercube()) return (scatters ? t.ts + t.th : t.hop()) * steps + words;
    if (layout.is_binary_tree) return (start + t.th * (steps + 1)) * steps + words;
    return start * steps + words + t.th * t.over(layout.axes, [](const Term& k) { return k - 1; });
  };
  const bool holds = layout.is_binary_tree || layout.is_grid_of([](const RankAxis& axis) {
    return is_power_of_2(axis.size) && axis.wrap != Grid::Wrap::one_way;
  });
  return {schedule, collective.blocks, form_if(holds, collective, formula, !layout.is_hypercube())};
}

/// Partners that differ in one bit swap their totals. Those without a partner sit the step out.
SchedulePtr swap_totals(Rank ranks, Rank swapping, const BlockSizes& blocks, Merge from_below) {
  return make_schedule(ranks, rounds(swapping), [=](Rank rank, Rank step, Step& out) {
    const Rank partner = rank ^ (Rank{1} << step);
    if (std::max(rank, partner) >= swapping) return;
    out.send(partner, out.range(blocks, 0));
    out.receive(partner, out.range(blocks, 0), partner < rank ? from_below : Merge::combine);
  });
}

/// The ranks past the last power of 2 hand in their vectors first, and get the result last.
SchedulePtr doubling_all_reduce(Rank ranks, const BlockSizes& blocks) {
  const auto core = static_cast<Rank>(std::bit_floor(static_cast<std::uint64_t>(ranks)));
  SchedulePtr swaps = swap_totals(ranks, core, blocks, Merge::combine);
  if (core == ranks) return swaps;
  const SchedulePtr hand_out = make_schedule(ranks, 1, [=](Rank rank, Rank, Step& out) {
    if (rank >= core) out.receive(rank - core, out.range(blocks, 0));
    if (rank + core < ranks) out.send(rank + core, out.range(blocks, 0));
  });
  return sequence(ranks, {reversed(hand_out, Merge::combine), swaps, hand_out});
}

/// Bruck's all-gather, for any number of ranks: each holds a run of blocks from its own up, and
/// doubles it with the run of the rank just past its end.
SchedulePtr bruck_all_gather(const BlockSizes& blocks) {
  const Rank ranks = blocks.count();
  return make_schedule(ranks, rounds(ranks), [=](Rank rank, Rank step, Step& out) {
    const Rank held = Rank{1} << step;
    const Rank count = std::min(held, ranks - held);
    const Rank from = (rank + held) % ranks;
    out.send(wrapped(rank - held, ranks), out.range(blocks, rank, count));
    out.receive(from, out.range(blocks, from, count));
  });
}

/// Bruck's all-to-all: in step i a block moves 2^i ranks up if its whole journey has that bit.
SchedulePtr bruck_all_to_all(Rank ranks, const BlockSizes& blocks) {
  return make_schedule(ranks, rounds(ranks), [=](Rank rank, Rank step, Step& out) {
    const Rank bit = Rank{1} << step;
    const Rank count = (ranks / (2 * bit) * bit) + std::max<Rank>(0, (ranks % (2 * bit)) - bit);
    const auto cargo = [&](Rank holder) {
      return out.each(blocks, count, [&](std::int64_t i) {
        const Rank source = wrapped(holder - (i % bit), ranks);
        const Rank journey = (i / bit * 2 * bit) + bit + (i % bit);
        return (source * ranks) + ((source + journey) % ranks);
      });
    };
    const Rank from = wrapped(rank - bit, ranks);
    out.send((rank + bit) % ranks, cargo(rank));
    out.receive(from, cargo(from));
  });
}

/// The ops that `round_each_axis` does, with `all_reduce` as a reduce-scatter and an all-gather.
Plan exchange_blocks(const Collective& collective) {
  const Rank ranks = collective.ranks();
  if (is_power_of_2(ranks)) {
    return round_each_axis(collective, binary_axes(ranks), collective.layout.is_hypercube());
  }
  const BlockSizes& blocks = collective.blocks;
  if (collective.op == Op::all_to_all) return {bruck_all_to_all(ranks, blocks), blocks};
  if (collective.op == Op::all_gather) return {bruck_all_gather(blocks), blocks};
  if (collective.op == Op::reduce_scatter) {
    return {reversed(bruck_all_gather(blocks), Merge::combine), blocks};
  }
  const BlockSizes pieces = BlockSizes::split(ranks, blocks.of(0));
  const SchedulePtr gather = bruck_all_gather(pieces);
  return {sequence(ranks, {reversed(gather, Merge::combine), gather}), pieces};
}

/// The halves go to the nearest partner and the smallest pieces to the farthest, so that little
/// crosses the top of a hierarchy.
Plan rabenseifner(const Collective& collective) {
  const Rank ranks = collective.ranks();
  Plan planned = exchange_blocks(collective);
  if (!is_power_of_2(ranks)) return planned;
  std::vector<Rank> members(ranks);
  std::iota(members.begin(), members.end(), 0);
  planned.schedule = side_by_side(ranks, {{nearest_last(members), planned.schedule}});
  return planned;
}

Plan recursive_doubling(const Collective& collective) {
  const Rank ranks = collective.ranks();
  const BlockSizes& blocks = collective.blocks;
  switch (collective.op) {
    case Op::all_gather:
    case Op::reduce_scatter:
    case Op::all_to_all:
      return exchange_blocks(collective);
    case Op::all_reduce:
    case Op::barrier:
    case Op::scan:
      return {collective.op == Op::scan ? swap_totals(ranks, ranks, blocks, Merge::combine_prefix)
                                        : doubling_all_reduce(ranks, blocks),
              blocks, form_if(collective.layout.is_hypercube(), collective, [](const FormTerms& t) {
                return t.hop() * log2(t.p);
              })};
    default:
      return rooted(collective);
  }
}

}  // namespace

void register_recursive_doubling(Registry& registry) {
  registry.add<Plan>({"recursive_doubling",
                      "log p steps, between ranks that differ in one bit",
                      {},
                      {"binomial", "recursive_halving", "hypercube"}},
                     [](Options&, const Plan::Context& context) {
                       context.require({Op::broadcast, Op::reduce, Op::all_gather,
                                        Op::reduce_scatter, Op::all_reduce, Op::scan, Op::scatter,
                                        Op::gather, Op::all_to_all, Op::barrier});
                       return std::make_unique<Plan>(recursive_doubling(context.collective));
                     });
  registry.add<Plan>(
      {"rabenseifner", "a reduce-scatter by halving, then an all-gather by doubling"},
      [](Options&, const Plan::Context& context) {
        context.require({Op::all_reduce, Op::barrier});
        return std::make_unique<Plan>(rabenseifner(context.collective));
      });
}

}  // namespace flitsim
