#pragma once

#include <cstdint>
#include <vector>

#include "core/topology/topology.h"

namespace flitsim {

/// Turns the hops that a file of routes names into ports.
class LinkFinder {
 public:
  explicit LinkFinder(const Topology& topology);

  /// The working ports from one vertex to another: several over parallel links, none if all have
  /// failed. Throws an InputError, at `place`, if the two are not neighbours. Logarithmic time.
  std::vector<Port> ports(Vertex from, Vertex to, const Place& place) const;

 private:
  const Topology& topology_;
  /// Each vertex's channels, in order of their targets.
  std::vector<Channel> sorted_;
};

/// A cell that names a VC class. An empty one, or `*`, allows any VC.
std::uint8_t read_vc_class(const Value& cell);

/// Whether the cell is empty or `*`.
bool is_wildcard(const Value& cell);

}  // namespace flitsim
