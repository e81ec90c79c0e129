#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"
#include "switching/engine/features.h"
#include "switching/network.h"

namespace flitsim::engine {

/// A shorter run of flits is cheaper as single events.
inline constexpr std::int64_t kShortestTrain = 12;

/// The sizes that follow from a set-up.
struct Layout {
  explicit Layout(const NetworkSetup& setup);

  std::uint64_t vc_slots() const { return links << vc_bits; }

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

/// Which partition simulates which vertex.
struct Partitioning {
  Partitioning(const NetworkSetup& setup, const Layout& layout, bool closed_loop);

  std::uint32_t of(Vertex vertex) const { return count == 1 ? 0 : owner[vertex.index]; }

  std::uint32_t each() const { return count / threads; }
  std::uint32_t thread_of(std::uint32_t partition) const { return partition / each(); }

  /// A multiple of `threads`.
  std::uint32_t count = 1;
  std::uint32_t threads = 1;
  /// By vertex. Empty if there is one partition.
  std::vector<std::uint16_t> owner;
  /// By partition: those that it has links with, and how many such steps it is from a partition
  /// that has links with another thread.
  std::vector<std::vector<std::uint32_t>> neighbors;
  std::vector<std::int64_t> depth;
  /// The least delay of any flit or credit that crosses between partitions.
  Tick lookahead = kNever;
};

}  // namespace flitsim::engine
