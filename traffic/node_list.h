#pragma once

#include <vector>

#include "core/config/value.h"
#include "core/units.h"

namespace flitsim {

struct Topology;

/// One node, a list of different nodes, or `{from, to, step}` with both ends included. None
/// may be dead.
std::vector<Node> read_node_list(const Value& value, const Topology& topology);

}  // namespace flitsim
