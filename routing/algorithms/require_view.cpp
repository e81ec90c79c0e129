#include "routing/algorithms/require_view.h"

#include <fmt/core.h>

namespace flitsim {

void refuse_topology(const Topology& topology, std::string_view algorithm, std::string_view needed,
                     const Place& place) {
  throw InputError(place,
                   fmt::format("routing '{}' needs {}, but the topology is the {}, whose "
                               "default routing is '{}'",
                               algorithm, needed, topology.description, topology.default_routing));
}

}  // namespace flitsim
