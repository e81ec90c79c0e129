// libFuzzer's entry points. FLITSIM_FUZZ names the target, and libFuzzer takes the arguments.

#include <cstdlib>
#include <iostream>

#include "tests/fuzz/mutate.h"

namespace {

const flitsim::FuzzTarget& choose_target() {
  const char* name = std::getenv("FLITSIM_FUZZ");  // NOLINT(concurrency-mt-unsafe)
  for (const flitsim::FuzzTarget& target : flitsim::fuzz_targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  std::cerr << "Set FLITSIM_FUZZ to one of:\n";
  for (const auto& target : flitsim::fuzz_targets()) std::cout << target.name << '\n';
  std::cout.flush();
  std::_Exit(2);
}

const flitsim::FuzzTarget& target() {
  static const flitsim::FuzzTarget& chosen = choose_target();
  return chosen;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target().accepts({data, size});
  return 0;
}

/// Starts afresh from a seed now and then, so no corpus is needed.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::mt19937 random(seed);
  if (random() % (target().is_config ? 16 : 2) == 0) return LLVMFuzzerMutate(data, size, most);
  const std::vector<std::string>& seeds = target().seeds;
  const std::string input =
      random() % 16 == 0 || size < 2 ? seeds[random() % seeds.size()] : std::string(data, size);
  return flitsim::mutate(target(), input, random).copy(data, most);
}
// NOLINTEND(readability-identifier-naming)
