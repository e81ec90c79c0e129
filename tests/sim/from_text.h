#pragma once

#include <string>

#include "sim/config/scenario.h"
#include "sim/experiment/experiment.h"
#include "tests/sim/sandbox.h"

namespace flitsim {

inline Config config_of(const std::string& text) { return {parse_yaml(text, "test")}; }

inline Scenario scenario_of(const std::string& text) { return {config_of(text), test_registry()}; }

/// The same without traffic.
inline Scenario network_of(const std::string& text) {
  return {config_of(text), test_registry(), Scenario::Extent::network};
}

inline RunResult simulate(const std::string& text) { return run_experiment(scenario_of(text)); }

}  // namespace flitsim
