#include "tests/sim/sandbox.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "sim/cli/command_line.h"

namespace flitsim {

const Registry& test_registry() {
  static const Registry registry = standard_registry();
  return registry;
}

Field Outcome::json() const {
  if (out.empty()) throw std::runtime_error("no output; the log says: " + err);
  return parse_json(out, "the output");
}

Sandbox::Sandbox() {
  std::string name = (std::filesystem::temp_directory_path() / "flitsim-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Sandbox::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << text;
  return path(name);
}

std::string Sandbox::read(const std::string& name) const {
  const std::ifstream file(folder_ / name, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + name);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

Outcome Sandbox::flitsim(const std::vector<std::string>& arguments) {
  std::ostringstream out;
  std::ostringstream err;
  const int exit_code = run_command_line(test_registry(), arguments, out, err);
  return {exit_code, out.str(), err.str()};
}

Outcome Sandbox::command(const std::string& name, const std::string& config,
                         const std::vector<std::string>& more) const {
  std::vector<std::string> arguments{name, write("config.yaml", config)};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return flitsim(arguments);
}

Field Sandbox::json(const std::string& name, const std::string& config,
                    std::vector<std::string> more) const {
  more.emplace_back("--json");
  return command(name, config, more).json();
}

std::vector<std::string> setting(const std::vector<std::string>& assignments) {
  std::vector<std::string> arguments;
  for (const std::string& assignment : assignments) {
    arguments.insert(arguments.end(), {"--set", assignment});
  }
  return arguments;
}

Field run(const std::string& config, const std::vector<std::string>& assignments) {
  return Sandbox().json("run", config, setting(assignments));
}

std::ostream& operator<<(std::ostream& stream, const Field& field) {
  return stream << to_json(field, -1);
}

}  // namespace flitsim
