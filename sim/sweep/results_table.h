#pragma once

#include <filesystem>

#include "sim/output/result_directory.h"
#include "sim/sweep/sweep.h"

namespace flitsim {

/// A sweep's results.csv and sweep.json in the directory.
ResultTables sweep_tables(const std::filesystem::path& directory, Log& log);

/// Writes a row for each point, and what was swept. Every point has been run. Rows are streamed.
void save_results(const Sweep& sweep, const ResultTables& tables);

}  // namespace flitsim
