#pragma once

#include <vector>

#include "core/units.h"

namespace flitsim {

struct LinkTiming {
  Tick th;
  Tick tw;
  Tick credit_delay;

  friend bool operator==(const LinkTiming&, const LinkTiming&) = default;
};

/// The times of a run, in ticks. docs/timing.md defines them.
struct Timing {
  Tick ts;
  /// The config's own `timing`. A message that crosses no link moves at this `tw`.
  LinkTiming base;
  /// At most every link's `th`.
  Tick header_delay;
  Tick switch_latency;
  /// By `Graph::link_class`.
  std::vector<LinkTiming> links;
};

}  // namespace flitsim
