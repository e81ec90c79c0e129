#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "routing/routing.h"
#include "switching/network.h"

namespace flitsim::reference {

struct Output;

struct Journey {
  Delivery record;
  std::int64_t packets_due = 0;
  std::optional<std::int64_t> shortest_packet;
  std::vector<Channel> shortest_path;
};

struct Hop {
  Output* output = nullptr;
  std::size_t vc = 0;
};

struct Packet {
  std::shared_ptr<Journey> journey;
  std::int64_t number = 0;
  std::int64_t flits = 0;
  std::uint64_t dice = 0;
  RouteState state = 0;
  std::vector<Hop> path;
  Tick waited;
  /// The slowest link that the tail has crossed.
  Tick slowest_tw;
  /// With acknowledgement: when the reply reaches the source.
  Tick replied = kNever;
};

struct Flit {
  std::shared_ptr<Packet> packet;
  Words words;
  bool head = false;
  bool tail = false;
  bool probe = false;
  /// When its edges reach the buffer that it is in.
  Tick leading_edge;
  Tick trailing_edge;
};

struct Route {
  Output* output = nullptr;
  VcMask vcs = 0;
  Candidate candidate;
};

/// One VC of an input.
struct Buffer {
  std::deque<Flit> flits;
  /// When the last flit to leave had wholly left.
  Tick vacated;
  /// The front packet's routes, and then the VC that it holds.
  std::vector<Route> routes;
  std::optional<Hop> held;
  /// Pipelined: when the front flit may next ask for something, and when its head arrived.
  Tick ready;
  Tick head_arrived;
  bool awaits_batch = false;
  std::optional<std::size_t> last_vc;
};

struct Input {
  std::size_t number = 0;
  Vertex vertex;
  LinkTiming timing;
  /// Null for an injection port.
  Output* upstream = nullptr;
  std::vector<Buffer> buffers;
  Tick free_at;
  std::size_t next_vc = 0;
  std::optional<std::size_t> kept_by;
  /// Which of the node's ejection ports it tries first.
  std::size_t ejection = 0;

  /// An injection port's message, and the payload of it that is in no packet yet.
  std::shared_ptr<Journey> journey;
  Words unsent;
  std::int64_t packets_made = 0;

  /// Pipelined: the source queue that it stands for, and when the credits of each grant left.
  std::uint32_t queue = 0;
  std::map<Tick, Tick> credits_left;
};

/// What carries one flit at a time: a link, a shared medium or an ejection port.
struct Wire {
  Tick busy_until;
  bool kept = false;
  std::size_t next_input = 0;
};

struct OutputVc {
  bool taken = false;
  std::int64_t credits = 0;
  Tick flight;
  Tick last_trailing_edge;
  /// Pipelined: when the last packet's tail is through the switch.
  Tick free_from;
};

struct Output {
  Channel channel;
  /// Null for an ejection port.
  Input* downstream = nullptr;
  std::shared_ptr<Wire> wire;
  std::vector<OutputVc> vcs;
  std::size_t next_vc = 0;
  /// Pipelined: the credits of all its VCs at the end of each tick.
  std::map<Tick, std::int64_t> credit_history;
};

struct Bid {
  Input* input = nullptr;
  std::size_t vc = 0;
  Hop to;
  RouteState state = 0;
};

}  // namespace flitsim::reference
