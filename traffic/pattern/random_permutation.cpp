#include "core/random.h"
#include "core/read.h"
#include "core/setting.h"
#include "traffic/pattern/permutation.h"

namespace flitsim {
namespace {

constexpr Option kSeed{"seed", Option::Type::integer, Option::kOptional,
                       "fixes the permutation whatever the config's seed"};

std::unique_ptr<Permutation> build_random_permutation(Options& options,
                                                      const Permutation::Context& context) {
  const std::uint64_t seed = options.has(kSeed)
                                 ? static_cast<std::uint64_t>(read_integer(options[kSeed], 0))
                                 : context.setting.seed;
  auto permutation = context.tabulate([](std::uint32_t address) { return address; });
  Random(seed, 0, Purpose::permutation).shuffle(permutation->destinations);
  return permutation;
}

}  // namespace

void register_random_permutation(Registry& registry) {
  registry.add<Permutation>({"random", "one permutation, drawn before the run", {kSeed}},
                            build_random_permutation);
}

}  // namespace flitsim
