#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/topology/build.h"
#include "sim/cli/command.h"
#include "sim/config/keys.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

constexpr Argument kKindArgument{
    "KIND", "", "Only this kind, such as topology, routing, switching, traffic or config"};
constexpr Argument kMarkdown{"--markdown", "", "Print a page of Markdown tables"};
/// The config's own sections are listed as if they were components of this kind.
constexpr std::string_view kConfigKind = "config";

std::string_view type_name(Option::Type type) {
  constexpr std::array<std::string_view, 11> kNames{"integer", "real",      "flag", "text",
                                                    "size",    "time",      "node", "file",
                                                    "list",    "component", "any"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::vector<Registry::Entry> everything(const Registry& registry) {
  std::vector<Registry::Entry> entries;
  for (const key::Section& section : key::kSections) {
    ComponentInfo info{
        "top_level", "the keys of a config", {section.keys.begin(), section.keys.end()}};
    const auto* declared = std::ranges::find(key::kTopKeys, section.name, &Option::name);
    if (declared != key::kTopKeys.end()) {
      info.name = declared->name;
      info.help = declared->help;
    } else if (!section.name.empty()) {
      info.name = section.name;
      info.help = key::kPipeline.help;
    }
    entries.push_back({kConfigKind, std::move(info)});
  }
  const std::span<const Option> common = common_topology_options();
  entries.push_back({kConfigKind,
                     {key::kTopology.name,
                      "what every topology takes besides its own options",
                      {common.begin(), common.end()}}});
  for (const Registry::Entry& entry : registry.entries()) {
    if (entry.kind != Command::kKind) entries.push_back(entry);
  }
  return entries;
}

void keep_kind(std::vector<Registry::Entry>& entries, const Value& kind) {
  std::vector<std::string> kinds;
  for (const Registry::Entry& entry : entries) {
    if (kinds.empty() || kinds.back() != entry.kind) kinds.emplace_back(entry.kind);
  }
  std::erase_if(entries, [&](const Registry::Entry& entry) {
    return canonical_name(entry.kind) != canonical_name(kind.text());
  });
  if (entries.empty()) {
    throw InputError(
        fmt::format("unknown kind '{}'; {}", kind.show(), suggest(kind.text(), kinds)));
  }
}

Field fields_of(const ComponentInfo& info) {
  Field options = Field::list();
  for (const Option& option : info.options) {
    const bool required = option.fallback == Option::kRequired;
    const bool has_default = !required && option.fallback != Option::kOptional;
    const Value fallback = has_default ? Value::scalar(std::string(option.fallback)) : Value();
    options.push(Field::object({{"name", option.name},
                                {"type", type_name(option.type)},
                                {"required", required},
                                {"default", Field::settings(fallback)},
                                {"help", option.help}}));
  }
  return Field::object({{"name", info.name},
                        {"aliases", Field::list({info.aliases.begin(), info.aliases.end()})},
                        {"help", info.help},
                        {"options", options}});
}

std::string component_text(const ComponentInfo& info) {
  std::string names(info.name);
  for (const std::string_view alias : info.aliases) names += fmt::format(", {}", alias);
  std::vector<std::vector<std::string>> rows;
  rows.reserve(info.options.size());
  for (const Option& option : info.options) {
    rows.push_back({std::string(option.name), std::string(type_name(option.type)),
                    std::string(option.fallback), std::string(option.help)});
  }
  return fmt::format("  {}: {}\n{}", names, info.help, format_table(rows, "", 6));
}

/// Markdown would take these for emphasis, a tag or the end of a cell.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '*' || letter == '<' || letter == '|') safe += '\\';
    safe += letter;
  }
  return safe;
}

std::string markdown_of(const ComponentInfo& info) {
  std::string text = fmt::format("\n### `{}`", info.name);
  for (const std::string_view alias : info.aliases) text += fmt::format(", `{}`", alias);
  text += fmt::format("\n\n{}\n", escaped(info.help));
  if (info.options.empty()) return text;
  text += "\n| option | type | default | meaning |\n| --- | --- | --- | --- |\n";
  for (const Option& option : info.options) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", option.name, type_name(option.type),
                        option.fallback, escaped(option.help));
  }
  return text;
}

std::string markdown_of(const std::vector<Registry::Entry>& entries) {
  std::string text =
      "# Options\n\n`flitsim list --markdown` writes this page from the options' declarations.\n";
  std::string_view kind;
  for (const Registry::Entry& entry : entries) {
    if (entry.kind != kind) text += fmt::format("\n## {}\n", entry.kind);
    kind = entry.kind;
    text += markdown_of(entry.info);
  }
  return text;
}

class List final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kKindArgument, kMarkdown}; }

  Exit run(const Invocation& invocation) const override {
    std::vector<Registry::Entry> entries = everything(invocation.registry());
    if (invocation.has(kKindArgument)) keep_kind(entries, invocation.value(kKindArgument));
    Field kinds = Field::object();
    std::string text;
    for (auto entry = entries.begin(); entry != entries.end();) {
      const std::string_view kind = entry->kind;
      text += fmt::format("{}{}\n", text.empty() ? "" : "\n", kind);
      Field components = Field::list();
      for (; entry != entries.end() && entry->kind == kind; ++entry) {
        components.push(fields_of(entry->info));
        text += component_text(entry->info);
      }
      kinds.set(kind, std::move(components));
    }
    invocation.print(kinds, invocation.has(kMarkdown) ? markdown_of(entries) : text);
    return Exit::done;
  }
};

}  // namespace

void register_list_command(Registry& registry) {
  add_command<List>(registry, "list", "List every component with its options");
}

}  // namespace flitsim
