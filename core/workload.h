#pragma once

#include <cstdint>
#include <vector>

#include "core/units.h"

namespace flitsim {

struct Message {
  /// Unique in a run, and the same under every routing and switching mode.
  std::uint64_t id = 0;
  Node source;
  Node destination;
  Words size;
  Tick created;
  /// When it may start to leave: `created + ts`.
  Tick ready;
  /// The workload's own, handed back unchanged.
  std::uint64_t tag = 0;
  /// Which entry of a list of workloads made it.
  std::uint32_t part = 0;
  /// Which of a pipelined router's classes gives it its priority and its VCs.
  std::uint32_t traffic_class = 0;
  /// For a multicast, its destinations: distinct, without the source, and alive until all have
  /// their copy. Each copy is delivered as this message with `destination` set.
  const std::vector<Node>* group = nullptr;
};

/// What a workload may ask of the network that runs it, from inside its callbacks.
class WorkloadHost {
 public:
  virtual ~WorkloadHost() = default;
  /// `next_ready(node)` has become earlier, or a slot of its queue has come free.
  virtual void poke(Node node) = 0;
  /// Calls `Workload::alarm` at `time`, which is not in the past.
  virtual void set_alarm(Tick time) = 0;

  /// The nodes of a workload that `is_local` are in so many groups, each on one thread at a time.
  virtual std::uint32_t groups() const { return 1; }
  virtual std::uint32_t group_of(Node /*node*/) const { return 0; }
  /// Calls `Workload::alarm_in` for that group. A host with one group may call `alarm` instead.
  virtual void set_alarm_in(std::uint32_t /*group*/, Tick time) { set_alarm(time); }
};

/// The source of a run's messages. The network pulls them as its injection ports come free, so an
/// open-loop workload holds one pending message per node, however far the network is behind.
///
/// Within a tick the network calls `sent`, then `delivered`, each in order of id and destination,
/// then `alarm`, and only then takes messages. So a message that these calls make ready at that
/// very tick loses no time. Nodes take their messages in no particular order. A workload that
/// `is_local` is promised this order only among the calls that concern one node.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Called once, at time 0, before anything else. The network then asks every node.
  virtual void start(WorkloadHost& /*host*/) {}
  /// The `ready` time of the node's next message, or `kNever` if it has none for now.
  virtual Tick next_ready(Node node) const = 0;
  /// Removes that message. Called at or after its `ready` time.
  virtual Message take(Node node) = 0;
  /// The same for one of the node's source queues, if the network has several.
  virtual Tick next_ready_in(Node node, std::uint32_t /*queue*/) const { return next_ready(node); }
  virtual Message take_from(Node node, std::uint32_t /*queue*/) { return take(node); }

  /// Whether it must hear at once of `sent` and `delivered`. Otherwise its nodes are independent of
  /// each other, and different threads may call `next_ready` and `take` for different nodes.
  virtual bool closed_loop() const { return false; }
  /// The message's last word has left its source.
  virtual void sent(const Message& /*message*/, Tick /*now*/) {}
  virtual void delivered(const Message& /*message*/, Tick /*now*/) {}
  /// Called once for each distinct time given to `set_alarm`.
  virtual void alarm(Tick /*now*/) {}

  /// A network with `endpoint_queues` asks this before it ejects a message from another node, last
  /// of all in a tick. It gives the message a slot in its destination's queue, if it needs one. A
  /// message that is refused stays in the network, and asks again when its destination is poked.
  virtual bool admit(const Message& /*message*/) { return true; }
  /// For a refused message: appends the source queues of its destination of which one must send
  /// before a slot is free. It appends none if a slot may yet come free without that.
  virtual void awaited_queues(const Message& /*message*/,
                              std::vector<std::uint32_t>& /*out*/) const {}

  // A closed loop keeps the network on one thread, unless it makes one of the next two promises.

  /// Whether each node reacts only to its own events. `sent` then concerns only the source,
  /// `delivered` only the destination, and `alarm_in` only the nodes of that group. Each pokes only
  /// those nodes, and sets alarms only for their group. Calls for different groups come from
  /// different threads, and within a tick keep their order only for each node.
  virtual bool is_local() const { return false; }
  /// No message that `sent`, `delivered` or `alarm` causes is ready sooner than this after it, and
  /// they change nothing else that `next_ready`, `take` or `admit` depends on. The network may then
  /// make those calls up to that much late, in their order and from one thread, while different
  /// threads take the messages of different nodes at other times.
  virtual Tick least_response_time() const { return Tick{0}; }
  virtual void alarm_in(std::uint32_t /*group*/, Tick now) { alarm(now); }
  /// With several groups: they all stand still at one time, so their totals may be read. It is
  /// called before deliveries are reported in order, and before the network returns to its caller.
  virtual void synchronize() {}
};

}  // namespace flitsim
