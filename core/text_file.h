#pragma once

#include <filesystem>
#include <string>

#include "core/error.h"

namespace flitsim {

/// Drops the byte-order mark from the start of a file. Throws an InputError if it is not UTF-8.
void begin_text(std::string& start, const Place& place);

/// The whole file, after `begin_text`.
std::string read_text_file(const std::filesystem::path& file, const Place& place);

}  // namespace flitsim
