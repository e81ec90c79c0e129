#pragma once

#include <string>
#include <vector>

#include "core/demand.h"
#include "core/timing.h"
#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

struct LoadSetup {
  const Topology& topology;
  const Routing& routing;
  const Demand& demand;
  const Timing& timing;
  /// Injection and ejection ports per node, or 0 for one of each per link.
  int ports = 1;
  /// Whether the demand's amounts are words, and not shares of injection bandwidth.
  bool in_words = false;
  /// Whether traffic is taken to split evenly where congestion decides between routers.
  bool even_splits = false;
};

/// How busy a demand keeps the network if nothing ever waits: as a share of the time for open-ended
/// traffic, in ticks for finite traffic.
struct ChannelLoad {
  /// By channel.
  std::vector<double> channels;
  /// The most over all links, media and ports. Open-ended traffic fills that one when its load is
  /// divided by this, so `load.bound` is the offered load over `peak`.
  double peak = 0;
  /// That one, for people: "the link from 3 (3,0) to 4 (4,0)".
  std::string busiest;
  /// False if congestion decides between routers somewhere, and the setup does not have
  /// `even_splits`. The other figures then mean nothing.
  bool exact = true;
};

/// Throws an InputError if a pair of the demand is unreachable.
ChannelLoad channel_load(const LoadSetup& setup);

/// About how many routing steps `channel_load` would take. Linear in the nodes.
double channel_load_cost(const LoadSetup& setup);

}  // namespace flitsim
