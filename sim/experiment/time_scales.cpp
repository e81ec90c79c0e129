#include "sim/experiment/time_scales.h"

#include <algorithm>

namespace flitsim {
namespace {

/// A window holds this many of the rarest events in the whole network, and of each source's cycles.
constexpr double kFewestEvents = 100;
constexpr double kFewestCycles = 10;

}  // namespace

TimeScales::Source TimeScales::of(const Sources::Sender& sender, const Traffic& traffic) {
  const Fluctuation own = traffic.fluctuation(sender.node);
  const double scale = sender.tw / sender.load / sender.load;
  return {own.squares * scale, own.variance * scale};
}

TimeScales::TimeScales(const Simulation& simulation) {
  Fluctuation all;
  double load = 0;
  double squared_rates = 0;
  for (const Sources::Sender& sender : simulation.sources().senders()) {
    const Fluctuation own = simulation.scenario().traffic()->fluctuation(sender.node);
    all += {.messages = own.messages / sender.tw,
            .squares = own.squares / sender.tw,
            .fourths = own.fourths / sender.tw,
            .variance = own.variance / sender.tw,
            .longest_cycle = own.longest_cycle * sender.tw,
            .total_cycle = own.total_cycle * sender.tw};
    load += sender.load;
    squared_rates += (sender.load / sender.tw) * (sender.load / sender.tw);
  }
  typical = {all.squares / squared_rates, all.variance / squared_rates};
  message_time = load / all.messages;

  // Waits follow the squares of sizes. This is the time between the messages that make up most of
  // their sum, beyond that between any two messages, so it is 0 where all sizes are equal.
  const double rare_gap = (all.fourths / all.squares / all.squares) - (1 / all.messages);
  const double burst_gap =
      all.total_cycle > 0 ? all.longest_cycle * all.longest_cycle / all.total_cycle : 0;
  const auto reaction = static_cast<double>(simulation.sources().traffic().reaction_time().count);
  shortest_window = std::max(kFewestEvents * std::max(burst_gap, rare_gap),
                             kFewestCycles * std::max(all.longest_cycle, reaction));

  const NetworkSetup& network = simulation.scenario().network();
  const Tick slowest = std::ranges::max(network.timing.links, {}, &LinkTiming::tw).tw;
  const Words largest = network.framing.on_wire(network.largest_message);
  longest_hold = std::max({static_cast<double>(largest.count) * static_cast<double>(slowest.count),
                           all.longest_cycle, reaction});
}

}  // namespace flitsim
