#include "sim/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace flitsim {
namespace {

bool is_option(const Argument& argument) { return argument.name.starts_with('-'); }

CLI::Option* declare(CLI::App& app, const Argument& argument) {
  using Count = Argument::Count;
  const std::string name(argument.name);
  const std::string help(argument.help);
  if (is_option(argument) && argument.value.empty()) {
    return app.add_flag(name)->description(help)->disable_flag_override();
  }
  CLI::Option* option = app.add_option(name)->description(help);
  option->type_name(std::string(argument.value));
  option->required(argument.count == Count::required || argument.count == Count::one_or_more);
  if (argument.count == Count::any || argument.count == Count::one_or_more) {
    option->take_all();
    if (!is_option(argument)) option->expected(1, -1)->allow_extra_args();
  }
  return option;
}

void refuse_unknown_option(const std::vector<std::string>& extras,
                           std::span<const Argument> declared) {
  std::vector<std::string> names;
  for (const Argument& argument : declared) {
    if (is_option(argument)) names.emplace_back(argument.name);
  }
  for (const std::string& word : extras) {
    if (word.starts_with("--")) {
      throw InputError("unknown option '" + word + "'; " + suggest(word, names));
    }
  }
}

}  // namespace

ParsedArguments parse_arguments(const ComponentInfo& command, std::span<const Argument> declared,
                                const std::vector<std::string>& words) {
  const std::string program = "flitsim " + std::string(command.name);
  CLI::App app(std::string(command.help), program);
  std::vector<const CLI::Option*> options;
  for (const Argument& argument : declared) options.push_back(declare(app, argument));
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.help = app.help()};
  } catch (const CLI::ParseError& error) {
    refuse_unknown_option(app.remaining(), declared);
    throw InputError(std::string(error.what()) + ". See '" + program + " --help'");
  }
  ParsedArguments parsed;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    std::vector<std::string> texts = options[i]->results();
    if (is_option(declared[i]) && declared[i].value.empty() && !texts.empty()) texts = {""};
    parsed.given.emplace(declared[i].name, std::move(texts));
  }
  return parsed;
}

}  // namespace flitsim
