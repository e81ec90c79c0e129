#pragma once

#include "sim/experiment/simulation.h"

namespace flitsim {

/// How slowly a simulation's open-ended traffic varies. Times are in ticks.
struct TimeScales {
  /// Of one source's arrivals.
  struct Source {
    /// The time between its messages, each weighted by its size.
    double gap = 0;
    /// In a time t, chance puts its arrivals about sqrt(dispersion * t) ahead or behind.
    double dispersion = 0;
  };

  /// The simulation has at least one sender.
  explicit TimeScales(const Simulation& simulation);

  static Source of(const Sources::Sender& sender, const Traffic& traffic);

  /// The means over the senders, in which the busiest count most.
  Source typical;
  /// For how long a single message or burst can hold up others.
  double longest_hold = 0;
  /// The least time that shows enough of the slowest process: bursts, rare sizes or late replies.
  double shortest_window = 0;
  /// A mean message's time on its source's link.
  double message_time = 0;
};

}  // namespace flitsim
