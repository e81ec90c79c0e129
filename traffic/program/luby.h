#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// Each vertex's neighbours, in order.
using Adjacency = std::vector<std::vector<std::uint32_t>>;

/// The graph that the seed stands for: `vertices * degree / 2` pairs drawn at random, less the
/// loops and repeats.
Adjacency random_graph(std::int64_t vertices, std::int64_t degree, std::uint64_t seed);

}  // namespace flitsim
