#include <algorithm>
#include <cmath>

#include "sim/model/queueing/loaded_queues.h"

// What a caller wants to know of the queues' steady state.

namespace flitsim::queueing {
namespace {

/// The search for saturation ends at this relative width.
constexpr double kPrecision = 2e-3;
/// A link is full, for the purpose of naming a bottleneck, from this utilisation on.
constexpr double kFull = 0.98;

/// "Store and forward": the wait behind a packet that the router stores for longer.
double catching_up(const Queues& queues, const Input& input, double load) {
  if (!queues.routers.store || input.is_source()) return 0;
  const Service& service = input.service;
  double passing = 0;
  double same_output = 0;
  for (const Turn& turn : input.turns) {
    const double share = turn.rate / input.rate;
    same_output += turn.outputs * share * share;
    if (!queues.outputs[turn.output].feeds.empty()) passing += turn.outputs * share;
  }
  const Moments packet =
      Moments{service.time, service.square}.with_mean(service.time / service.packets);
  const double mean = passing * packet.mean;
  const double variance = (passing * packet.square) - (mean * mean);
  const double below = service.longest - mean;
  if (variance < kRounding * packet.square || below <= 0) return 0;
  const double gain = below + (variance / below);
  const double slow = variance / below / gain;
  const double rate = load * input.rate;
  const double busy = rate * service.time;
  const double in_period = slow / (1 - (busy * (1 - slow)));
  const double per_idle = rate * in_period;
  const double by_size = passing * (packet.square - (packet.mean * packet.mean)) / variance;
  const double gained = input.together * by_size * gain;
  const double escapes = std::exp(-per_idle * gained) * -std::expm1(-per_idle * gain) / per_idle;
  return (1 - slow) * positive(gain - ((1 - (busy * in_period)) * escapes)) *
         (queues.routers.output_buffer ? same_output : 1);
}

/// A message's wait for an output, and by how much that draws it out.
struct Passage {
  double wait = 0;
  double stretch = 0;
};

/// "Interleaving": the sum, over all messages, of how far they are drawn out on arrival.
double final_stretch(const Queues& queues, const std::vector<std::vector<Passage>>& passages) {
  constexpr int kRoundsOnCycles = 8;
  std::vector<double> carried(queues.outputs.size());
  double total = 0;
  for (int round = 0; round < (queues.cyclic ? kRoundsOnCycles : 1); ++round) {
    total = 0;
    for (std::size_t position = queues.order.size(); position-- > 0;) {
      const Output& output = queues.outputs[queues.order[position]];
      double sum = 0;
      for (const auto& [id, index] : output.senders) {
        const Input& input = queues.inputs[id];
        const Turn& turn = input.turns[index];
        const auto [wait, stretch] = passages[id][index];
        const double before = input.is_source() ? 0 : carried[input.feeder];
        const double span = turn.time + before;
        const double standing = positive(wait - (stretch / 2));
        sum += turn.inputs * turn.rate *
               ((before * span / (span + standing)) + (stretch * turn.time / span));
      }
      carried[queues.order[position]] = sum / output.rate;
      if (output.feeds.empty()) total += output.copies * sum;
    }
  }
  return total;
}

Waits mean_waits(const LoadedQueues& state) {
  const Queues& queues = state.queues();
  std::vector<std::vector<Passage>> passages(queues.inputs.size());
  double messages = 0;
  double flit_delay = 0;
  double source_wait = 0;
  for (std::uint32_t id = 0; id < queues.inputs.size(); ++id) {
    const Input& input = queues.inputs[id];
    const double rate = input.rate * input.copies;
    flit_delay += rate * (state.input(id).queueing + catching_up(queues, input, state.load()));
    if (input.is_source()) {
      messages += rate;
      source_wait += rate * state.input(id).queueing;
    }
    passages[id].reserve(input.turns.size());
    for (const Turn& turn : input.turns) {
      const Output& output = queues.outputs[turn.output];
      const double wait = state.wait(id, turn);
      const double stretch = state.stretch(output, wait);
      passages[id].push_back({wait, stretch});
      // Where a link is shared, the many short messages wait less than the mean flit does.
      const Service& service = output.service;
      const double favour = 1 - (service.time * service.time / service.square);
      const double turning = turn.rate * turn.outputs * input.copies;
      flit_delay += turning * (wait - (favour * stretch / 2));
      if (input.is_source()) source_wait += turning * positive(wait - (stretch / 2));
    }
  }
  const double stretch = final_stretch(queues, passages);
  const double later = positive(flit_delay + (stretch / 2) - source_wait);
  const double stalled = stretch < kRounding * later ? 0 : std::min(stretch, later);
  return {source_wait / messages, (later - stalled) / messages, stalled / messages};
}

/// From the input that is nearest to overload, follows the greatest delay to where it starts.
Saturation trace_bottleneck(const LoadedQueues& state) {
  const Queues& queues = state.queues();
  std::uint32_t id = 0;
  for (std::uint32_t other = 0; other < queues.inputs.size(); ++other) {
    if (state.input(other).utilisation > state.input(id).utilisation) id = other;
  }
  for (std::size_t steps = 0; steps < queues.inputs.size(); ++steps) {
    const Input& input = queues.inputs[id];
    const auto lost = [&](const Turn& turn) {
      const double slower = state.output(turn.output).hold.mean - state.input(id).hold.mean;
      return std::max(state.output(turn.output).stall.mean, slower);
    };
    const Turn& worst = *std::ranges::max_element(input.turns, {}, [&](const Turn& turn) {
      return turn.rate * turn.outputs * (state.wait(id, turn) + lost(turn));
    });
    const double wait = state.wait(id, worst);
    if (wait + lost(worst) <= worst.head_delay) break;
    const Output& output = queues.outputs[worst.output];
    if (wait >= state.output(worst.output).stall.mean) return {state.load(), output.place};
    id = output.feeds.front();
  }
  return {state.load(), queues.inputs[id].place, true};
}

/// The load that fills a link or a port if nothing ever waits.
Saturation load_bound(const Queues& queues) {
  constexpr double kEqual = 1 + 1e-9;
  Saturation bound{std::numeric_limits<double>::infinity()};
  const auto consider = [&](const Station& station, bool is_input) {
    const double load = 1 / (station.rate * station.service.time);
    if (load * kEqual < bound.load) bound = {load, station.place, is_input};
  };
  for (const Output& output : queues.outputs) consider(output, false);
  for (const Input& input : queues.inputs) consider(input, true);
  return bound;
}

}  // namespace

std::optional<Waits> waits_at(const Queues& queues, double load) {
  LoadedQueues state(queues);
  if (!state.solve(load)) return std::nullopt;
  return mean_waits(state);
}

Saturation saturation_of(const Queues& queues) {
  const Saturation bound = load_bound(queues);
  LoadedQueues stable(queues);
  for (double high = bound.load; high - stable.load() > kPrecision * high;) {
    const double load = (stable.load() + high) / 2;
    LoadedQueues trial = stable;
    if (trial.solve(load)) {
      stable = std::move(trial);
    } else {
      high = load;
    }
  }
  if (stable.load() < kFull * bound.load) return trace_bottleneck(stable);
  const bool reaches = stable.load() > (1 - kPrecision) * bound.load;
  return {reaches ? bound.load : stable.load(), bound.place, bound.is_input};
}

}  // namespace flitsim::queueing
