#pragma once

#include <filesystem>

#include "sim/sweep/sweep.h"

namespace flitsim {

/// A line of CSV. Lists, objects and nulls leave their cells empty.
std::string csv_row(const std::vector<Field>& cells);

/// Writes results.csv, with a row for each point, and sweep.json, which says what was swept. Every
/// point has been run. Rows are streamed, so the memory does not grow with their number.
void save_results(const Sweep& sweep, const std::filesystem::path& directory);
/// Removes those two files, which must not pass for the results of a changed sweep's shards.
void discard_results(const std::filesystem::path& directory);

}  // namespace flitsim
