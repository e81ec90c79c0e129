#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace flitsim {

/// How many seeds a random test tries. FLITSIM_SOAK=100 makes that a hundred times as many.
inline std::uint64_t seeds(std::uint64_t usual) {
  const char* factor = std::getenv("FLITSIM_SOAK");
  return factor == nullptr ? usual : usual * std::stoull(factor);
}

}  // namespace flitsim
