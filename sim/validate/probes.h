#pragma once

#include "sim/config/scenario.h"

namespace flitsim {

/// The config with other traffic: messages over a range of distances and sizes, so far apart in
/// time that each has the network to itself. The scenario is the config's.
Config with_probes(Config config, const Scenario& scenario);

/// The largest message that the config's buffers can take.
Words largest_that_fits(const Config& config, const Scenario& scenario);

}  // namespace flitsim
