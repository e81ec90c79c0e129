#pragma once

#include <cstdint>

#include "core/branchless.h"
#include "routing/routing.h"

namespace flitsim {

/// From one coordinate of a ring to another, by the way that leads towards higher ones.
inline std::uint32_t hops_up(std::uint32_t here, std::uint32_t there, std::uint32_t extent) {
  return there - here + choose(there < here, extent, 0U);
}

/// The next hop of the shorter way round a ring, with a VC class that prevents deadlock.
///
/// A packet whose way along a two-way ring crosses the dateline, the wrap-around link, keeps to one
/// VC class for all of that way. No such way passes the far side of the ring, and no other way the
/// dateline, so neither class closes a cycle. Ways round a one-way ring are too long for that
/// argument, so there a packet changes class as it crosses.
struct RingHop {
  struct Ring {
    std::uint32_t extent = 0;
    bool one_way = false;

    /// Whether any packet takes two hops along it.
    bool needs_dateline() const { return extent > (one_way ? 2U : 3U); }
  };

  /// `wrapping` is that of the packet's previous hop.
  RingHop(Ring ring, std::uint32_t here, std::uint32_t there, bool tie_goes_down, bool wrapping) {
    const std::uint32_t up = hops_up(here, there, ring.extent);
    down = !ring.one_way & (2 * up + std::uint32_t{tie_goes_down} > ring.extent);
    const bool wraps = ((there < here) != down) | wrapping;
    // Before the dateline the coordinates tell, and a state would only add to what analyses walk.
    crossed = wrapping | (here == choose(down, 0U, ring.extent - 1));
    is_last = up == choose(down, ring.extent - 1, 1U);
    still_wrapping = crossed & !ring.one_way & !is_last;
    // With an odd number of VCs class 1 has more, so it takes the more common ways.
    vc_class = wraps ? 0 : 1;
  }

  bool down;
  /// Whether this hop or an earlier one crosses the dateline, and whether it leaves the ring.
  bool crossed;
  bool is_last;
  bool still_wrapping;
  std::uint8_t vc_class;
};

}  // namespace flitsim
