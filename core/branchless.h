#pragma once

#include <concepts>

#include "core/units.h"

namespace flitsim {

/// `condition ? a : b` by arithmetic, for a condition that a processor could not predict.
template <std::integral Number>
constexpr Number choose(bool condition, Number a, Number b) {
  return static_cast<Number>(b ^ ((a ^ b) & -static_cast<Number>(condition)));
}
constexpr Tick choose(bool condition, Tick a, Tick b) {
  return Tick{choose(condition, a.count, b.count)};
}

}  // namespace flitsim
