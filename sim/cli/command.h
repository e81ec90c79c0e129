#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/value.h"
#include "core/registry.h"
#include "sim/config/config.h"
#include "sim/fields/field.h"
#include "sim/output/log.h"

// A command is one file, sim/cli/NAME_command.cpp, which the build finds by its function
//
//   void register_NAME_command(Registry& registry) { add_command<Name>(registry, "NAME", "help"); }

namespace flitsim {

struct Findings;

/// The program's exit codes. An InputError that leaves a command gives `bad_input`.
enum class Exit : std::uint8_t { done = 0, check_failed = 1, bad_input = 2, deadlocked = 3 };

/// One argument of a command. Every command also takes `--set` and `--json`.
struct Argument {
  enum class Count : std::uint8_t { optional, required, any, one_or_more };

  /// "CONFIG" is positional; "--out" is an option.
  std::string_view name;
  /// What the help calls an option's value, such as "DIR". An option without one is a flag.
  std::string_view value;
  std::string_view help;
  Count count = Count::optional;
};

inline constexpr Argument kConfigArgument{"CONFIG", "", "The YAML config",
                                          Argument::Count::required};
inline constexpr Argument kSetArgument{"--set", "KEY=VALUE",
                                       "Change a setting, as in traffic.load=0.3; VALUE is YAML",
                                       Argument::Count::any};
inline constexpr Argument kJsonArgument{"--json", "", "Print one JSON object instead of text"};

/// One use of a command: its arguments, and where its output goes.
class Invocation {
 public:
  /// By the argument's name. A flag that was given has one empty text.
  using Given = std::map<std::string, std::vector<std::string>, std::less<>>;

  Invocation(const Registry& registry, Given given, std::ostream& out, Log& log);

  const Registry& registry() const { return registry_; }
  Log& log() const { return log_; }

  bool has(const Argument& argument) const { return !texts(argument).empty(); }
  const std::vector<std::string>& texts(const Argument& argument) const;
  /// Empty if the argument was not given.
  std::string text(const Argument& argument) const;
  /// A scalar placed at the argument's name, for core/read.h. Null if it was not given.
  Value value(const Argument& argument) const;
  bool json() const;

  /// The file that `kConfigArgument` names, with every `--set` applied.
  Config config() const;
  Config config(const std::string& file) const;
  void apply_overrides(Config& config) const;

  /// Prints the command's result: the fields with `--json`, otherwise the text.
  void print(const Field& fields, std::string_view text) const;
  /// Logs the notes.
  void report(const Findings& findings) const;

 private:
  const Registry& registry_;
  Given given_;
  std::ostream& out_;
  Log& log_;
};

class Command {
 public:
  static constexpr std::string_view kKind = "command";
  struct Context {};

  virtual ~Command() = default;
  /// Positional arguments are taken in this order.
  virtual std::vector<Argument> arguments() const = 0;
  virtual Exit run(const Invocation& invocation) const = 0;
};

template <class Derived>
void add_command(Registry& registry, std::string_view name, std::string_view help) {
  registry.add<Command>({name, help},
                        [](Options&, const Command::Context&) -> std::unique_ptr<Command> {
                          return std::make_unique<Derived>();
                        });
}

}  // namespace flitsim
