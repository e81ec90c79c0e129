#pragma once

#include <algorithm>
#include <limits>

namespace flitsim {

/// The means of the first, second and fourth powers of a message's words, packet headers included.
struct SizeMoments {
  double mean = 0;
  double second = 0;
  double fourth = 0;
};

/// What an injection process adds to the scatter of independent arrivals. Times are in word times.
struct Bursts {
  /// The mean time from the start of one burst to the start of the next.
  double cycle = 0;
  /// Over a long time t, bursts give the measured rate a relative variance of `dispersion / t`.
  double dispersion = 0;
  /// The factor by which the load may grow before the bursts cannot hold it.
  double headroom = std::numeric_limits<double>::infinity();
};

/// How a node's open-ended traffic varies about its load, which tells a run how long it must watch.
/// Rates are per word time. Independent streams of messages add up.
struct Fluctuation {
  static Fluctuation of_stream(double load, const SizeMoments& size, const Bursts& bursts = {}) {
    const double rate = load / size.mean;
    return {.messages = rate,
            .squares = rate * size.second,
            .fourths = rate * size.fourth,
            .variance = (rate * size.second) + (load * load * bursts.dispersion),
            .longest_cycle = bursts.cycle,
            .total_cycle = bursts.cycle,
            .headroom = bursts.headroom};
  }

  Fluctuation& operator+=(const Fluctuation& other) {
    messages += other.messages;
    squares += other.squares;
    fourths += other.fourths;
    variance += other.variance;
    longest_cycle = std::max(longest_cycle, other.longest_cycle);
    total_cycle += other.total_cycle;
    headroom = std::min(headroom, other.headroom);
    return *this;
  }

  /// The rates of messages, and of their sizes' second and fourth powers.
  double messages = 0;
  double squares = 0;
  double fourths = 0;
  /// The rate at which the variance of the words offered grows.
  double variance = 0;
  /// Of the streams' bursts.
  double longest_cycle = 0;
  double total_cycle = 0;
  double headroom = std::numeric_limits<double>::infinity();
};

}  // namespace flitsim
