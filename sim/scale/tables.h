#pragma once

#include <string>
#include <vector>

#include "sim/scale/study.h"

namespace flitsim {

/// For people: a table for each curve.
std::string format_study(const ScaleStudy& study);

/// With a column for every key that any row has.
std::string to_csv(const std::vector<Field>& rows);

}  // namespace flitsim
