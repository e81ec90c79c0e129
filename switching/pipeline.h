#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace flitsim {

struct NetworkSetup;
struct Setting;

/// How a router matches requests with what they ask for.
struct Allocator {
  static constexpr std::string_view kKind = "allocator";
  using Context = Setting;

  enum class Scheme : std::uint8_t { input_first, output_first, islip, wavefront };

  Scheme scheme = Scheme::input_first;
  int iterations = 1;
  /// Wavefront: the next allocation starts after the first diagonal granted, not one further on.
  bool skips_idle = false;
};

/// The messages whose `traffic_class` is this one's position.
struct TrafficClass {
  /// The higher wins.
  int priority = 0;
  /// Its VCs, which the routing shares out as if they were all that a link has.
  int first_vc = 0;
  int vcs = 1;
};

/// A router whose heads are routed, then given a VC, and whose flits then ask for the switch.
/// docs/router.md defines it. Delays and speedups apply to flits that pass from link to link.
struct Pipeline {
  Allocator vc_allocator;
  Allocator switch_allocator;
  bool oldest_first = false;

  Tick route_delay;
  Tick vc_delay;
  Tick switch_delay;
  /// How long a credit takes to count once it has reached a switch, or a node.
  Tick credit_processing;
  Tick node_credit_processing;

  /// Needs `vc_delay <= switch_delay`.
  bool speculative = false;
  bool holds_switch = false;
  bool waits_for_tail_credit = false;
  int input_speedup = 1;
  int output_speedup = 1;
  /// With internal speedup, the switch's time per word; all links then have one `tw`. Otherwise 0.
  Tick switch_tw;
  /// The switch's cycles and the links' flit times count from time 0. Needs `switch_tw`.
  bool clocked = false;
  /// Routing and crossing each finish one batch before they start the next.
  bool batches = false;
  /// The source queues bypass the allocators.
  bool direct_injection = false;
  /// A choice by least delay sees the credits of this long before the head set out for the router.
  std::optional<Tick> lookahead;

  /// At least one.
  std::vector<TrafficClass> classes;
  /// The source queues of each node, which take turns at its injection port flit by flit.
  std::uint32_t queues = 1;
};

/// What an intermediate router adds to a message's latency on an empty network.
Tick router_latency(const NetworkSetup& setup);

}  // namespace flitsim
