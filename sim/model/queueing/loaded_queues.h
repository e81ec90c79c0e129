#pragma once

#include <cstdint>
#include <vector>

#include "sim/model/queueing/formulas.h"
#include "sim/model/queueing/queues.h"

namespace flitsim::queueing {

/// Smaller shares are what rounding leaves of nothing.
inline constexpr double kRounding = 1e-6;

/// The steady state of the queues at one load. The headings of docs/queueing.md name its terms.
class LoadedQueues {
 public:
  /// What a link passes back to the inputs that send on it.
  struct Backpressure {
    /// T, the time for which a message keeps the link from others.
    Moments hold;
    /// What a message that has the link waits for credits, because of others.
    Moments stall;
    /// The chance that a delay at the far end is felt as that stall.
    double felt = 0;
    /// The part of the wait for the buffer that is spent before the link, and is not in `hold`.
    double spill = 0;
  };
  struct InputState : Backpressure {
    /// The mean wait to reach the front.
    double queueing = 0;
    /// The share of the messages that find another at the front.
    double busy = 0;
    /// The load that it would have if all did. It is below 1.
    double utilisation = 0;
  };
  struct OutputState : Backpressure {
    double utilisation = 0;
    /// The sum of rho/(1 + rho) over its inputs.
    double presence = 0;
    /// As `Input::regularity`, with the smoothing by earlier links.
    double regularity = 0;
    /// The factor by which VCs, credits, parallel links and spraying shorten a wait for it.
    double pooling = 1;
  };
  /// The wait of a head at the front of its buffer for the messages of other inputs.
  struct Contention {
    /// If it comes at a random time, and if it follows its input's last message to this output.
    Moments fresh;
    Moments following;
    /// The utilisation of the output by other inputs, and the chance that two of their messages
    /// are from the same one.
    double rivals = 0;
    double one_rival = 1;
    /// The share of `fresh` that remains if it has queued behind a message for another output.
    double behind_other = 1;
  };

  /// How a message that has queued at an input relates to the one before it.
  struct Succession {
    /// The chance that both take the same output.
    double same = 0;
    /// Else, the chance that its flow is the only one of its turn and comes at equal intervals.
    double periodic = 0;
  };

  /// The queues outlive it.
  explicit LoadedQueues(const Queues& queues);

  /// False if some queue grows without bound. It starts from the present state.
  bool solve(double load);

  const Queues& queues() const { return *queues_; }
  double load() const { return load_; }
  const InputState& input(std::uint32_t id) const { return inputs_[id]; }
  const OutputState& output(std::uint32_t id) const { return outputs_[id]; }

  /// The mean wait for the output of one of the input's turns.
  double wait(std::uint32_t id, const Turn& turn) const;
  /// By how much a message is drawn out on an output or an input at which flits wait so long.
  double stretch(const Station& station, double wait) const;
  /// T on an empty network.
  static Moments free_hold(const Input& input);

 private:
  struct Front;

  bool update_output(std::uint32_t id);
  bool update_input(std::uint32_t id);
  bool update_stored_input(std::uint32_t id);
  void add_turn(Front& front, const Input& input, const Turn& turn) const;
  /// Returns the share of the delay at the front that the buffers do not absorb.
  double hold_link(std::uint32_t id, const Front& front, const Moments& served, double inherited);

  double own_rate(const Turn& turn) const { return load_ * (turn.rate + turn.same_source); }
  double own_load(const Turn& turn) const;
  double regularity(std::uint32_t id, const Turn& turn) const;
  Succession succession(const Input& input, const Turn& turn) const;
  Contention contention(const Turn& turn, const Succession& order) const;
  double stored_wait(std::uint32_t id, const Turn& turn) const;
  double unstored_share(const Turn& turn) const;

  const Queues* queues_;
  double load_ = 0;
  std::vector<InputState> inputs_;
  std::vector<OutputState> outputs_;
};

}  // namespace flitsim::queueing
