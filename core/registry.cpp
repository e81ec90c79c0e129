#include "core/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace flitsim {
namespace {

constexpr std::string_view kTypeKey = "type";

bool answers_to(const ComponentInfo& info, const std::string& canonical) {
  return canonical_name(info.name) == canonical ||
         std::ranges::find(info.aliases, canonical, canonical_name) != info.aliases.end();
}

}  // namespace

const Registry::Entry& Registry::find(std::string_view kind, const Value& spec) const {
  const Value* type = spec.is_map() ? spec.find(kTypeKey) : &spec;
  const bool named = type != nullptr && type->is_scalar();
  const std::string wanted = named ? canonical_name(type->text()) : "";
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.kind != kind) continue;
    if (answers_to(entry.info, wanted)) return entry;
    names.emplace_back(entry.info.name);
  }
  if (!named) {
    throw InputError(spec.place(), fmt::format("expected a {} as NAME or {{type: NAME, ...}}, but "
                                               "found {}. {}",
                                               kind, spec.show(), suggest("", names)));
  }
  throw InputError(type->place(), fmt::format("unknown {} '{}'; {}", kind, type->show(),
                                              suggest(type->text(), names)));
}

void Registry::insert(Entry entry) {
  for (const Entry& other : entries_) {
    if (other.kind == entry.kind && answers_to(other.info, canonical_name(entry.info.name))) {
      throw std::logic_error(fmt::format("{} '{}' is added twice", entry.kind, entry.info.name));
    }
  }
  const auto order = [](const Entry& of) { return std::pair(of.kind, of.info.name); };
  const auto position = std::ranges::upper_bound(entries_, order(entry), {}, order);
  entries_.insert(position, std::move(entry));
}

Options Registry::options_of(const Entry& entry, const Value& spec) {
  Value given = spec.is_map() ? spec : Value::null(spec.place());
  given.erase(kTypeKey);
  return {given, entry.info.options, fmt::format("{} '{}'", entry.kind, entry.info.name)};
}

Value Registry::spec_of(const Entry& entry, const Options& options) {
  Value spec = Value::map(options.place());
  spec.append(std::string(kTypeKey), Value::scalar(std::string(entry.info.name), options.place()));
  for (const auto& [key, value] : options.used().entries()) {
    if (!value.is_null()) spec.append(key, value);
  }
  return spec;
}

}  // namespace flitsim
