#include <cmath>

#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr double kFloydBytesPerRound = 300;

/// Rank i*q + j holds a block of the distances. In round k it needs part i of column k, which is
/// block 2k*q + i, and part j of row k, which is block (2k + 1)*q + j.
Program floyd(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const Rank q = problem.side(2);
  const std::int64_t size = problem.n(kMostCubic, kFloydBytesPerRound);
  const Words part{divide_up(size, q)};
  const SchedulePtr relax = work_on(ranks, part.count * part.count, [q](Rank rank) {
    return std::vector<Block>{rank / q, q + (rank % q)};
  });
  std::vector<SchedulePtr> rounds;
  for (Rank owner = 0; owner < q; ++owner) {
    const Plan by_row = problem.collective(Op::broadcast, problem.line(1, q), part, owner);
    const Plan by_column = problem.collective(Op::broadcast, problem.line(q, q), part, owner);
    const SchedulePtr round = sequence(
        ranks,
        {along({q, q}, 0, [&](Rank first) { return carrying(first / q, by_row.schedule); }),
         along({q, q}, 1, [&](Rank first) { return carrying(q + first, by_column.schedule); }),
         relax});
    for (std::int64_t k = owner * part.count; k < (owner + 1) * part.count; ++k) {
      rounds.push_back(renamed(round, [k, q](Block block) { return (2 * k * q) + block; }));
    }
  }

  const Term n("n", part.count * q);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 3) / p + n * (t.ts + t.tw * n / sqrt(p)) * log2(p);
  };
  // A sender does not wait for its receivers, so th counts only where the owners change, and in
  // the last round.
  const auto exact = [=](const TimeTerms& t) { return textbook(t) + 4 * t.th * (sqrt(p) - 1); };
  return {sequence(ranks, std::move(rounds)),
          {size, q, std::pow(size, 3), 3, textbook, p * sqrt(p) * power(log2(p), 3)},
          problem.exact_if(problem.layout.is_hypercube(), exact),
          part};
}

}  // namespace

void register_floyd(Registry& registry) {
  registry.add<Program>({"floyd", "all shortest paths: n rounds of row and column broadcast"},
                        make_program<floyd>);
}

}  // namespace flitsim
