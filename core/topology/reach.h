#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "core/topology/living.h"
#include "core/topology/topology.h"

namespace flitsim {

/// A living node has no path to another.
class CutNetwork : public InputError {
 public:
  CutNetwork(const Place& place, const std::string& message, std::pair<Node, Node> parted)
      : InputError(place, message), pair(std::move(parted)) {}

  /// A source and a destination.
  std::pair<Node, Node> pair;
};

/// A living source and destination that no path of working channels joins, if there are any.
std::optional<std::pair<Node, Node>> find_cut_pair(const Living& living, std::uint32_t vertices,
                                                   std::span<const ChannelSpec> channels);

/// Whether a packet may pass through a node that hangs off switches, where there is no other way.
/// The processors of a multistage network never relay.
bool nodes_may_relay(const Topology& topology);

/// Whether paths of working channels that pass through no other node join all living nodes. The
/// channels are in order, and those between switches lead to higher numbers, as those of a
/// multistage network do.
bool stages_join_all(const Living& living, std::uint32_t nodes, std::uint32_t vertices,
                     std::span<const ChannelSpec> channels);

/// Throws a `CutNetwork` that names such a pair. `cause` starts the message.
void require_connected(const Topology& topology, std::string_view cause, const Place& place);

}  // namespace flitsim
