#pragma once

#include <cstddef>
#include <string_view>

namespace flitsim {

/// The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b);

}  // namespace flitsim
