#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/config/config.h"
#include "sim/experiment/experiment.h"
#include "sim/experiment/load_trial.h"

namespace flitsim {

struct SaturationSearch {
  /// The most load that is carried, which is never above the bound. Empty if a trial deadlocked,
  /// which ends the search.
  std::optional<double> saturation_load;
  /// The true figure lies between these with about 95% confidence.
  double low = 0;
  double high = 0;
  /// The load to set for it. That is more if some sources wait for replies and others do not.
  double set_load = 0;
  /// What sets it: "network", or else the sources' "injection" or their "outstanding" requests.
  std::string_view limited_by = "network";
  /// If the network jams once it is congested, the load that it then carried.
  std::optional<double> jammed_load;
  std::optional<double> bound;
  /// The queueing model's figure, if it applies.
  std::optional<double> predicted;
  std::vector<LoadTrial> trials;
};

/// The config with `load` offered per sending node. Flows, and the entries of a list, keep their
/// proportions. Throws an InputError if the traffic offers no load.
Config with_load(Config config, double load, const Registry& registry);

/// Returns the scenario's load. If that is 0, which does not say who would send to whom, the
/// scenario gets a light one.
double ensure_some_load(Scenario& scenario, const Config& config, const Registry& registry);
/// The same change as arguments of `--set`. The config has traffic.
std::vector<std::string> load_settings(const Config& config, double load, const Registry& registry);

/// A load that any injection process can offer.
inline constexpr double kLightLoad = 0x1p-20;
/// The most load that the sources of the scenario's traffic, which has some, can offer and inject.
double most_load(const Scenario& scenario);

/// Starts just past the predicted saturation load, or the bound, goes to the load that was accepted
/// there, and then closes in on the load at which the sources' queues neither grow nor shrink. The
/// trials follow each other in one running network, unless the traffic waits for deliveries.
SaturationSearch find_saturation(const Config& given, const Registry& registry,
                                 const RunOptions& options = {});

}  // namespace flitsim
