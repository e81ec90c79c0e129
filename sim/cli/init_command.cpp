#include <fmt/core.h>

#include <filesystem>

#include "sim/cli/command.h"
#include "sim/config/example_files.h"
#include "sim/output/output_file.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

namespace fs = std::filesystem;

constexpr Argument kExample{"EXAMPLE", "", "Which example to write (default: starter)"};
constexpr Argument kList{"--list", "", "List the examples, and write nothing"};
constexpr Argument kInitOut{"--out", "DIR", "Where to write (default: the working directory)"};

bool is_config(const ExampleFile& file) {
  return file.path.ends_with(".yaml") || file.path.ends_with(".cfg");
}

std::string name_of(const ExampleFile& config) { return fs::path(config.path).replace_extension(); }

/// The first sentence of the comment that every example starts with.
std::string summary_of(const ExampleFile& config) {
  std::string comment;
  for (std::string_view rest = config.text; rest.starts_with("# ") || rest.starts_with("// ");) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    comment += line.substr(line.find(' '));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  if (comment.ends_with('.')) comment += ' ';
  return comment.substr(0, comment.find(". ")).erase(0, 1);
}

/// The folder and the extension may be left out.
const ExampleFile& find_example(const std::string& typed) {
  std::vector<std::string> names;
  std::vector<const ExampleFile*> found;
  for (const ExampleFile& file : example_files()) {
    if (!is_config(file)) continue;
    names.push_back(name_of(file));
    const fs::path path(file.path);
    for (const fs::path& form : {path, path.filename(), path.stem(), fs::path(names.back())}) {
      if (canonical_name(form.string()) == canonical_name(typed)) found.push_back(&file);
    }
  }
  if (found.empty()) {
    throw InputError(fmt::format("unknown example '{}'; {}", Value::scalar(typed).show(),
                                 suggest(typed, names)));
  }
  if (found.front() != found.back()) {
    throw InputError(fmt::format("'{}' could be {} or {}; give the folder too", typed,
                                 name_of(*found.front()), name_of(*found.back())));
  }
  return *found.front();
}

/// The config, then the data files beside it that it names.
std::vector<ExampleFile> files_of(const ExampleFile& config) {
  std::vector<ExampleFile> files{config};
  for (const ExampleFile& file : example_files()) {
    const fs::path path(file.path);
    if (!is_config(file) && path.parent_path() == fs::path(config.path).parent_path() &&
        config.text.find(path.filename().string()) != std::string_view::npos) {
      files.push_back(file);
    }
  }
  return files;
}

void list_examples(const Invocation& invocation) {
  Field examples = Field::list();
  std::vector<std::vector<std::string>> rows;
  for (const ExampleFile& file : example_files()) {
    if (!is_config(file)) continue;
    rows.push_back({name_of(file), summary_of(file)});
    examples.push(Field::object({{"name", name_of(file)}, {"summary", summary_of(file)}}));
  }
  invocation.print(Field::object({{"examples", examples}}), format_table(rows));
}

void write_example(const Invocation& invocation) {
  const std::vector<ExampleFile> files =
      files_of(find_example(invocation.has(kExample) ? invocation.text(kExample) : "starter"));
  const fs::path directory = invocation.text(kInitOut);
  const auto target = [&](const ExampleFile& file) {
    return directory / fs::path(file.path).filename();
  };
  for (const ExampleFile& file : files) {
    if (fs::exists(fs::symlink_status(target(file)))) {
      throw InputError(fmt::format("'{}' exists, so nothing was written. Move it, or use --out DIR",
                                   target(file).string()));
    }
  }
  if (!directory.empty()) make_directory(directory);

  FileContents contents;
  Field written = Field::list();
  std::string text;
  for (const ExampleFile& file : files) {
    contents.emplace_back(target(file), file.text);
    written.push(target(file).string());
    text += fmt::format("wrote {}\n", target(file).string());
  }
  write_files(contents);
  invocation.print(Field::object({{"files", written}}), text);
}

class Init final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kExample, kList, kInitOut}; }

  Exit run(const Invocation& invocation) const override {
    if (invocation.has(kSetArgument)) {
      invocation.log().warn("'init' writes an example as it is, so --set has no effect");
    }
    if (invocation.has(kList)) {
      list_examples(invocation);
    } else {
      write_example(invocation);
    }
    return Exit::done;
  }
};

}  // namespace

void register_init_command(Registry& registry) {
  add_command<Init>(registry, "init", "Write a commented config to start from, or another example");
}

}  // namespace flitsim
