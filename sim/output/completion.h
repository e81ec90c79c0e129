#pragma once

#include <string>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/fields/field.h"

namespace flitsim {

/// The `completion` of `run --json`. Null unless finite traffic ended.
Field completion_fields(const RunResult& result, const Scenario& scenario);

/// The summary's section on collectives and other schedules. Empty if there were none.
std::string format_completion(const RunResult& result, const Scenario& scenario);

}  // namespace flitsim
