#pragma once

#include <cstdint>
#include <vector>

#include "sim/experiment/simulation.h"

namespace flitsim {

/// The tolerance of an ordinary run.
inline constexpr double kRunTolerance = 0.015;

/// Tells overload from a long queue by each source's lag: how far behind the clock its next message
/// is. A stable lag wanders by at most about sqrt(gap * time), where `gap` is the time between the
/// source's messages. An overloaded one grows in proportion to time.
///
/// Time is cut into stages, each as long as all before it, of 16 samples each. So a run takes few
/// samples, each linear in senders, and the decisions do not depend on anything but the config.
class OverloadMonitor {
 public:
  /// A lag that grows by less than `tolerance` of the time that passes does not count. The
  /// simulation has at least one sender.
  OverloadMonitor(const Simulation& simulation, double tolerance);

  Tick next_sample() const { return next_sample_; }
  /// Called at `next_sample`.
  void sample();

  /// Whether some source has fallen behind steadily, and by more than chance explains.
  bool overloaded() const { return overloaded_; }
  /// Whether it is too early to rule that out.
  bool in_doubt() const;
  /// The best guess, for a run that may not go on.
  bool probably_overloaded() const;

 private:
  /// Times are in ticks.
  struct Samples {
    float peak = 0;
    float total = 0;
  };
  struct Track {
    double lag = 0;
    double lag_at_start = 0;
    /// Of the steps between this stage's samples.
    double squares = 0;
    Samples recent;
    /// Of the stage before.
    Samples earlier;
    Words words_at_start;
    bool grew = false;
  };
  struct Census {
    Tick time;
    std::int64_t taken = 0;
    std::int64_t in_flight = 0;
  };

  void end_stage();
  double lag_of(const Sources::Sender& sender) const;
  double gap_of(const Sources::Sender& sender) const;
  Census census() const;
  bool buffers_are_filling() const;

  const Simulation& simulation_;
  double tolerance_;
  /// For how long the largest message can hold up another, in ticks.
  double longest_hold_ = 0;
  Tick step_;
  Tick next_sample_;
  int samples_ = 0;
  bool overloaded_ = false;
  /// By sender. Empty until the first sample.
  std::vector<Track> tracks_;
  Census stage_start_;
  Census earlier_start_;
};

}  // namespace flitsim
