#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "core/registry.h"
#include "sim/fields/field.h"

namespace flitsim {

/// The standard registry, made once.
const Registry& test_registry();

/// What a command left behind.
struct Outcome {
  int exit_code = 0;
  std::string out;
  std::string err;

  /// `out` as JSON. Throws, showing `err`, if it is not.
  Field json() const;
};

/// A temporary folder in which to run the command line, within the test's process.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// The absolute path of a file in the folder.
  std::string path(const std::string& name) const { return (folder_ / name).string(); }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;

  /// `flitsim ARGUMENTS...`
  static Outcome flitsim(const std::vector<std::string>& arguments);
  /// `flitsim COMMAND config.yaml MORE...`, with `config` as that file's text.
  Outcome command(const std::string& name, const std::string& config,
                  const std::vector<std::string>& more = {}) const;
  /// The same with `--json`, parsed.
  Field json(const std::string& name, const std::string& config,
             std::vector<std::string> more = {}) const;

 private:
  std::filesystem::path folder_;
};

/// A `--set` for each of these.
std::vector<std::string> setting(const std::vector<std::string>& assignments);

/// What `flitsim run --json` gives for the config's text, with a `--set` for each assignment.
Field run(const std::string& config, const std::vector<std::string>& assignments = {});

/// For GoogleTest's messages.
std::ostream& operator<<(std::ostream& stream, const Field& field);

}  // namespace flitsim
