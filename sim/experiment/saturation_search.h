#pragma once

#include <optional>
#include <vector>

#include "sim/config/config.h"
#include "sim/experiment/experiment.h"

namespace flitsim {

struct LoadTrial {
  double load = 0;
  Status status = Status::completed;
};

struct SaturationSearch {
  /// The highest load that was sustained. The lowest that was not is within 1% above it. Empty if
  /// a trial deadlocked, which ends the search.
  std::optional<double> saturation_load;
  std::vector<LoadTrial> trials;
};

/// The config with `load` offered per sending node. Flows, and the entries of a list, keep their
/// proportions. Throws an InputError if the traffic offers no load.
Config with_load(Config config, double load, const Registry& registry);
/// The same change as arguments of `--set`. The config has traffic.
std::vector<std::string> load_settings(const Config& config, double load, const Registry& registry);

/// Bisects on the load, from 0 to the most that a node can inject, by simulation alone.
SaturationSearch find_saturation(const Config& config, const Registry& registry,
                                 const RunOptions& options = {});

}  // namespace flitsim
