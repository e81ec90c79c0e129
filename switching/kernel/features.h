#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace flitsim::engine {

/// What a router adds to the kernel's records: by default nothing. A router derives its own
/// features from `Plain` or `General` and replaces some of these, so that its state shares a cache
/// line with the kernel's.
struct NoRouterState {
  struct InputState {};
  struct OutputState {};
  struct VcState {};
  struct PacketState {};
  struct TransferState {};
  /// An event of the router's own that crosses a link.
  struct Signal {};
};

// The engine is compiled for several kinds of network, so that none pays for options it does not
// use.

/// Wormhole switching over equal, unshared links, with one port per node and one class.
struct Plain : NoRouterState {
  static constexpr bool kGeneral = false;
  static constexpr bool kAnyMode = false;
  /// Whether the network may have what `Varied` adds.
  static constexpr bool kVaried = false;
  /// Whether a VC keeps what `set_flight` needs.
  static constexpr bool kFlights = false;
  static constexpr std::size_t kVcAlignment = 32;
  using Count = std::int32_t;
  using Mask = std::uint16_t;
};

/// The same in the other switching modes too. A head needs room for one flit or for all, and awaits
/// none or all. The router sends a packet that holds its link in one piece.
struct Uniform : Plain {
  static constexpr bool kAnyMode = true;
};

/// One of those two with any of these: links that differ in delay and depth, a switch latency,
/// classes of equal priority, and packets that record their paths.
template <class Simple>
struct Varied : Simple {
  static constexpr bool kVaried = true;
  static constexpr std::size_t kVcAlignment = 16;
};

/// Any network.
struct General : NoRouterState {
  static constexpr bool kGeneral = true;
  static constexpr bool kAnyMode = true;
  static constexpr bool kVaried = true;
  static constexpr bool kFlights = true;
  static constexpr std::size_t kVcAlignment = 8;
  using Count = std::int64_t;
  using Mask = std::uint64_t;
};

/// A member that takes no room in a plain network.
template <class Member>
struct Absent {};
template <class Features, class Member>
using IfGeneral = std::conditional_t<Features::kGeneral, Member, Absent<Member>>;
template <class Features, class Member>
using IfVaried = std::conditional_t<Features::kVaried, Member, Absent<Member>>;

/// A channel's number, or after the channels a terminal's: a node's injection and ejection port.
using LinkId = std::uint32_t;
/// A link's number in the high bits and a virtual channel's in the low ones. The VCs of an
/// injection port are its source queues.
using VcId = std::uint32_t;
using PacketId = std::uint32_t;
using TransferId = std::uint32_t;

inline constexpr std::uint32_t kMostPartitions = 255;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

}  // namespace flitsim::engine
