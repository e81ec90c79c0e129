#include "core/config/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace flitsim {
namespace {

Place place_of(const Option& option, Place map) {
  map.key += fmt::format("{}{}", map.key.empty() ? "" : ".", option.name);
  return map;
}

void check_keys(const Value& given, std::span<const Option> declared, std::string_view owner) {
  std::vector<std::string> names;
  for (const Option& option : declared) names.emplace_back(option.name);
  std::vector<bool> seen(names.size());
  for (const auto& [key, value] : given.entries()) {
    const auto found = std::ranges::find(names, canonical_name(key), canonical_name);
    if (found == names.end() && value.is_null() && key.find(':') != std::string::npos) {
      throw InputError(value.place(), fmt::format("'{}' needs a space after its colon",
                                                  Value::scalar(key).show()));
    }
    if (found == names.end()) {
      throw InputError(value.place(),
                       fmt::format("unknown key '{}' for {}; {}", Value::scalar(key).show(), owner,
                                   names.empty() ? "it takes no options" : suggest(key, names)));
    }
    if (seen[found - names.begin()]) {
      throw InputError(value.place(), fmt::format("the key '{}' is given twice", *found));
    }
    seen[found - names.begin()] = true;
  }
}

}  // namespace

Options::Options(const Value& given, std::span<const Option> declared, std::string_view owner)
    : used_(Value::map(given.place())) {
  if (!given.is_null() && !given.is_map()) given.reject(fmt::format("a map of keys for {}", owner));
  check_keys(given, declared, owner);
  // Every option gets an entry now, so that `record` never moves a value that a caller holds.
  for (const Option& option : declared) {
    const Value* value = given.find(option.name);
    if (value != nullptr && !value->is_null()) {
      given_.push_back(option.name);
      used_.append(std::string(option.name), *value);
    } else if (option.fallback == Option::kRequired) {
      throw InputError(given.place(),
                       fmt::format("{} needs the key '{}' ({})", owner, option.name, option.help));
    } else {
      const Place place = place_of(option, given.place());
      used_.append(std::string(option.name),
                   option.fallback == Option::kOptional
                       ? Value::null(place)
                       : Value::scalar(std::string(option.fallback), place));
    }
  }
}

const Value& Options::operator[](const Option& option) const {
  const Value* value = used_.find(option.name);
  if (value == nullptr) throw std::logic_error(fmt::format("undeclared option {}", option.name));
  return *value;
}

bool Options::has(const Option& option) const {
  return std::ranges::find(given_, option.name) != given_.end();
}

void Options::record(const Option& option, Value used) { used_.set(option.name, std::move(used)); }

}  // namespace flitsim
