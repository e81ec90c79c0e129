#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/demand.h"
#include "core/setting.h"
#include "core/topology/topology.h"
#include "routing/analysis/channel_load.h"
#include "routing/analysis/deadlock.h"
#include "routing/routing.h"

namespace flitsim {

/// Each source sends one unit to the node at its position. A node mapped to itself is silent.
class Mapping final : public Demand {
 public:
  explicit Mapping(std::vector<std::uint32_t> destinations)
      : destinations_(std::move(destinations)) {}
  void senders_to(Node destination, const Visitor& visit) const override;

 private:
  std::vector<std::uint32_t> destinations_;
};

/// A topology with a routing. Components are written "torus dims=4,4 unidirectional=true".
class Routed {
 public:
  using Path = std::vector<std::uint32_t>;

  /// A `file` that is not empty is the text of the routing's file.
  Routed(const std::string& topology, const std::string& routing, int vcs = 0,
         const std::string& file = "");
  Routed(const Graph& graph, const std::string& routing, int vcs = 0);
  Routed(const Topology& topology, const std::string& routing, int vcs, const RouteTiming& timing);

  const Topology& topology() const { return *topology_; }
  const Routing& routing() const { return *routing_; }
  const std::vector<std::string>& notes() const { return findings_.notes; }

  Path path(std::uint32_t source, std::uint32_t destination) const;
  /// Every path that the routing allows, sorted.
  std::vector<Path> paths(std::uint32_t source, std::uint32_t destination) const;
  DeadlockProof prove(bool whole_packets = false) const;
  /// With links of one speed.
  ChannelLoad load(const Demand& demand, int ports = 1) const;

 private:
  Setting setting();
  void add_routing(const std::string& routing, int vcs, const std::string& file);

  TimeBase times_;
  Findings findings_;
  std::unique_ptr<Topology> topology_;
  std::unique_ptr<Routing> routing_;
  RouteTiming timing_;
  int vcs_ = 0;
};

}  // namespace flitsim
