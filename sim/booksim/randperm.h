#pragma once

#include <cstdint>
#include <vector>

namespace flitsim::booksim {

/// By source, the destinations of BookSim's `randperm` with this seed. O(nodes log nodes).
std::vector<std::uint32_t> randperm(std::uint32_t nodes, std::int64_t seed);

}  // namespace flitsim::booksim
