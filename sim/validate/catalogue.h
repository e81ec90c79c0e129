#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sim/config/scenario.h"
#include "sim/model/expression.h"
#include "sim/output/log.h"
#include "sim/validate/check.h"

namespace flitsim {

/// One simulation, and what the symbols of a formula stand for in it.
struct Trial {
  /// A config, as the inside of a YAML flow map.
  std::string settings;
  Variables symbols = {};
};

/// Simulates the scenario, and returns one figure.
using Measurer = std::function<double(const Scenario&)>;
/// The figure at a path of `run --json`.
Measurer field(std::string path);

/// A result of theory, with the trials that test it.
struct Claim {
  std::string name;
  /// It is evaluated as it is shown. If it is empty, the trials' schedules supply their own models.
  std::string formula;
  Measurer measure;
  std::vector<Trial> trials = {};
  Tolerance tolerance = {};
};

/// Times in cycles, and a message size in words.
struct Machine {
  double ts = 0;
  double th = 0;
  double tw = 0;
  double m = 0;

  /// A trial with these times, whose symbols are ts, th, tw, m and `more`.
  Trial trial(const std::string& settings, Variables more = {}) const;
};

/// Between them: zeros, decimals, and each time the largest in turn.
std::span<const Machine> machines();

/// A topology as a config gives it, and its number of nodes.
struct Shape {
  static Shape ring(int nodes);
  static Shape line(int nodes);
  static Shape torus(int side);
  static Shape mesh(int side);
  static Shape hypercube(int dimension);
  static Shape binary_switch_tree(int height);

  std::string setting;
  int nodes = 0;
};

std::vector<Claim> message_claims();
std::vector<Claim> collective_claims();
std::vector<Claim> program_claims();
std::vector<Claim> load_claims();
std::vector<Claim> router_claims();
/// All of them.
std::vector<Claim> catalogue();

/// Runs every trial, up to `jobs` at once. There is a check for each claim.
std::vector<Check> check_claims(const std::vector<Claim>& claims, const Registry& registry,
                                int jobs, Log& log);

}  // namespace flitsim
