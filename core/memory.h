#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "core/error.h"

namespace flitsim {

/// The least of the machine's memory and the limits set on this process and its control group.
double usable_memory();

/// Throws an InputError that names the limit if `what` would need more than `usable_memory`.
void require_memory(double bytes, std::string_view what, const Place& place = {});

/// The same for a table that is kept in memory, before it is parsed. Returns how many lines it has.
std::size_t require_memory_for_lines(const std::filesystem::path& file, double bytes_each,
                                     std::string_view what);

}  // namespace flitsim
