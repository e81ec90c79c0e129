#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace flitsim {

/// One reader of users' input, and what follows it.
struct FuzzTarget {
  std::string name;
  /// Valid inputs.
  std::vector<std::string> seeds;
  /// Throws an InputError if it refuses the input. Anything else that it throws is a fault.
  void (*read)(const std::string& input);
  /// Whether the input is a config, which can be changed setting by setting.
  bool is_config = false;

  /// False if the input was refused. Throws if the refusal would tell a user nothing.
  bool accepts(const std::string& input) const;
};

const std::vector<FuzzTarget>& fuzz_targets();

}  // namespace flitsim
