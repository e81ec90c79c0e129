#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "core/topology/topology.h"

namespace flitsim {

/// A source and a destination that no path of working channels joins, if there are any.
std::optional<std::pair<Node, Node>> find_cut_pair(std::uint32_t nodes, std::uint32_t vertices,
                                                   std::span<const ChannelSpec> channels);

/// Throws an InputError that names such a pair. `cause` starts the message.
void require_connected(const Topology& topology, std::string_view cause, const Place& place);

}  // namespace flitsim
