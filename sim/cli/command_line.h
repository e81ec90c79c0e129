#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "core/registry.h"

namespace flitsim {

/// Every component and command of flitsim. A program may add its own before handing it on.
Registry standard_registry();

/// The whole command line, for `main`. Returns the exit code.
int run_command_line(const Registry& registry, int argc, const char* const* argv);
/// The same within a process: `arguments` start with the command's name.
int run_command_line(const Registry& registry, const std::vector<std::string>& arguments,
                     std::ostream& out, std::ostream& err, bool err_is_terminal = false);

/// Adds the commands.
void add_sim_components(Registry& registry);

}  // namespace flitsim
