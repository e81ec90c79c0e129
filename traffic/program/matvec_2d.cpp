#include "traffic/program/program.h"

namespace flitsim {
namespace {

/// Rank i*q + j holds a block of the matrix. The last column holds the vector, as blocks 0 to
/// q - 1, and ends with the product, as blocks q to 2q - 1.
Program matvec_2d(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const Rank q = problem.side(2);
  const std::int64_t size = problem.n(kMostQuadratic);
  const Words piece{divide_up(size, q)};
  const SchedulePtr align = make_schedule(ranks, 1, [=](Rank rank, Rank, Step& out) {
    const Rank row = rank / q;
    const Rank holder = (row * q) + q - 1;
    const Rank diagonal = (row * q) + row;
    if (holder == diagonal) return;
    if (rank == holder) out.send(diagonal, out.block(row, piece));
    if (rank == diagonal) out.receive(holder, out.block(row, piece));
  });
  const SchedulePtr spread = along({q, q}, 1, [&](Rank column) {
    return carrying(column,
                    problem.collective(Op::broadcast, problem.line(q, q), piece, column).schedule);
  });
  const SchedulePtr multiply = work_on(ranks, piece.count * piece.count,
                                       [q](Rank rank) { return std::vector<Block>{rank % q}; });
  const Plan reduce = problem.collective(Op::reduce, problem.line(1, q), piece, q - 1);
  const SchedulePtr sum =
      along({q, q}, 0, [&](Rank first) { return carrying(q + (first / q), reduce.schedule); });

  const Term n("n", piece.count * q);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + (t.ts + t.tw * n / sqrt(p)) * log2(p);
  };
  // The first block goes furthest in each of the three phases.
  const auto exact = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + (t.ts + t.tw * n / sqrt(p)) * (log2(p) + 1) +
           (3 * t.th + t.tc * n / sqrt(p)) * log2(p) / 2;
  };
  return {sequence(ranks, {align, spread, multiply, sum}),
          {size, q, static_cast<double>(size * size), 2, textbook, p * power(log2(p), 2)},
          problem.exact_if(problem.layout.is_hypercube(), exact, true),
          piece};
}

}  // namespace

void register_matvec_2d(Registry& registry) {
  registry.add<Program>(
      {"matvec_2d", "matrix times vector, by blocks: align, column broadcast, row reduce"},
      make_program<matvec_2d>);
}

}  // namespace flitsim
