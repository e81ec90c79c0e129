#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// Channels on one medium carry one flit at a time between them: a bus, or a half-duplex link.
using Medium = Id<struct MediumKind>;
inline constexpr Medium kNoMedium{std::numeric_limits<std::uint32_t>::max()};

/// A channel as a topology lists it.
struct ChannelSpec {
  Vertex from;
  Vertex to;
  /// A position in `Topology::link_classes`.
  std::uint32_t link_class = 0;
  Medium medium = kNoMedium;
  /// A failed channel keeps its port, so that port numbers mean the same with and without faults.
  bool failed = false;
};

/// The network's directed graph, held as a Boost.Graph compressed sparse row. It never changes, and
/// copies share it. core/topology/boost_graph.h opens it to Boost's algorithms.
class Graph {
 public:
  struct Storage;

  /// A vertex's ports are its channels in the order listed. Linear time.
  Graph(std::uint32_t nodes, std::uint32_t switches, std::span<const ChannelSpec> channels);

  std::uint32_t nodes() const { return nodes_; }
  std::uint32_t vertices() const { return static_cast<std::uint32_t>(first_.size() - 1); }
  std::uint32_t channels() const { return static_cast<std::uint32_t>(target_.size()); }
  std::uint32_t media() const { return media_; }
  bool is_node(Vertex vertex) const { return vertex.index < nodes_; }

  std::uint32_t degree(Vertex at) const { return first_[at.index + 1] - first_[at.index]; }
  /// Channels are numbered by vertex, then by port.
  Channel channel(Vertex at, Port port) const { return Channel{first_[at.index] + port.index}; }
  Vertex target(Channel channel) const { return Vertex{target_[channel.index]}; }
  Vertex neighbor(Vertex at, Port port) const { return target(channel(at, port)); }
  /// Logarithmic time.
  Vertex source(Channel channel) const;
  /// The first working port from one vertex to another. Linear in the degree.
  std::optional<Port> port_to(Vertex from, Vertex to) const;

  std::uint32_t link_class(Channel channel) const { return link_class_[channel.index]; }
  Medium medium(Channel channel) const { return media_ == 0 ? kNoMedium : medium_[channel.index]; }
  bool failed(Channel channel) const { return !failed_.empty() && failed_[channel.index] != 0; }
  bool has_failures() const { return !failed_.empty(); }
  /// Whether the node has channels and all of them lead to switches. A message from such a node to
  /// itself goes through the network.
  bool hangs_off_switch(Node node) const;

  /// The channels in order of their numbers, from which a changed graph can be built.
  std::vector<ChannelSpec> specs() const;
  const Storage& storage() const { return *storage_; }

 private:
  std::shared_ptr<const Storage> storage_;
  std::uint32_t nodes_ = 0;
  std::uint32_t media_ = 0;
  std::span<const std::uint32_t> first_;
  std::span<const std::uint32_t> target_;
  std::span<const std::uint32_t> link_class_;
  std::span<const Medium> medium_;
  std::span<const std::uint8_t> failed_;
};

}  // namespace flitsim
