#include "traffic/collective/ring.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/registry.h"
#include "traffic/schedule/compose.h"

namespace flitsim {
namespace {

/// Each rank sends `cargo(rank, step, out)` one place on, in each of `size - 1` steps.
template <class CargoOf>
SchedulePtr pass_round_ring(Rank ranks, const std::vector<RankAxis>& axes, Rank direction,
                            const CargoOf& cargo) {
  std::vector<SchedulePtr> rounds;
  rounds.reserve(axes.size());
  for (const RankAxis& axis : axes) {
    rounds.push_back(make_schedule(ranks, axis.size - 1, [=](Rank rank, Rank step, Step& out) {
      const Rank previous = axis.moved(rank, -direction);
      out.send(axis.moved(rank, direction), cargo(axis, rank, step, out));
      out.receive(previous, cargo(axis, previous, step, out));
    }));
  }
  return sequence(ranks, std::move(rounds));
}

/// A rank passes on what it got last: all that one rank gathered along the earlier axes.
SchedulePtr ring_all_gather(const BlockSizes& blocks, const std::vector<RankAxis>& axes,
                            Rank direction = 1) {
  return pass_round_ring(blocks.count(), axes, direction,
                         [=](const RankAxis& axis, Rank rank, Rank step, const Step& out) {
                           const Rank origin = axis.moved(rank, -direction * step);
                           return out.range(blocks, origin - (origin % axis.stride), axis.stride);
                         });
}

/// Mirrored as well as reversed, so that messages still go up a one-way ring.
SchedulePtr reduce_scatter(const BlockSizes& blocks, const std::vector<RankAxis>& axes) {
  return reversed(ring_all_gather(blocks, axes, -1), Merge::combine);
}

/// Earlier axes have brought a rank the blocks of all sources that differ from it along them, for
/// the destinations that do not. It keeps those for its own position and passes on the rest.
SchedulePtr ring_all_to_all(Rank ranks, const BlockSizes& blocks,
                            const std::vector<RankAxis>& axes) {
  return pass_round_ring(
      ranks, axes, 1, [=](const RankAxis& axis, Rank rank, Rank step, const Step& out) {
        const Rank span = axis.stride * axis.size;
        const Rank ahead = axis.size - 1 - step;
        const Rank first_source = axis.moved(rank, -step) - (rank % axis.stride);
        return out.each(blocks, ahead * (ranks / axis.size), [&](std::int64_t i) {
          const Rank source = first_source + (i % axis.stride);
          i /= axis.stride;
          const Rank destination = (axis.moved(rank, 1 + (i % ahead)) % span) + (i / ahead * span);
          return (source * ranks) + destination;
        });
      });
}

Term count_steps(const FormTerms& t, const std::vector<RankAxis>& axes) {
  if (std::ranges::all_of(axes, [](const RankAxis& axis) { return axis.size == 2; })) {
    return log2(t.p);
  }
  return t.over(axes, [](const Term& k) { return k - 1; });
}

Plan ring_all_reduce(const Collective& collective, const std::vector<RankAxis>& axes, bool linked) {
  const Rank ranks = collective.ranks();
  const BlockSizes pieces = BlockSizes::split(ranks, collective.blocks.of(0));
  const auto formula = [axes](const FormTerms& t) {
    if (axes.size() == 1) return 2 * (t.p - 1) * (t.ts + t.th + t.tw * ceil(t.m / t.p));
    return 2 * (t.ts + t.th) * count_steps(t, axes) + 2 * t.m * t.tw * (t.p - 1) / t.p;
  };
  return {sequence(ranks, {reduce_scatter(pieces, axes), ring_all_gather(pieces, axes)}), pieces,
          form_if(linked && (axes.size() == 1 || pieces.all_equal()), collective, formula)};
}

std::unique_ptr<Plan> build_ring(const Plan::Context& context, const std::vector<RankAxis>& axes,
                                 bool linked) {
  context.require(
      {Op::all_gather, Op::reduce_scatter, Op::all_reduce, Op::all_to_all, Op::barrier});
  return std::make_unique<Plan>(round_each_axis(context.collective, axes, linked));
}

}  // namespace

Plan round_each_axis(const Collective& collective, const std::vector<RankAxis>& axes, bool linked) {
  const BlockSizes& blocks = collective.blocks;
  if (collective.op == Op::all_reduce || collective.op == Op::barrier) {
    return ring_all_reduce(collective, axes, linked);
  }
  if (collective.op == Op::all_to_all) {
    return {ring_all_to_all(collective.ranks(), blocks, axes), blocks,
            form_if(linked, collective, [axes](const FormTerms& t) {
              return (t.ts + t.th + t.m * t.tw * t.p / 2) * count_steps(t, axes);
            })};
  }
  return {collective.op == Op::all_gather ? ring_all_gather(blocks, axes)
                                          : reduce_scatter(blocks, axes),
          blocks, form_if(linked, collective, [axes](const FormTerms& t) {
            if (axes.size() == 1) return t.hop() * (t.p - 1);
            return (t.ts + t.th) * count_steps(t, axes) + t.m * t.tw * (t.p - 1);
          })};
}

std::vector<RankAxis> binary_axes(Rank ranks) {
  std::vector<RankAxis> axes;
  for (Rank stride = 1; stride < ranks; stride *= 2) axes.push_back({2, stride});
  return axes;
}

/// It reverses the bits of each position.
std::vector<Rank> nearest_last(const std::vector<Rank>& ranks) {
  if (!std::has_single_bit(ranks.size())) return ranks;
  const Rank count = std::ssize(ranks);
  std::vector<Rank> order(count);
  for (Rank i = 1; i < count; ++i) order[i] = (order[i / 2] / 2) + (i % 2 * count / 2);
  for (Rank& position : order) position = ranks[position];
  return order;
}

std::vector<RankAxis> near_square(Rank ranks) {
  Rank rows = 1;
  for (Rank candidate = 2; candidate * candidate <= ranks; ++candidate) {
    if (ranks % candidate == 0) rows = candidate;
  }
  if (rows == 1) return Layout(ranks).axes;
  return {{ranks / rows}, {rows, ranks / rows}};
}

void register_ring(Registry& registry) {
  registry.add<Plan>({"ring", "data passes from each rank to the next, p - 1 times"},
                     [](Options&, const Plan::Context& context) {
                       const Layout& layout = context.collective.layout;
                       return build_ring(context, Layout(layout.ranks).axes, layout.is_ring);
                     });
  registry.add<Plan>({"rows_columns", "the ring algorithm along each dimension in turn"},
                     [](Options&, const Plan::Context& context) {
                       const Layout& layout = context.collective.layout;
                       if (layout.axes.size() > 1) {
                         return build_ring(context, layout.axes, layout.is_torus());
                       }
                       return build_ring(context, near_square(layout.ranks), false);
                     });
}

}  // namespace flitsim
