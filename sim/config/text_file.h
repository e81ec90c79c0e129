#pragma once

#include <filesystem>
#include <string>

#include "core/value.h"

namespace flitsim {

/// The whole of a file or a pipe, of at most 16 MiB. Lines that end in CR alone get LF instead.
/// `if_too_long` is added to the refusal of a longer one.
std::string read_whole_file(const std::filesystem::path& file, const Place& place,
                            const std::string& if_too_long = "");

}  // namespace flitsim
