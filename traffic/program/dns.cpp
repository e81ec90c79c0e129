// Rank (k*q + i)*q + j multiplies A(i,k) by B(k,j). Plane 0 starts with A(i,j) as block i*q + j,
// and ends with C. B's blocks are numbered after A's, and C's after B's.

#include <cmath>

#include "traffic/program/program.h"

namespace flitsim {
namespace {

/// Each rank of plane 0 sends a block to the plane that its place on `axis` names.
SchedulePtr lift(Rank q, RankAxis axis, Block first, Words size) {
  return make_schedule(q * q * q, 1, [=](Rank rank, Rank, Step& out) {
    const Rank base = rank % (q * q);
    const Rank target = base + (axis.position(rank) * q * q);
    if (target == base) return;
    if (rank == base) out.send(target, out.block(first + base, size));
    if (rank == target) out.receive(base, out.block(first + base, size));
  });
}

Program dns(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const Rank side = problem.side(3);
  const Rank plane = side * side;
  const std::vector<Rank> shape{side, side, side};
  const std::int64_t size = problem.n(kMostCubic);
  const std::int64_t width = divide_up(size, side);
  const Words block{width * width};
  const auto of_a = [=](Rank rank) { return (rank % plane / side * side) + (rank / plane); };
  const auto of_b = [=](Rank rank) { return plane + (rank / plane * side) + (rank % side); };
  const auto spread = [&](std::size_t dimension, Rank stride, const auto& block_of) {
    return along(shape, dimension, [&](Rank first) {
      const Layout line = problem.line(stride, side);
      return carrying(block_of(first),
                      problem.collective(Op::broadcast, line, block, first / plane).schedule);
    });
  };
  const SchedulePtr multiply = work_on(ranks, block.count * width, [=](Rank rank) {
    return std::vector<Block>{of_a(rank), of_b(rank)};
  });
  const Plan reduce = problem.collective(Op::reduce, problem.line(plane, side), block);
  const SchedulePtr sum =
      along(shape, 2, [&](Rank first) { return carrying((2 * plane) + first, reduce.schedule); });

  const Term n("n", width * side);
  const Term p("p", ranks);
  const Term q("q", side);
  const Term m = power(n, 2) / power(q, 2);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 3) / p + (t.ts + t.tw * m) * log2(p);
  };
  // The last plane is the furthest from plane 0, both ways.
  const auto exact = [=](const TimeTerms& t) {
    return t.tc * power(n, 3) / p + (t.ts + t.tw * m) * (log2(p) + 2) +
           (4 * t.th + t.tc * m) * log2(q);
  };
  return {sequence(ranks, {lift(side, {side, 1}, 0, block), lift(side, {side, side}, plane, block),
                           spread(0, 1, of_a), spread(1, side, of_b), multiply, sum}),
          {size, side, std::pow(size, 3), 3, textbook, p * power(log2(p), 3)},
          problem.exact_if(problem.layout.is_hypercube(), exact, true),
          block};
}

}  // namespace

void register_dns(Registry& registry) {
  registry.add<Program>({"dns", "matrix product on a cube: move, broadcast, multiply, reduce"},
                        make_program<dns>);
}

}  // namespace flitsim
