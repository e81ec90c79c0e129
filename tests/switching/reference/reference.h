#pragma once

#include <cstdint>
#include <vector>

#include "switching/network.h"

namespace flitsim {

/// What the reference engine counted besides the deliveries.
struct ReferenceTotals {
  std::int64_t flit_visits = 0;
  /// By channel.
  std::vector<Words> carried;
};

/// The rules of docs/timing.md, written as plainly as possible: every flit is an object, and every
/// router runs at every instant at which anything is due. It shares no code with the real router.
/// Simulates everything before `until`. It has no multicast.
ReferenceTotals run_reference(const NetworkSetup& setup, Workload& workload, Observer& observer,
                              Tick until);

}  // namespace flitsim
