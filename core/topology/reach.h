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

/// Throws a `CutNetwork` that names such a pair. `cause` starts the message.
void require_connected(const Topology& topology, std::string_view cause, const Place& place);

}  // namespace flitsim
