#pragma once

#include <random>
#include <string>

#include "tests/fuzz/targets.h"

namespace flitsim {

/// The input with a change that a person or a broken transfer might make: an extreme value, a line
/// moved or lost, a stray byte or, in a config, another component or option.
std::string mutate(const FuzzTarget& target, std::string input, std::mt19937& random);

}  // namespace flitsim
