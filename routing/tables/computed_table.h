#pragma once

#include <memory>

#include "core/error.h"
#include "routing/routing.h"
#include "routing/tables/table_plan.h"

namespace flitsim {

/// A deadlock-free table for any graph. It spreads each pair's packets over the fastest paths that
/// its VCs allow, and passes through a host only where there is no other way. It exceeds
/// `request.vcs` only where one-way links leave no other way to connect every pair.
std::unique_ptr<Routing> compute_table(const Routing::Context& context, const TableRequest& request,
                                       const Place& place);

/// Throws an InputError that names the limit if there are too many pairs of a router and a
/// destination.
void require_table_size(const Topology& topology, std::uint64_t entries, const Place& place);

}  // namespace flitsim
