#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/value.h"

namespace flitsim {

/// One setting, declared once beside its use. `flitsim list`, the reference and the check for
/// unknown keys all read this.
struct Option {
  enum class Type : std::uint8_t {
    integer,
    real,
    flag,
    text,
    size,
    time,
    node,
    file,
    list,
    component,
    any
  };
  static constexpr std::string_view kRequired = "(required)";
  static constexpr std::string_view kOptional = "(optional)";

  std::string_view name;
  Type type;
  /// The default as a user would type it (a scalar), `kRequired` or `kOptional`.
  std::string_view fallback;
  std::string_view help;
};

/// A map of settings, checked against its declarations and completed with their defaults.
class Options {
 public:
  /// `given` is a map, or null for no settings. Throws on an unknown key, suggesting the nearest,
  /// and on a missing required one. A key set to null counts as not given. `owner` names the thing
  /// in messages, such as "topology 'mesh'".
  Options(const Value& given, std::span<const Option> declared, std::string_view owner);

  /// The value given, or the default. Null for an optional setting that was not given.
  const Value& operator[](const Option& option) const;
  /// Whether the user set it.
  bool has(const Option& option) const;
  /// The place of the whole map.
  const Place& place() const { return used_.place(); }

  /// Records the value really used: a computed default, or a nested component's full settings.
  void record(const Option& option, Value used);
  /// Every setting used, defaults included. Reading it again gives the same thing.
  const Value& used() const { return used_; }

 private:
  Value used_;
  std::vector<std::string_view> given_;
};

}  // namespace flitsim
