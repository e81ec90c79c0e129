#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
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

namespace flitsim {

class Allocator;
class FlowControl;
class RouterType;
class Routing;
class Selection;

/// As `NetworkSetup::ports`: an injection and an ejection port for each of a node's links.
inline constexpr int kAllPorts = 0;

/// The messages whose `traffic_class` is this one's position.
struct TrafficClass {
  /// The higher wins.
  int priority = 0;
  /// Its VCs, which the routing shares out as if they were all that a link has.
  int first_vc = 0;
  int vcs = 1;
  /// The port by which its packets leave their source, whatever the routing offers there.
  std::optional<Port> link;
};

/// Which shortcuts a router may take over flits whose times it can foresee. None changes a result.
struct FastForward {
  bool bursts = true;
  bool trains = true;
  bool convoys = true;
  bool periods = true;
};

/// A network to simulate. The caller has checked it, and what it points to outlives the network.
struct NetworkSetup {
  const Graph* graph = nullptr;
  const Routing* routing = nullptr;
  const Selection* selection = nullptr;
  const SwitchingMode* mode = nullptr;
  const FlowControl* flow_control = nullptr;
  const RouterType* router = nullptr;
  /// Null leaves it to the router.
  const Allocator* allocator = nullptr;
  Timing timing;
  Framing framing;
  /// From `Routing::vc_classes` to `kMostVcs`.
  int vcs = 1;
  /// Flits per VC: at least what the mode needs room for, or awaits, of the largest packet.
  std::int64_t buffer = 8;
  /// The same by `Graph::link_class`, for the buffers at a link's far end. Empty if every class has
  /// `buffer`.
  std::vector<std::int64_t> link_buffers;
  int ports = 1;
  /// Empty if all traffic is of one class, which has every VC.
  std::vector<TrafficClass> classes;
  /// The source queues of each injection port, which share it flit by flit. With several, the
  /// workload is asked for each one's messages apart.
  std::uint32_t queues = 1;
  /// Whether the workload must `admit` a message before it may leave the network.
  bool endpoint_queues = false;
  /// Whether, within a priority, the older message wins.
  bool oldest_first = false;
  /// Whether a buffer that has sent a packet yields to the heads that were waiting for that link.
  bool take_turns = true;
  /// No message is larger.
  Words largest_message{1};
  /// Whether any message has a `group`.
  bool multicast = false;
  std::uint64_t seed = 1;

  /// Fills `Delivery::path`. It is always filled where links differ in timing.
  bool record_paths = false;
  /// Whether to call `Observer::crossed` and `Observer::forwarded`.
  bool report_flits = false;
  bool report_hops = false;
  /// Whether `Observer::crossed` needs only the links that start or end at a node.
  bool report_only_at_nodes = false;
  /// If not, packets of a message that follow each other at equal intervals, without a wait, may be
  /// reported in any pieces, from the start of one to the end of another.
  bool report_every_packet = false;
  /// Whether those calls must come in order of time, which takes a single partition.
  bool report_in_order = false;
  FastForward fast_forward;
  /// The most threads to use. Results do not depend on it.
  int threads = 1;
  /// Whether to use them only where, and for as long as, they save time.
  bool spares_threads = false;

