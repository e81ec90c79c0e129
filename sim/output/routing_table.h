#pragma once

#include <cstdint>
#include <filesystem>

#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// Writes the CSV that `routing: {type: table, file: ...}` reads, with only the columns that the
/// routing needs. Returns the number of rows.
std::int64_t write_routing_table(const std::filesystem::path& path, const Topology& topology,
                                 const Routing& routing);

}  // namespace flitsim
