#pragma once

#include <memory>
#include <string_view>

#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {
class Grid;
}

namespace flitsim::booksim {

struct Groups;

/// The routing that makes the same choices as a `routing_function` does on a BookSim `topology`.
/// Throws an InputError that lists the functions that there are.
Value routing_of(std::string_view family, const Value& function);

// The functions that are no general algorithm, but rest on BookSim's numbering or its quirks.

/// `escape` is dimension order. If `ranked`, its VCs are taken only when no other is free.
std::unique_ptr<Routing> make_min_adapt(std::unique_ptr<Routing> escape, const Grid& grid,
                                        bool ranked);
/// From router to router.
std::unique_ptr<Routing> make_shortest(const Topology& topology, const Place& place);
std::unique_ptr<Routing> make_group_routing(const Groups& groups, int vcs, bool by_queues);

}  // namespace flitsim::booksim
