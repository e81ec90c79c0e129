#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/config/value.h"
#include "core/registry.h"

namespace flitsim {

/// Settings that have been read but not yet checked.
struct Config {
  /// A map.
  Value root = Value::map();
  /// Where the relative paths inside it start.
  std::filesystem::path directory;
};

/// Reads a YAML file, or for "-" standard input, whose paths start at the working directory.
Config read_config(const std::filesystem::path& file);
/// Reads one YAML document, with anchors and merge keys resolved. `source` names it in places.
Value parse_yaml(const std::string& text, const std::string& source);
/// The same for text from the command line, whose values are all placed at or under `place`.
Value parse_yaml_argument(const std::string& text, const Place& place);
/// The value as a YAML document that `parse_yaml` reads back.
std::string to_yaml(const Value& value);

/// Merges maps key by key; anything else replaces. A key of `overlay` may be a dotted path, and a
/// number in a path reaches into a list. Changing a component's type drops the inherited options
/// that the new type lacks.
void merge(Value& base, const Value& overlay, const Registry& registry);
/// Merges `value` into `root` at a dotted path such as "traffic.list.0.size".
void merge_at(Value& root, std::string_view path, const Value& value, const Registry& registry);
/// Applies "key.path=YAML", as `--set` gives it.
void apply_override(Value& root, const std::string& assignment, const Registry& registry);

}  // namespace flitsim
