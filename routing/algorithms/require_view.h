#pragma once

#include <string_view>

#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// Throws an InputError that says what the algorithm needs, and what suits this topology.
[[noreturn]] void refuse_topology(const Topology& topology, std::string_view algorithm,
                                  std::string_view needed, const Place& place);

template <class View>
const View& require_view(const Routing::Context& context, std::string_view algorithm,
                         std::string_view needed, const Place& place) {
  const View* view = context.topology.view<View>();
  if (view == nullptr) refuse_topology(context.topology, algorithm, needed, place);
  return *view;
}

}  // namespace flitsim
