#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

#include "core/error.h"

namespace flitsim {

/// The most that a file of settings may hold.
inline constexpr std::size_t kMostSettingsBytes = std::size_t{16} << 20U;
/// For a file whose size the caller has checked against the memory.
inline constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();

/// The whole of a file or a pipe. Lines that end in CR alone get LF instead. `if_too_long` is added
/// to the refusal of one that is past the limit.
std::string read_whole_file(const std::filesystem::path& file, const Place& place,
                            std::size_t most_bytes, std::string_view if_too_long = {});

/// Drops the byte-order mark from the start of a file. Throws an InputError if it is not UTF-8.
void begin_text(std::string& start, const Place& place);

/// `read_whole_file`, then `begin_text`.
std::string read_text_file(const std::filesystem::path& file, const Place& place,
                           std::size_t most_bytes = kMostSettingsBytes);

}  // namespace flitsim
