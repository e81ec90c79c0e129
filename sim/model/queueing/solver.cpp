#include <algorithm>
#include <cmath>
#include <utility>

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

/// A message's wait for an output or an input's port, and by how much that draws it out.
struct Passage {
  double wait = 0;
  double stretch = 0;
};

/// The stretch of a message that takes `time` on a link, after it has come with `before`.
double stretch_after(const Passage& passage, double before, double time) {
  const double span = time + before;
  const double standing = positive(passage.wait - (passage.stretch / 2));
  return (before * span / (span + standing)) + (passage.stretch * time / span);
}

/// An input's own queue, and its turns.
struct Passages {
  Passage queue;
  std::vector<Passage> turns;
  /// The utilisation of its port.
  double busy = 0;

  /// Messages that come drawn out leave room for each other on the port.
  double stretch_at_front(double before, double time) const {
    if (queue.stretch == 0) return before;
    const double left = pooling(1 + (before / time), busy);
    return stretch_after({queue.wait, left * queue.stretch}, before, time);
  }
};

/// "Interleaving": the sum, over all messages, of how far they are drawn out on arrival.
double final_stretch(const Queues& queues, const std::vector<Passages>& passages) {
  constexpr int kRoundsOnCycles = 8;
  constexpr double kLeastGrowth = 1e-3;
  // By input: the stretch of a message that reaches its front.
  std::vector<double> carried(queues.inputs.size());
  double total = 0;
  for (int round = 0; round < (queues.cyclic ? kRoundsOnCycles : 1); ++round) {
    const double before = std::exchange(total, 0);
    for (std::size_t position = queues.order.size(); position-- > 0;) {
      const Output& output = queues.outputs[queues.order[position]];
      double sum = 0;
      for (const auto& [id, index] : output.senders) {
        const Turn& turn = queues.inputs[id].turns[index];
        sum += turn.inputs * turn.rate *
               stretch_after(passages[id].turns[index], carried[id], turn.time);
      }
      for (const std::uint32_t id : output.feeds)
        carried[id] =
            passages[id].stretch_at_front(sum / output.rate, queues.inputs[id].service.time);
      if (output.feeds.empty()) total += output.copies * sum;
    }
    if (round > 0 && total - before <= kLeastGrowth * total) break;
  }
  return total;
}

Waits mean_waits(const LoadedQueues& state) {
  const Queues& queues = state.queues();
  std::vector<Passages> passages(queues.inputs.size());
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
    } else if (input.vcs > 1) {
      const double wait = state.input(id).queueing;
      passages[id].queue = {wait, state.stretch(input, wait)};
      passages[id].busy = state.load() * input.rate * input.service.time;
    }
    passages[id].turns.reserve(input.turns.size());
    for (const Turn& turn : input.turns) {
      const Output& output = queues.outputs[turn.output];
      const double wait = state.wait(id, turn);
      const double stretch = state.stretch(output, wait);
      passages[id].turns.push_back({wait, stretch});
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
  // Flows in rotation can stall less at a higher load, so a lower one is then no safe start.
  const bool rotates = std::ranges::any_of(queues.inputs, [](const Input& input) {
    return std::ranges::any_of(input.turns, [](const Turn& turn) { return turn.own_flow > 0; });
  });
  LoadedQueues stable(queues);
  for (double high = bound.load; high - stable.load() > kPrecision * high;) {
    const double load = (stable.load() + high) / 2;
    LoadedQueues trial = rotates ? LoadedQueues(queues) : stable;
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
