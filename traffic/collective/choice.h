#pragma once

#include <string_view>
#include <vector>

#include "traffic/collective/collective.h"
#include "traffic/traffic.h"

namespace flitsim {

/// The algorithm of a collective that names none, with rank r on `nodes[r]` and `tc` the time to
/// combine a word. It is the textbooks' where they have one for the network, and otherwise the one
/// that takes the least time for this size if no message delays another. Linear in the links and
/// in the algorithms' steps.
std::string_view choose_algorithm(const Collective& collective, const std::vector<Node>& nodes,
                                  double tc, const Traffic::Context& context);

}  // namespace flitsim
