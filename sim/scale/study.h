#pragma once

#include <filesystem>
#include <vector>

#include "sim/output/log.h"
#include "sim/scale/curves.h"

namespace flitsim {

/// Two tables. A row is a flat object, which starts with its curve's name and labels.
struct ScaleStudy {
  std::vector<Field> points;
  std::vector<Field> isoefficiency;
};

/// Runs the points as one sweep, whose finished work is kept in `directory`, and then searches for
/// the isoefficiency functions.
ScaleStudy run_study(std::vector<ScaleCurve> curves, const Registry& registry,
                     const std::filesystem::path& directory, int jobs, Log& log);

}  // namespace flitsim
