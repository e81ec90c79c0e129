#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/scale/amdahl.h"
#include "traffic/schedule/job.h"

namespace flitsim {

/// A workload on a machine of one size.
struct ScalePoint {
  Config config;
  std::int64_t nodes = 0;
  /// The nodes that take part.
  std::int64_t ranks = 0;
  /// Only of a program that has serial work.
  std::optional<Theory> theory = {};
  std::optional<AmdahlProgram> amdahl = {};
};

/// The points that differ only in the machine's size.
struct ScaleCurve {
  /// For people: "case=cannon, traffic.n=64". Empty if there is only one curve.
  std::string name;
  /// Its value on each of the config's other axes.
  Field labels;
  bool weak = false;
  /// The efficiency to hold, if this curve is to have an isoefficiency function.
  std::optional<double> target = {};
  /// The smallest machine first.
  std::vector<ScalePoint> points = {};
};

/// Crosses the config's `cases` and `sweep` with its machine sizes, and checks every point.
std::vector<ScaleCurve> plan_curves(const Config& config, const Registry& registry);

/// The config of a program, with another `n`.
Config with_problem_size(Config config, std::int64_t n, const Registry& registry);

}  // namespace flitsim
