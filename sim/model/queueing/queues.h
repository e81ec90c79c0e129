#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

// The network as queueing theory sees it. docs/queueing.md has the symbols and derives the terms.
// Times are in ticks, and rates in messages per tick at an offered load of 1.

namespace flitsim::queueing {

inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// Means over the messages that use a link or a port, when none meets another.
struct Service {
  /// L, the time for which a message's words take the link, and the mean of its square.
  double time = 0;
  double square = 0;
  /// From its first flit to its last, with the waits for its own credits.
  double span = 0;
  /// From one message to the next on one VC that is never idle.
  double cycle = 0;
  /// How long that VC also stays idle while it is allocated again.
  double turnaround = 0;
  double flits = 0;
  double packets = 0;
  /// The time of the longest packet.
  double longest = 0;
  /// How long a flit may stand in the buffer at the far end before the sender lacks a credit.
  double slack = 0;
  /// That buffer's size in messages, and the heads that can follow a head into it.
  double fitting = 0;
  double following = 0;
  /// The share of the messages that are longer than that buffer.
  double too_long = 0;

  static constexpr auto fields() {
    return std::array{&Service::time,       &Service::square,  &Service::span,
                      &Service::cycle,      &Service::flits,   &Service::packets,
                      &Service::turnaround, &Service::longest, &Service::slack,
                      &Service::following,  &Service::fitting, &Service::too_long};
  }
  /// Adds one case of a mixture.
  void mix_in(const Service& other, double share) {
    for (const auto field : fields()) this->*field += share * other.*field;
  }
};

/// The messages that go from an input to one output.
struct Turn {
  std::uint32_t output = 0;
  double rate = 0;
  /// Their mean time on the output.
  double time = 0;
  /// What the heads of a message wait in the router's stages.
  double head_delay = 0;
  /// The rate from other inputs that left the same source, and so does not collide with these.
  double same_source = 0;
  /// The rate of a message's own flow, where that has one path and its destination no other sender.
  double own_flow = 0;
  /// Each input has so many turns like it, and so has each output.
  double outputs = 1;
  double inputs = 1;
};

/// What inputs and outputs have in common.
struct Station {
  double rate = 0;
  Service service;
  /// The mean number of VCs that are open to one or the other of two messages.
  double vcs = 1;
  /// How many of its kind serve one queue, as a node's ports and parallel links do.
  double ways = 1;
  /// The chance that two packets of a message that passes it both do.
  double same_path = 1;
  /// How many stations that are alike it stands for.
  double copies = 1;
  /// Where one of them is, as an end of `TurnFlows::Turn`.
  std::uint32_t place = 0;
};

/// The buffers at the far end of a channel, or an injection port with its source queue.
struct Input : Station {
  /// The output that sends to it. `kNone` for an injection port.
  std::uint32_t feeder = kNone;
  std::vector<Turn> turns = {};
  /// By how much the variance of the number of arrivals is below a Poisson process's, as a share.
  double regularity = 0;
  /// The mean number of routers that two of its messages have passed together.
  double together = 0;

  bool is_source() const { return feeder == kNone; }
};

/// A link, a shared medium or an ejection port.
struct Output : Station {
  /// The inputs that it sends to: one for a link, and none for an ejection port.
  std::vector<std::uint32_t> feeds = {};
  /// The turns that lead to it, each as an input and a position among that input's turns.
  std::vector<std::array<std::uint32_t, 2>> senders = {};
  /// The sum of their rates' squares.
  double squares = 0;
  /// The mean factor by which credits draw out a message, on the way in or out.
  double pace = 0;
};

struct Routers {
  /// Whether packets on different VCs share a link flit by flit.
  bool interleave = true;
  /// Whether a head waits for all of its packet.
  bool store = false;
  /// Whether an input that loses an output may win another in the same cycle.
  bool match_fully = false;
  /// For output-queued routers: the flits that each output stores.
  std::optional<double> output_buffer;
};

struct Queues {
  Routers routers;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// The outputs, each after those that it leads to, unless some are on a cycle.
  std::vector<std::uint32_t> order;
  bool cyclic = false;
};

/// Merges the stations that are alike in all that lies before and behind them, and works out what
/// follows from the turns: `senders`, `squares`, `pace`, `together`, the order, and the
/// `regularity` of all but the sources.
void complete(Queues& queues);

/// Means over all messages.
struct Waits {
  double source_wait = 0;
  double blocked = 0;
  double stalled = 0;
};

/// Empty if some queue grows without bound at that offered load.
std::optional<Waits> waits_at(const Queues& queues, double load);

struct Saturation {
  double load = 0;
  /// The station at which the waiting starts.
  std::uint32_t place = 0;
  bool is_input = false;
};

/// The highest load at which `waits_at` has an answer.
Saturation saturation_of(const Queues& queues);

}  // namespace flitsim::queueing
