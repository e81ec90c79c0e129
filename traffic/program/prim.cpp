#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr double kPrimBytesPerRound = 600;

/// Each rank holds n/p columns. In round k it finds its nearest vertex, block k, and the ranks
/// agree on the nearest of all. Dijkstra's algorithm differs only in what it calls near.
Program nearest_vertex_rounds(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t size = problem.n(kMostCubic, kPrimBytesPerRound);
  const std::int64_t columns = divide_up(size, ranks);
  const SchedulePtr round =
      sequence(ranks, {work_on(ranks, columns),
                       problem.collective(Op::reduce, problem.layout, Words{1}).schedule,
                       problem.collective(Op::broadcast, problem.layout, Words{1}).schedule});
  std::vector<SchedulePtr> rounds;
  rounds.reserve(static_cast<std::size_t>(columns * ranks));
  for (Block k = 0; k < columns * ranks; ++k) rounds.push_back(carrying(k, round));

  const Term n("n", columns * ranks);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + 2 * n * (t.ts + t.tw) * log2(p);
  };
  const auto exact = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + n * (2 * (t.ts + t.th + t.tw) + t.tc) * log2(p);
  };
  return {
      sequence(ranks, std::move(rounds)),
      {size, ranks, static_cast<double>(size * size), 2, textbook, power(p, 2) * power(log2(p), 2)},
      problem.exact_if(problem.layout.is_hypercube(), exact),
      Words{1}};
}

}  // namespace

void register_prim(Registry& registry) {
  registry.add<Program>({"prim", "minimum spanning tree: n rounds of reduce and broadcast"},
                        make_program<nearest_vertex_rounds>);
  registry.add<Program>({"dijkstra", "paths from one source: n rounds of reduce and broadcast"},
                        make_program<nearest_vertex_rounds>);
}

}  // namespace flitsim
