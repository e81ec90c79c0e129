#include "sim/cli/command_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "routing/routing.h"
#include "sim/cli/arguments.h"
#include "sim/cli/command.h"
#include "sim/output/text.h"
#include "sim/version.h"
#include "switching/mode.h"
#include "traffic/traffic.h"

namespace flitsim {
namespace {

std::string usage(const Registry& registry) {
  std::vector<std::vector<std::string>> rows;
  for (const Registry::Entry& entry : registry.entries()) {
    if (entry.kind != Command::kKind) continue;
    rows.push_back({std::string(entry.info.name), std::string(entry.info.help)});
  }
  return fmt::format(
      "flitsim {}: a flit-level interconnection network simulator\n\n"
      "Usage: flitsim COMMAND [ARGUMENTS]\n\n{}\n"
      "'flitsim COMMAND --help' lists a command's arguments.\n",
      version(), format_table(rows, "", 2));
}

Exit dispatch(const Registry& registry, const std::vector<std::string>& arguments,
              std::ostream& out, Log& log) {
  const std::string& name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help") {
    out << usage(registry);
    return Exit::done;
  }
  if (name == "--version") {
    out << "flitsim " << version() << '\n';
    return Exit::done;
  }
  const Value spec = Value::scalar(name);
  const std::unique_ptr<Command> command = registry.build<Command>(spec, {}).product;
  std::vector<Argument> declared = command->arguments();
  declared.push_back(kSetArgument);
  declared.push_back(kJsonArgument);
  ParsedArguments parsed = parse_arguments(registry.find(Command::kKind, spec).info, declared,
                                           {arguments.begin() + 1, arguments.end()});
  if (parsed.help) {
    out << *parsed.help;
    return Exit::done;
  }
  return command->run(Invocation(registry, std::move(parsed.given), out, log));
}

}  // namespace

Registry standard_registry() {
  Registry registry;
  add_core_components(registry);
  add_routing_components(registry);
  add_switching_components(registry);
  add_traffic_components(registry);
  add_sim_components(registry);
  return registry;
}

int run_command_line(const Registry& registry, const std::vector<std::string>& arguments,
                     std::ostream& out, std::ostream& err, bool err_is_terminal) {
  if (arguments.empty()) {
    err << usage(registry);
    return static_cast<int>(Exit::bad_input);
  }
  Log log(err, err_is_terminal);
  try {
    return static_cast<int>(dispatch(registry, arguments, out, log));
  } catch (const InputError& error) {
    log.error(error.what());
  } catch (const std::system_error& error) {
    log.error(error.what());
  } catch (const std::bad_alloc&) {
    log.error("this needs more memory than the process may use");
  } catch (const std::exception& error) {
    log.error(fmt::format("{} (this is a fault in flitsim; please report it)", error.what()));
  }
  return static_cast<int>(Exit::bad_input);
}

int run_command_line(const Registry& registry, int argc, const char* const* argv) {
  // A closed pipe or a file size limit then fails a write, which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return run_command_line(registry, {argv + 1, argv + argc}, std::cout, std::cerr,
                          isatty(STDERR_FILENO) != 0);
}

}  // namespace flitsim
