// Rank i*q + j starts with block i*q + j of A and block p + i*q + j of B.

#include <algorithm>
#include <cmath>

#include "core/read.h"
#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr Option kSkew{"skew", Option::Type::text, Option::kOptional,
                       "direct (one message for each block) or neighbor (shifts of one place); by "
                       "default direct, unless a torus stores and forwards"};

/// One of the two matrices. A's blocks move along the rows, and B's along the columns.
struct Operand {
  RankAxis axis;
  /// The other axis. A line's place on it is its skew.
  RankAxis across;
  Block first = 0;
  Words size;

  /// The block that starts `ahead` places along from the rank.
  Block block(Rank rank, Rank ahead) const { return first + axis.moved(rank, ahead); }
  /// The rank passes on the block from `ahead`, and takes the one from `by` places beyond it.
  void shift(Rank rank, Rank ahead, Rank by, Step& out) const {
    out.send(axis.moved(rank, -by), out.block(block(rank, ahead), size));
    out.receive(axis.moved(rank, by), out.block(block(rank, ahead + by), size));
  }
};

/// Each block goes straight to its place, or else a line turns the shorter way from neighbour to
/// neighbour. Every line then makes half a turn and its ranks keep the blocks that they need: a
/// line that stopped early would run ahead, and send to ranks that are still receiving.
SchedulePtr skew(Rank ranks, const Operand& operand, bool by_neighbors) {
  const Rank q = operand.axis.size;
  return make_schedule(ranks, by_neighbors ? q / 2 : 1, [=](Rank rank, Rank step, Step& out) {
    const Rank distance = operand.across.position(rank);
    const Rank direction = 2 * distance <= q ? 1 : -1;
    if (by_neighbors) {
      operand.shift(rank, step * direction, direction, out);
    } else if (distance > 0) {
      operand.shift(rank, 0, distance, out);
    }
  });
}

/// A line of a torus sends all its blocks one way round, so they hold each other up for longer than
/// on a mesh. B's block therefore follows as soon as A's has left, and its startup hides that wait.
SchedulePtr overlapped_skew(Rank ranks, const Operand& a, const Operand& b) {
  return make_schedule(ranks, 1, [=](Rank rank, Rank /*step*/, Step& out) {
    const auto first_send = static_cast<std::uint32_t>(out.operations.size());
    if (a.across.position(rank) > 0) a.shift(rank, 0, a.across.position(rank), out);
    if (b.across.position(rank) == 0) return;
    const auto second_send = static_cast<std::uint32_t>(out.operations.size());
    b.shift(rank, 0, b.across.position(rank), out);
    if (second_send != first_send) out.dependencies.push_back({first_send, second_send});
  });
}

std::unique_ptr<Program> cannon(Options& options, const Problem& problem) {
  const Rank ranks = problem.ranks();
  const Rank q = problem.side(2);
  const std::int64_t size = problem.n(kMostCubic);
  const std::int64_t side = divide_up(size, q);
  const Operand a{{q, 1}, {q, q}, 0, Words{side * side}};
  const Operand b{a.across, a.axis, ranks, a.size};
  const auto is_ring = [](const RankAxis& axis) { return axis.wrap == Grid::Wrap::both_ways; };
  const std::vector<RankAxis>& axes = problem.layout.axes;
  const bool on_torus = problem.layout.is_grid_of(is_ring) && axes.size() == 2 && axes[0].size == q;
  // Up to three a side, no block is more than one link from its place.
  const bool by_neighbors = options.has(kSkew)
                                ? read_choice(options[kSkew], {"direct", "neighbor"}) == 1
                                : on_torus && (problem.store_and_forward || q <= 3);
  const SchedulePtr alignment =
      on_torus && !by_neighbors
          ? overlapped_skew(ranks, a, b)
          : sequence(ranks, {skew(ranks, a, by_neighbors), skew(ranks, b, by_neighbors)});
  // Multiply, shift A, shift B, and so on to the last multiplication.
  const SchedulePtr rounds =
      make_schedule(ranks, (3 * q) - 2, [=](Rank rank, Rank step, Step& out) {
        const auto ahead = [&](const Operand& of) { return of.across.position(rank) + (step / 3); };
        if (step % 3 == 0) {
          out.compute(side * side * side, {a.block(rank, ahead(a)), b.block(rank, ahead(b))});
        } else {
          const Operand& moving = step % 3 == 1 ? a : b;
          moving.shift(rank, ahead(moving), 1, out);
        }
      });

  const Term n("n", side * q);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 3) / p + 2 * sqrt(p) * (t.ts + t.tw * power(n, 2) / p);
  };
  const auto exact = [=](const TimeTerms& t) {
    return t.tc * power(n, 3) / p +
           2 * (floor(sqrt(p) / 2) + sqrt(p) - 1) * (t.ts + t.th + t.tw * power(n, 2) / p);
  };
  return std::make_unique<Program>(Program{sequence(ranks, {alignment, rounds}),
                                           {size, q, std::pow(size, 3), 3, textbook, p * sqrt(p)},
                                           problem.exact_if(on_torus && by_neighbors, exact),
                                           a.size});
}

}  // namespace

void register_cannon(Registry& registry) {
  registry.add<Program>(
      {"cannon", "matrix product on a square: skew, then multiply and shift", {kSkew}}, cannon);
}

}  // namespace flitsim
