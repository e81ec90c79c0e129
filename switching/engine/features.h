#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace flitsim::engine {

// The one router is compiled three times, so that no network pays for options it does not use.

/// Wormhole switching over equal, unshared links, with one port per node and no recording.
struct Plain {
  static constexpr bool kGeneral = false;
  static constexpr bool kPipelined = false;
  using Count = std::int32_t;
  using Mask = std::uint16_t;
};

struct General {
  static constexpr bool kGeneral = true;
  static constexpr bool kPipelined = false;
  using Count = std::int64_t;
  using Mask = std::uint64_t;
};

/// Allocators and stages with delays, from switching/pipeline/, in place of bids and grants.
struct Pipelined : General {
  static constexpr bool kPipelined = true;
};

/// A member that takes no room in the plain router.
template <class Features, class Member>
struct Absent {};
template <class Features, class Member>
using IfGeneral = std::conditional_t<Features::kGeneral, Member, Absent<Features, Member>>;
template <class Features, class Member>
using IfPipelined = std::conditional_t<Features::kPipelined, Member, Absent<Features, Member>>;

/// A channel's number, or after the channels a terminal's: a node's injection and ejection port.
using LinkId = std::uint32_t;
/// A link's number in the high bits and a virtual channel's in the low ones.
using VcId = std::uint32_t;
using PacketId = std::uint32_t;
using TransferId = std::uint32_t;

inline constexpr std::uint32_t kMostPartitions = 255;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

}  // namespace flitsim::engine
