#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/cli/command.h"

namespace flitsim {

struct ParsedArguments {
  Invocation::Given given;
  /// Set instead if `--help` was given.
  std::optional<std::string> help;
};

/// Matches the words after a command's name to its arguments, or throws an InputError.
ParsedArguments parse_arguments(const ComponentInfo& command, std::span<const Argument> declared,
                                const std::vector<std::string>& words);

}  // namespace flitsim
