#include "core/registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace flitsim {
namespace {

constexpr std::string_view kTypeKey = "type";

bool declares(const ComponentInfo& info, std::string_view key) {
  return std::ranges::any_of(info.options, [&](const Option& option) {
    return canonical_name(option.name) == canonical_name(key);
  });
}

bool is_component(const Option& option) { return option.type == Option::Type::component; }

/// Refuses an option of one of the component's parts that stands beside that part's name.
void reject_stray_option(std::span<const Registry::Entry> entries, const ComponentInfo& owner,
                         const Value& spec) {
  for (const Option& option : owner.options | std::views::filter(is_component)) {
    const Value* given = spec.find(option.name);
    const Value* name = given != nullptr && given->is_map() ? given->find(kTypeKey) : given;
    if (name == nullptr || !name->is_scalar()) continue;
    for (const Registry::Entry& part : entries) {
      if (!part.info.answers_to(canonical_name(name->text()))) continue;
      for (const auto& [key, value] : spec.entries()) {
        if (declares(owner, key) || !declares(part.info, key)) continue;
        throw InputError(value.place(),
                         fmt::format("the key '{0}' belongs to '{1}'; write {2}: {{type: {1}, "
                                     "{0}: {3}}}",
                                     key, part.info.name, option.name, value.show()));
      }
    }
  }
}

/// Refuses the name of a part, such as a permutation, in place of the component that is named
/// after the part's kind.
void reject_bare_part(std::span<const Registry::Entry> entries, std::string_view kind,
                      const Value& type) {
  for (const Registry::Entry& part : entries) {
    if (!part.info.answers_to(canonical_name(type.text()))) continue;
    for (const Registry::Entry& owner : entries) {
      if (owner.kind != kind || owner.info.name != part.kind) continue;
      const auto option = std::ranges::find_if(owner.info.options, is_component);
      if (option == owner.info.options.end()) continue;
      throw InputError(
          type.place(),
          fmt::format("unknown {0} '{1}', which is a {2}; write {{type: {2}, {3}: {1}}}", kind,
                      type.show(), part.kind, option->name));
    }
  }
}

}  // namespace

bool ComponentInfo::answers_to(const std::string& canonical) const {
  return canonical_name(name) == canonical ||
         std::ranges::find(aliases, canonical, canonical_name) != aliases.end();
}

void ComponentInfo::add_options(std::span<const Option> more) {
  for (const Option& option : more) {
    if (!declares(*this, option.name)) options.push_back(option);
  }
}

const Registry::Entry& Registry::find(std::string_view kind, const Value& spec) const {
  const Value* type = spec.is_map() ? spec.find(kTypeKey) : &spec;
  const bool named = type != nullptr && type->is_scalar();
  const std::string wanted = named ? canonical_name(type->text()) : "";
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.kind != kind) continue;
    if (entry.info.answers_to(wanted)) {
      reject_stray_option(entries_, entry.info, spec);
      return entry;
    }
    names.emplace_back(entry.info.name);
  }
  if (!named) {
    const char* article = kind.find_first_of("aeiou") == 0 ? "an" : "a";
    throw InputError(spec.place(), fmt::format("expected {} {} as NAME or {{type: NAME, ...}}, but "
                                               "found {}. {}",
                                               article, kind, spec.show(), suggest("", names)));
  }
  reject_bare_part(entries_, kind, *type);
  throw InputError(type->place(), fmt::format("unknown {} '{}'; {}", kind, type->show(),
                                              suggest(type->text(), names)));
}

void Registry::insert(Entry entry) {
  const std::string name = canonical_name(entry.info.name);
  for (const Entry& other : std::ranges::equal_range(entries_, entry.kind, {}, &Entry::kind)) {
    if (other.info.answers_to(name)) {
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