  /// The flits of the longest packet.
  std::int64_t longest_packet() const {
    return framing.flits(mode->holds_path() ? framing.on_wire(largest_message)
                                            : framing.first_packet(largest_message));
  }
  /// The flits per VC at the channel's far end.
  std::int64_t buffer_of(Channel channel) const {
    return link_buffers.empty() ? buffer : link_buffers[graph->link_class(channel)];
  }
  /// Whether some messages go before others.
  bool has_priorities() const;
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
  /// The links that its words crossed beyond that, on average.
  double extra_hops = 0;
  /// The shortest path, if paths are recorded. Valid during the call only.
  std::span<const Channel> path;
  /// As in `Crossing`.
  std::uint32_t slot = 0;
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
  /// A small number that no other message has while this one is under way.
  std::uint32_t slot = 0;
};

/// One packet through one router, reported as its tail leaves.
struct PacketHop {
  const Message& message;
  Vertex at;
  /// Empty for an injection port, and for an ejection port.
  std::optional<Channel> from;
  std::optional<Channel> to;
  /// When its head could have left had nothing been in the way, when it did, and when its tail has.
  Tick ready;
  Tick start;
  Tick end;
};

/// Hears what happens in a network. Threads are numbered from 0, and call at the same time.
class Observer {
 public:
  virtual ~Observer() = default;
  /// In order of time, then of id and destination.
  virtual void delivered(const Delivery& delivery) = 0;
  /// Asked at each `advance_until`. Keeping the order is work for one thread alone.
  virtual bool needs_order() const { return true; }
  /// Takes the place of `delivered` if this needs no order. A source's messages all come on one
  /// thread.
  virtual void delivered_on(std::uint32_t /*thread*/, const Delivery& /*delivery*/) {}
  /// Returns whether it wants more. While it does, every flit is simulated by itself.
  virtual bool crossed(std::uint32_t /*thread*/, const Crossing& /*crossing*/) { return false; }
  /// The same for flits that start together.
  virtual bool crossed_together(std::uint32_t thread, std::span<const Crossing> crossings) {
    return std::ranges::all_of(crossings,
                               [&](const Crossing& each) { return crossed(thread, each); });
  }
  virtual void forwarded(std::uint32_t /*thread*/, const PacketHop& /*hop*/) {}
};

/// A message at the front of a VC's buffer, at the far end of `channel`.
struct Waiter {
  Channel channel;
  int vc = 0;
  std::uint64_t message = 0;
  std::uint32_t traffic_class = 0;
  /// If set, it is in source queue `vc` of this node, and on no channel. The waiter before it in a
  /// cycle is then one that the node has refused.
  std::optional<Node> endpoint = {};
};

/// What the routers have done since time 0, in flits. A flit counts as soon as it starts to move.
struct RouterActivity {
  /// Flits sent to the buffer of a link's VC, and flits that have left one.
  std::int64_t buffer_writes = 0;
  std::int64_t buffer_reads = 0;
  /// Flits that have left a router, by a link or an ejection port.
  std::int64_t crossbar_traversals = 0;
  std::int64_t link_traversals = 0;
  /// Heads that were given a VC, those of ejection ports included.
  std::int64_t allocations = 0;

  RouterActivity& operator+=(const RouterActivity& more) {
    buffer_writes += more.buffer_writes;
    buffer_reads += more.buffer_reads;
    crossbar_traversals += more.crossbar_traversals;
    link_traversals += more.link_traversals;
    allocations += more.allocations;
    return *this;
  }
  friend bool operator==(const RouterActivity&, const RouterActivity&) = default;
};

/// The flits that each shortcut has moved without an event of their own.
struct FastForwarded {
  std::int64_t bursts = 0;
  std::int64_t trains = 0;
  /// Those of `trains` that followed a first packet.
  std::int64_t convoys = 0;
  std::int64_t periods = 0;
};

/// A routed packet at the front of a buffer or of a source queue.
struct FrontPacket {
  const Message* message = nullptr;
  /// The link on which it holds or wants a VC. Empty for an ejection port.
  std::optional<Channel> to;
  /// The VC that it holds, or else the fullest of those that it may take.
  int vc = 0;
};

/// The buffers of a network that stands still.
class Buffers {
 public:
  struct Held {
    Channel channel;
    int vc = 0;
    std::int64_t flits = 0;
  };

  virtual ~Buffers() = default;
  /// The flits that have been sent to the VC and have not left it. Where the traffic has
  /// multicasts, only those that have arrived.
  virtual std::int64_t flits(Channel channel, int vc) const = 0;
  /// The same for every VC that has any, in order.
  virtual void list_held(std::vector<Held>& out) const = 0;
  virtual std::optional<FrontPacket> front(Channel channel, int vc) const = 0;
  /// One for each of the node's source queues that has one.
  virtual std::vector<FrontPacket> fronts(Node node) const = 0;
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
  /// Linear in VCs.
  virtual RouterActivity activity() = 0;
  virtual FastForwarded fast_forwarded() = 0;
  /// Calls `read` once, which must not call the network. Linear in the flits that are on links.
  virtual void read_buffers(const std::function<void(const Buffers&)>& read) = 0;
  /// The threads among which its routers are shared out.
  virtual std::uint32_t threads() const = 0;
};

/// Starts the workload at time 0. The workload and the observer outlive the network.
std::unique_ptr<Network> make_network(const NetworkSetup& setup, Workload& workload,
                                      Observer& observer);

/// The bytes that `make_network` would take before any message moves.
std::uint64_t estimate_memory(const NetworkSetup& setup);

/// What an intermediate router adds to a message's latency on an empty network.
Tick router_latency(const NetworkSetup& setup);

}  // namespace flitsim
