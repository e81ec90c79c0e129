#pragma once

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/fields/field.h"

namespace flitsim {

/// What `run --json` prints. docs/results.md describes the fields.
Field result_fields(const RunResult& result, const Scenario& scenario);

}  // namespace flitsim
