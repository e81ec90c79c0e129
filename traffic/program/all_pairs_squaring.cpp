#include <algorithm>
#include <cmath>

#include "core/read.h"
#include "traffic/program/program.h"

namespace flitsim {
namespace {

constexpr Option kProduct{"product", Option::Type::text, Option::kOptional,
                          "cannon or dns; by default cannon, unless only dns fits the nodes"};

bool only_dns_fits(Rank ranks) {
  const Rank square = std::llround(std::sqrt(ranks));
  const Rank cube = std::llround(std::cbrt(ranks));
  return square * square != ranks && cube * cube * cube == ranks;
}

/// Both products leave their result where their operands started.
std::unique_ptr<Program> all_pairs_squaring(Options& options, const Problem& problem) {
  const bool by_dns = options.has(kProduct) ? read_choice(options[kProduct], {"cannon", "dns"}) == 1
                                            : only_dns_fits(problem.ranks());
  const Value product = Value::scalar(by_dns ? "dns" : "cannon");
  options.record(kProduct, product);
  std::unique_ptr<Program> program = problem.registry.build<Program>(product, problem).product;
  Theory& theory = program->theory;
  const std::int64_t count = std::max<std::int64_t>(1, ceil_log2(theory.n));
  const auto repeated = [products = Term("products", count)](const Formula& once) -> Formula {
    return [=](const TimeTerms& t) { return products * once(t); };
  };
  program->schedule =
      sequence(problem.ranks(), std::vector(static_cast<std::size_t>(count), program->schedule));
  theory.serial_work *= static_cast<double>(count);
  theory.textbook = repeated(theory.textbook);
  theory.isoefficiency = *theory.isoefficiency * log2(Term("p", problem.ranks()));
  // Cannon's ranks all finish together. DNS's do not, so its products overlap.
  if (by_dns) program->exact.reset();
  if (program->exact) program->exact->formula = repeated(program->exact->formula);
  return program;
}

}  // namespace

void register_all_pairs_squaring(Registry& registry) {
  registry.add<Program>(
      {"all_pairs_squaring", "all shortest paths by log n matrix products", {kProduct}},
      all_pairs_squaring);
}

}  // namespace flitsim
