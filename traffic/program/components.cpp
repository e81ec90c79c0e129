#include "traffic/program/program.h"

namespace flitsim {
namespace {

/// Each rank finds the spanning forest of its n/p rows. Merging two takes n operations, so the way
/// up the tree is a reduction of n words.
Program components(const Problem& problem) {
  const Rank ranks = problem.ranks();
  const std::int64_t size = problem.n(kMostQuadratic);
  const std::int64_t rows = divide_up(size, ranks);
  const Words forest{rows * ranks};

  const Term n("n", forest.count);
  const Term p("p", ranks);
  const auto textbook = [=](const TimeTerms& t) {
    return t.tc * power(n, 2) / p + (t.ts + (t.tw + t.tc) * n) * log2(p);
  };
  const auto exact = [=](const TimeTerms& t) { return textbook(t) + t.th * log2(p); };
  return {
      sequence(ranks, {work_on(ranks, rows * forest.count),
                       problem.collective(Op::reduce, problem.layout, forest).schedule}),
      {size, ranks, static_cast<double>(size * size), 2, textbook, power(p, 2) * power(log2(p), 2)},
      problem.exact_if(problem.layout.is_hypercube(), exact),
      forest};
}

}  // namespace

void register_components(Registry& registry) {
  registry.add<Program>({"components", "connected components: local forests merged up a tree"},
                        make_program<components>);
}

}  // namespace flitsim
