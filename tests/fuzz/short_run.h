#pragma once

#include <string>

#include "sim/config/config.h"

namespace flitsim {

/// Builds the scenario, simulates until a hundred messages have arrived, and formats the
/// result if there is one by then.
void run_briefly(const Config& config);

/// The same for a config whose folder holds the examples' data files.
void run_config(const std::string& config);
/// The same after saving `content` there as `file`.
void run_with_file(const std::string& config, const std::string& file, const std::string& content);

/// Gives the config to the commands that simulate nothing, until one of them refuses it.
void inspect_config(const std::string& config);

}  // namespace flitsim
