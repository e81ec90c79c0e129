#pragma once

#include "sim/booksim/translation.h"

namespace flitsim::booksim {

/// The flitsim traffic, as yet without sizes or load, that sends where `pattern` does.
Value translate_pattern(const Value& pattern, const Settings& settings, std::uint32_t nodes,
                        std::vector<std::string>& notes);

}  // namespace flitsim::booksim
