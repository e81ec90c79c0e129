#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/framing.h"
#include "core/units.h"

namespace flitsim {

class Registry;
struct Setting;

/// A switching mode: what a head needs before it may take a link, and what its packet then holds.
///
/// The defaults are those of wormhole switching. A mode never changes, since threads share it.
/// Routers ask about a packet once for each hop at most, never for each flit.
class SwitchingMode {
 public:
  static constexpr std::string_view kKind = "switching";
  using Context = Setting;

  /// What a packet keeps to itself once its head has taken a link.
  enum class Hold : std::uint8_t {
    /// A VC, until the tail is sent. The VCs share the link flit by flit.
    vc,
    /// A VC, the link and its own input, until the tail is sent. `room` must then be the whole
    /// packet, or a blocked packet would stop the link's other VCs.
    link,
    /// A VC on each link, until delivery. The message travels as one packet.
    path
  };

  /// One message on an empty network, over one link or more.
  struct Trip {
    const Framing& framing;
    Words size;
    std::int64_t hops = 0;
    /// The `th` of every link, and the latency of every router in between.
    Tick flight;
    /// That of the slowest link.
    Tick tw;
    /// That of each link in turn. Empty if the network's links are all alike.
    std::span<const Tick> each_tw;
  };

  /// How a formula spells the terms of this network.
  struct Notation {
    /// "l*th" or "sum(th)".
    std::string_view flight;
    /// "tw" or "max(tw)".
    std::string_view tw;
    /// The words of a message and of a packet, with any headers: "m" and "P" if there are none.
    std::string_view message;
    std::string_view packet;
    bool equal_links = true;
    bool several_packets = false;
  };

  virtual ~SwitchingMode() = default;

  /// The free slots, from 1 to `flits`, that the head of a packet of `flits` needs in the next
  /// buffer. A longer packet needs no fewer.
  virtual std::int64_t room(std::int64_t /*flits*/) const { return 1; }
  /// How many of the packet's flits must have wholly arrived before an intermediate router sends
  /// its head on. With 0, and always under `Hold::path`, the head's leading edge is enough. A
  /// longer packet awaits no fewer.
  virtual std::int64_t awaited(std::int64_t /*flits*/) const { return 0; }
  virtual Hold hold() const { return Hold::vc; }
  /// With `Hold::path`: whether a probe reserves the path, and the data waits for the reply.
  virtual bool acknowledges() const { return false; }

  /// The closed form of the trip's latency, without `ts`. Simulation is reported against it, and
  /// never uses it.
  virtual Tick latency(const Trip& trip) const;
  /// The same in symbols, such as "l*th + m*tw".
  virtual std::string formula(const Notation& notation) const;

  bool holds_link() const { return hold() == Hold::link; }
  bool holds_path() const { return hold() == Hold::path; }
  /// Whether a head needs room for all of its packet, however long that is.
  bool whole_packets() const { return room(kMostWords.count) == kMostWords.count; }
  /// Whether a head waits for all of its packet, however long that is.
  bool stores() const { return awaited(kMostWords.count) == kMostWords.count; }
  /// How often a signal travels the length of the path before the data has arrived.
  std::int64_t trips() const { return acknowledges() ? 3 : 1; }
};

/// Adds the routers, switching modes, flow controls and allocators.
void add_switching_components(Registry& registry);

}  // namespace flitsim
