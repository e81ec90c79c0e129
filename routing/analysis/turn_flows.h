#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "routing/analysis/channel_load.h"

namespace flitsim {

/// What passes each router from each of its inputs to each of its outputs, in words per tick.
struct TurnFlows {
  /// An end is a channel's number, or else `Graph::channels` plus a node's: as `from` that node's
  /// injection port, and as `to` its ejection port.
  struct Turn {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    double flow = 0;
    /// The flow to the same output from other inputs that has the same source and destination, on
    /// average over this flow. It is counted only for destinations that have one sender.
    double same_pair = 0;
    /// The flow from one source to one destination, on average over this flow. It is counted only
    /// for destinations that have one sender, and one path from it.
    double own_pair = 0;
  };
  /// What may use one class of a channel's VCs.
  struct VcClass {
    Channel channel;
    std::uint8_t vc_class = 0;
    double flow = 0;
  };
  /// All the paths that cross the same kinds of link in the same order.
  struct Path {
    std::vector<std::uint32_t> kinds;
    double flow = 0;
  };

  /// Only those in use, ordered by `from`.
  std::vector<Turn> turns;
  std::vector<VcClass> vc_classes;
  std::vector<Path> paths;
  /// By channel: its flow, times the chance that another packet of the same message avoids it.
  std::vector<double> apart;
  /// As `ChannelLoad::exact`.
  bool exact = true;
};

/// `kinds` numbers the channels' kinds from 0. The time is that of `walk_flows`, if they are few.
/// `keep` hears of each number of table entries before they are made, and may throw to end the
/// walk. `apart` stays 0 unless messages have `several_packets`.
TurnFlows turn_flows(const LoadSetup& setup, std::span<const std::uint32_t> kinds,
                     bool several_packets, const std::function<void(std::size_t)>& keep);

}  // namespace flitsim
