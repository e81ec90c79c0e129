#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/framing.h"
#include "core/timing.h"
#include "core/topology/graph.h"
#include "core/units.h"
#include "core/workload.h"
#include "switching/mode.h"
#include "switching/pipeline.h"

namespace flitsim {

class Routing;
class Selection;

/// As `NetworkSetup::ports`: an injection and an ejection port for each of a node's links.
inline constexpr int kAllPorts = 0;

/// A network to simulate. The caller has checked it, and what it points to outlives the network.
struct NetworkSetup {
  const Graph* graph = nullptr;
  const Routing* routing = nullptr;
  const Selection* selection = nullptr;
  SwitchingMode mode;
  Timing timing;
  Framing framing;
  /// From `Routing::vc_classes` to `kMostVcs`.
  int vcs = 1;
  /// Flits per VC. With `whole_packets`, at least the largest packet.
  std::int64_t buffer = 8;
  int ports = 1;
  /// Needs wormhole switching, one port, no header delay, no shared medium and no multicast.
  std::optional<Pipeline> pipeline;
  /// No message is larger.
  Words largest_message{1};
  /// Whether any message has a `group`.
  bool multicast = false;
  std::uint64_t seed = 1;
  /// Fills `Delivery::path`. It is always filled where links differ in timing.
  bool record_paths = false;
  /// Calls `Observer::crossed` for every flit, so long messages are no longer cheap.
  bool trace_flits = false;
  /// The most threads to use. Results do not depend on it.
  int threads = 1;
};

/// What was measured of one message.
struct Delivery {
  Message message;
  Tick delivered;
  /// How long after `ready` the first head left the source, less the header delay.
  Tick source_wait;
  /// How long that head stood at later routers, the ejection port included, less the header delays
  /// and any wait for the rest of its own packet.
  Tick head_wait;
  /// The links of the shortest path that one of its packets took.
  std::uint32_t hops = 0;
  /// That path, if paths are recorded. Valid during the call only.
  std::span<const Channel> path;
};

/// One flit on one link.
struct Crossing {
  std::uint64_t message = 0;
  Channel channel;
  int vc = 0;
  bool head = false;
  bool tail = false;
  /// The flit holds the link from `start` to `end`. Its leading edge is across at `arrival`.
  Tick start;
  Tick end;
  Tick arrival;
};

class Observer {
 public:
  virtual ~Observer() = default;
  /// In order of time, then of id and destination.
  virtual void delivered(const Delivery& delivery) = 0;
  /// Asked at each `advance_until`. Keeping the order is work for one thread alone.
  virtual bool needs_order() const { return true; }
  /// Takes the place of `delivered` if neither this nor the workload needs order. Threads, numbered
  /// from 0, call it at once, but a source's messages all come on one of them.
  virtual void delivered_on(std::uint32_t /*thread*/, const Delivery& /*delivery*/) {}
  virtual void crossed(const Crossing& /*crossing*/) {}
};

/// A message at the front of a VC's buffer, at the far end of `channel`.
struct Waiter {
  Channel channel;
  int vc = 0;
  std::uint64_t message = 0;
};

/// Routers and links in motion. The cost follows the flits that move: idle time and idle routers
/// are free.
class Network {
 public:
  virtual ~Network() = default;

  /// Simulates everything that happens before `time`, and stops early if nothing is left to happen.
  /// Results do not depend on where the calls cut the run.
  virtual void advance_until(Tick time) = 0;
  /// The time of the next event, or `kNever`. Messages that are then undelivered are deadlocked.
  virtual Tick next_event() const = 0;
  /// A cycle from a set of VCs that wait only on each other and so will never move again: each
  /// waits for the next, and the last for the first. Empty if there is no such set. Linear in VCs.
  virtual std::vector<Waiter> find_deadlock() = 0;

  /// Words that have started across the channel, packet headers included.
  virtual Words carried(Channel channel) = 0;
  /// Words that have started through the node's ejection ports, packet headers included.
  virtual Words ejected(Node node) = 0;
  /// Flits that have left a router, by a link or an ejection port.
  virtual std::int64_t flit_visits() = 0;
};

/// Starts the workload at time 0. The workload and the observer outlive the network.
std::unique_ptr<Network> make_network(const NetworkSetup& setup, Workload& workload,
                                      Observer& observer);

/// The bytes that `make_network` would take before any message moves.
std::uint64_t estimate_memory(const NetworkSetup& setup);

}  // namespace flitsim
