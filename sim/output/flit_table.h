#pragma once

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"
#include "sim/output/output_file.h"

namespace flitsim {

/// A CSV row for each flit on each link, or only the header if the run was large. Only its result
/// tells whether a run is small, so this simulates the scenario a second time.
void write_flits(const RunResult& result, const Scenario& scenario, OutputFile& file);

}  // namespace flitsim
