#pragma once

#include <string>
#include <vector>

#include "sim/config/scenario.h"
#include "tests/sim/sandbox.h"

namespace flitsim {

/// A small network of every registered family, and of every option that changes a graph, as YAML.
const std::vector<std::string>& sample_topologies();
std::vector<std::string> registered(std::string_view kind);

inline constexpr const char* kRandomPermutation =
    "traffic: {type: permutation, function: random, count: 30, size: 5}\n";

/// A sample topology with a routing that accepts it.
struct RoutedSample {
  std::string topology;
  std::string routing;
  /// False if the routing serves only permutations.
  bool any_traffic = true;

  /// The config's `topology` and `routing`.
  std::string yaml() const { return "topology: " + topology + "\nrouting: " + routing + "\n"; }
};

/// The samples that the routing does not refuse. Files that they need go into the sandbox.
std::vector<RoutedSample> samples_for(const std::string& routing, const Sandbox& sandbox);

/// Relative paths start in the sandbox.
Scenario scenario_of(const std::string& yaml, const Sandbox& sandbox);

}  // namespace flitsim
