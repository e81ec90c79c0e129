#pragma once

#include <functional>
#include <string_view>

#include "core/topology/files/graph_file.h"
#include "core/topology/topology.h"

namespace flitsim {

/// Writes the working links, a piece at a time, as a file that topology `graph` reads back. Times
/// that the link classes set are included, in nanoseconds if `physical`.
void export_graph(const Topology& topology, GraphFormat format, bool physical,
                  const std::function<void(std::string_view)>& write);

}  // namespace flitsim
