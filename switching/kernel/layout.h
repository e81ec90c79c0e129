#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"
#include "switching/kernel/features.h"
#include "switching/network.h"

namespace flitsim {
class ShrinkingHeader;
}  // namespace flitsim

namespace flitsim::engine {

/// How long a flit's leading edge takes to cross the link.
inline Tick flight_time(const Timing& timing, const LinkTiming& link) {
  return link.th - timing.header_delay;
}

/// The sizes and the answers that follow from a set-up, worked out once.
struct Layout {
  explicit Layout(const NetworkSetup& setup);

  std::uint64_t vc_slots() const { return links << vc_bits; }
  /// A node's terminals run from its first to that of the next node.
  LinkId terminal_of(Node node) const {
    return first_terminal.empty() ? channels + node.index : first_terminal[node.index];
  }
  /// Throws an InputError if the VCs cannot be numbered.
  void require_ids_fit() const;

  /// Whether the `Plain` features will do, and whether only the mode may stand in their way. In a
  /// `varied` network, that is with what `Varied` adds.
  bool plain = false;
  bool uniform = false;
  bool varied = false;
  /// Whether all links have the same timing, and whether they have the same time per word.
  bool equal_links = false;
  bool equal_speeds = false;
  /// Whether a flit must tell the next router more than its VC, in a `FlitDetail`.
  bool flit_details = false;
  /// Whether packets must remember their paths.
  bool paths = false;
  /// The flits of the longest packet.
  std::int64_t longest = 0;

  /// What the switching mode says, so that no flit has to ask it.
  bool holds_link = false;
  bool holds_path = false;
  bool acknowledges = false;
  /// Whether any head awaits flits, and whether any needs more than one slot for its own sake or
  /// the flow control's.
  bool awaits = false;
  bool needs_room = false;

  /// Whether the network may be cut into partitions. A router may lower it.
  bool splits = true;

  /// A link has room for a power of two of VCs, so that a `VcId` splits without a division.
  std::uint32_t vc_bits = 0;
  std::uint32_t channels = 0;
  /// Channels and terminals.
  std::uint64_t links = 0;
  /// Each node's first terminal, and then the end. Empty when every node has one.
  std::vector<LinkId> first_terminal;
  /// Set if a head is longer by the route that it carries. Its time on a link then differs from
  /// link to link, so `equal_speeds` is false.
  const ShrinkingHeader* shrinking_header = nullptr;

  /// The words of its route that a head takes across a channel, given its state after that hop.
  Words route_words(const Graph& graph, LinkId link, Node destination, std::uint64_t state) const;
};

}  // namespace flitsim::engine
