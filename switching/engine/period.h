#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "core/units.h"
#include "switching/engine/features.h"

namespace flitsim::engine {

/// All that decides what a VC with a packet does next, while no head or tail moves. Times are
/// relative, and 0 if they have passed. Its credits follow from this and from what is in flight.
struct VcPhase {
  std::int64_t buffered = 0;
  Tick trailing_edge;
  Tick input_free;
  Tick wire_free;
  LinkId last_winner = 0;
  std::uint16_t next_vc = 0;
  std::uint8_t stage = 0;
  bool has_sent = false;

  friend bool operator==(const VcPhase&, const VcPhase&) = default;
};

/// A flit or a credit on its way: its relative time, its VC and its hold, or -1 for a credit.
using InFlight = std::tuple<std::int64_t, VcId, std::int64_t>;

/// The search for a state that repeats, by Brent's method: keep one snapshot, compare each later
/// tick with it, and take a new one after twice as much work. Work is counted in bids.
struct PeriodSearch {
  /// Whether trains are paused for a search.
  bool running = false;
  /// The work since a head or a tail last moved or the last search ended, and when one last moved.
  std::int64_t work = 0;
  Tick last_change;
  /// How much work starts a search, and how much ends it. It doubles after each that fails, so that
  /// searching never takes more than a fixed share of a run.
  std::int64_t patience = 0;

  std::vector<VcId> occupied;
  /// The snapshot, if `taken` is not `kNever`. The first two go with `occupied`.
  Tick taken = kNever;
  std::vector<VcPhase> phases;
  std::vector<std::int64_t> remaining;
  std::vector<InFlight> in_flight;
  /// The `work` at which to take the next snapshot, and before which not to list events again.
  std::int64_t retake_at = 0;
  std::int64_t list_at = 0;
  /// The VC that differed last time, and so probably will again.
  std::size_t suspect = 0;
};

}  // namespace flitsim::engine
