#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace flitsim {

/// Where a user wrote something. Any part may be empty.
struct Place {
  /// A file's path, or a word such as "--set". Shared, because every value of a file has one.
  std::shared_ptr<const std::string> source;
  int line = 0;
  /// A dotted config key or a CSV column.
  std::string key;
  /// Whether the file is of a kind in which 0,5 is a half.
  bool decimal_comma = false;
};

/// "mesh.yaml:3: topology.dims", with the empty parts left out.
std::string describe(const Place& place);

/// Something that the user can put right. The command line prints it and exits with 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message);
  InputError(const Place& place, const std::string& message);
};

/// A name without case, spaces, '-' and '_'. Names are equal when these forms are.
std::string canonical_name(std::string_view name);

/// "did you mean 'x'? Allowed: a, b, x". The suggestion is left out when nothing is near.
std::string suggest(std::string_view typed, std::span<const std::string> allowed);

}  // namespace flitsim
