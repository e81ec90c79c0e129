#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"
#include "switching/engine/features.h"
#include "switching/network.h"

namespace flitsim::engine {

/// A shorter run of flits is cheaper as single events.
inline constexpr std::int64_t kShortestTrain = 12;

/// How long a flit's leading edge takes to cross the link.
inline Tick flight_time(const Timing& timing, const LinkTiming& link) {
  return link.th - timing.header_delay;
}

/// The sizes that follow from a set-up.
struct Layout {
  explicit Layout(const NetworkSetup& setup);

  std::uint64_t vc_slots() const { return links << vc_bits; }
  /// The bids with no head or tail among them that are worth a search for a period, which starts
  /// with a pass over all the VCs.
  std::int64_t least_patience() const { return 1024 + static_cast<std::int64_t>(vc_slots() / 8); }

  /// Whether the plain router will do.
  bool plain = false;
  bool equal_links = false;
  /// Whether any packet is long enough for a train.
  bool trains = false;
  /// Whether whole packets may go as bursts.
  bool bursts = false;
  /// The flits of the longest packet.
  std::int64_t longest = 0;
  /// Whether packets are long enough, and share links flit by flit, for periods to be worth
  /// seeking.
  bool periods = false;
  /// Whether packets must remember their paths.
  bool paths = false;
  /// A link has room for a power of two of VCs, so that a `VcId` splits without a division.
  std::uint32_t vc_bits = 0;
  /// Channels and terminals.
  std::uint64_t links = 0;
  /// Each node's first terminal, and then the end. Empty when every node has one.
  std::vector<LinkId> first_terminal;
};

}  // namespace flitsim::engine
