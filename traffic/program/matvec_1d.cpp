#include <numeric>

#include "traffic/program/program.h"

namespace flitsim {
namespace {

/// Rank r holds n/p rows and block r of the vector, and needs the whole vector.
Program matvec_1d(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t size = problem.n(kMostQuadratic);
  const std::int64_t rows = divide_up(size, ranks);
  const Plan gather = problem.collective(Op::all_gather, problem.layout, Words{rows});
  const SchedulePtr multiply = work_on(ranks, rows * rows * ranks, [ranks](Rank) {
    std::vector<Block> vector(static_cast<std::size_t>(ranks));
    std::iota(vector.begin(), vector.end(), 0);
    return vector;
  });

  const Term n("n", rows * ranks);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + t.ts * log2(p) + t.tw * n;
  };
  // Wherever the all-gather has a form, all ranks finish it together.
  const auto exact = [=, form = gather.form](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + form->formula(t);
  };
  return {sequence(ranks, {gather.schedule, multiply}),
          {size, ranks, static_cast<double>(size * size), 2, textbook, power(p, 2)},
          problem.exact_if(gather.form.has_value(), exact),
          gather.schedule->largest_message(0)};
}

}  // namespace

void register_matvec_1d(Registry& registry) {
  registry.add<Program>({"matvec_1d", "matrix times vector, by rows: an all-gather"},
                        make_program<matvec_1d>);
}

}  // namespace flitsim
