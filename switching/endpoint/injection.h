#pragma once

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "routing/routing.h"
#include "switching/kernel/kernel.h"

namespace flitsim::engine {

/// The sending side of a partition's nodes. It pulls messages from the workload as source queues
/// come free, and cuts them into packets. A source queue is a VC of an injection port, and holds
/// one packet at a time.
template <class F>
class Injection {
 public:
  Injection(Kernel<F>& kernel, const PartitionSetup<F>& given)
      : kernel_(kernel),
        fabric_(kernel.fabric()),
        workload_(given.workload),
        callbacks_(given.callbacks),
        routes_(fabric_.setup.seed, Purpose::route),
        closed_loop_(workload_.closed_loop()) {}

  /// The node's next message may be ready earlier than was thought.
  void poke(Node node) {
    call_source(node, std::max(workload_.next_ready(node), kernel_.now()));
    kernel_.expect_event(sources_.next());
    if (F::kGeneral && fabric_.setup.endpoint_queues) poked_.push_back(node);
  }

  Tick next_event() const { return std::min(sources_.next(), callbacks_.next()); }
  /// Tells the workload of what has been sent or delivered now, and rings its alarms.
  void call_workload() {
    if (callbacks_.next() == kernel_.now()) callbacks_.call_next();
  }
  /// Calls `inject(queue)` for each source queue that is free and has a packet to make now.
  template <class Inject>
  void serve(const Inject& inject);

  SourceQueue& source(VcId queue) {
    const std::size_t port = kernel_.link_of(queue) - fabric_.layout.channels;
    return fabric_.source_queues[F::kVaried ? port * queues() + kernel_.index_of(queue) : port];
  }
  TransferId make_transfer(const Message& message);
  std::uint64_t random_bits(const Message& message, std::int64_t packet) const {
    return Random(routes_, message.id).at(static_cast<std::uint64_t>(packet));
  }
  /// Cuts the next packet from the queue's message. A circuit carries all of it as one.
  PacketId make_packet(VcId queue);
  /// Makes the next packet, gives it its routing's first state, and puts it in the queue's buffer.
  PacketId fill(VcId queue);
  /// Takes so many full packets off the queue's message, and puts their flits in its buffer.
  void skip_packets(VcId queue, std::int64_t packets) {
    const std::int64_t flits = fabric_.layout.longest * packets;
    source(queue).unsent -= *fabric_.setup.framing.packet * packets;
    kernel_.vc(queue).buffered += static_cast<F::Count>(flits);
    flits_ += flits;
  }
  /// The queue's packet will have left at `free_at`. Returns whether its message has more.
  bool end_packet(VcId queue, Tick free_at);
  /// Serves the node at `time`. An earlier call supersedes a later one.
  void call_source(Node node, Tick time);
  /// Leaves a node's ports after the first without source queues.
  void use_first_port_only() { first_port_only_ = true; }

  /// Under endpoint queues, the nodes that have been poked. The caller clears the list.
  std::vector<Node>& poked() { return poked_; }
  /// Appends the VCs by which a message that waits in one of the node's source queues may leave.
  void list_vcs(Node node, std::uint32_t queue, std::vector<VcId>& out) {
    const bool more = (queues() == 1 ? workload_.next_ready(node)
                                     : workload_.next_ready_in(node, queue)) != kNever;
    for (LinkId port = fabric_.first_terminal(node); port < end_port(node); ++port) {
      const VcId id = kernel_.vc_of(port, queues() == 1 ? 0 : queue);
      if (more || !is_free(id)) out.push_back(id);
    }
  }

  /// Of all the packets that `fill` has made.
  std::int64_t flits() const { return flits_; }

 private:
  std::uint32_t queues() const { return F::kVaried ? fabric_.setup.queues : 1; }
  LinkId end_port(Node node) const {
    return !F::kGeneral || first_port_only_ ? fabric_.first_terminal(node) + 1
                                            : fabric_.end_terminal(node);
  }
  bool is_free(VcId queue) {
    return kernel_.vc(queue).front == kNone && source(queue).unsent == Words{0} &&
           source(queue).free_at <= kernel_.now();
  }
  bool is_idle(LinkId port);
  template <class Inject>
  void serve_idle_ports(Node node, const Inject& inject);
  template <class Inject>
  void serve_queue(Node node, LinkId port, std::uint32_t index, const Inject& inject);

  Kernel<F>& kernel_;
  Fabric<F>& fabric_;
  Workload& workload_;
  CallbackQueue& callbacks_;
  Random::Family routes_;
  bool closed_loop_;
  bool first_port_only_ = false;
  std::int64_t flits_ = 0;

  /// Nodes to ask for a message.
  EventHeap<Node> sources_;
  std::vector<Node> poked_;
};

template <class F>
inline void Injection<F>::call_source(Node node, Tick time) {
  Tick& alarm = fabric_.source_alarms[node.index];
  if (time >= alarm) return;
  alarm = time;
  sources_.push_at(time, node);
}

template <class F>
template <class Inject>
void Injection<F>::serve(const Inject& inject) {
  const Tick now = kernel_.now();
  while (sources_.next() == now) {
    for (const Node node : sources_.pop()) {
      Tick& alarm = fabric_.source_alarms[node.index];
      if (alarm != now) continue;
      alarm = kNever;
      const LinkId first = fabric_.first_terminal(node);
      const LinkId end = end_port(node);
      if (queues() > 1 && end - first > 1) serve_idle_ports(node, inject);
      for (LinkId port = first; port < end; ++port) {
        for (std::uint32_t index = 0; index < queues(); ++index) {
          serve_queue(node, port, index, inject);
        }
      }
    }
  }
}

template <class F>
bool Injection<F>::is_idle(LinkId port) {
  for (std::uint32_t index = 0; index < queues(); ++index) {
    if (!is_free(kernel_.vc_of(port, index))) return false;
  }
  return true;
}

/// Each idle port takes one message before any port takes a second, with which it would share.
template <class F>
template <class Inject>
void Injection<F>::serve_idle_ports(Node node, const Inject& inject) {
  for (LinkId port = fabric_.first_terminal(node); port < fabric_.end_terminal(node); ++port) {
    for (std::uint32_t index = 0; index < queues() && is_idle(port); ++index) {
      serve_queue(node, port, index, inject);
    }
  }
}

template <class F>
template <class Inject>
inline void Injection<F>::serve_queue(Node node, LinkId port, std::uint32_t index,
                                      const Inject& inject) {
  const VcId queue = kernel_.vc_of(port, index);
  if (kernel_.vc(queue).front != kNone) return;
  SourceQueue& from = source(queue);
  const bool one_queue = queues() == 1;
  // A router may leave a queue empty between two packets of a message.
  const bool resumes = from.unsent > Words{0};
  const Tick ready = resumes     ? kernel_.now()
                     : one_queue ? workload_.next_ready(node)
                                 : workload_.next_ready_in(node, index);
  if (const Tick start = std::max(ready, from.free_at); start > kernel_.now()) {
    call_source(node, start);
    return;
  }
  if (!resumes) {
    const Message message = one_queue ? workload_.take(node) : workload_.take_from(node, index);
    from.unsent = message.size;
    from.transfer = make_transfer(message);
  }
  inject(queue);
}

template <class F>
inline TransferId Injection<F>::make_transfer(const Message& message) {
  const TransferId id = kernel_.new_transfer();
  Transfer<F>& made = fabric_.transfers[id];
  made.message = message;
  made.due = message.size;
  made.extra_word_hops = 0;
  made.hops = kNone;
  if constexpr (F::kVaried) made.trail.path.clear();
  return id;
}

template <class F>
inline PacketId Injection<F>::make_packet(VcId queue) {
  const NetworkSetup& setup = fabric_.setup;
  const Framing& framing = setup.framing;
  SourceQueue& from = source(queue);
  const Message& message = fabric_.transfers[from.transfer].message;
  const bool whole = F::kAnyMode && fabric_.layout.holds_path;
  const std::int64_t number =
      from.unsent == message.size ? 0 : framing.packets(message.size - from.unsent);
  const Words words = whole ? framing.on_wire(from.unsent) : framing.first_packet(from.unsent);
  from.unsent = whole ? Words{0} : from.unsent - (words - framing.header);

  const PacketId id = kernel_.new_packet();
  Packet<F>& made = fabric_.packets[id];
  const std::int64_t flits = framing.flit == Words{1} ? words.count : framing.flits(words);
  made.flits = static_cast<F::Count>(flits);
  made.tail_words = static_cast<F::Count>((words - framing.flit * (flits - 1)).count);
  made.destination = message.destination;
  made.transfer = from.transfer;
  made.random_bits = random_bits(message, number);
  made.arrived = message.ready;
  made.waited = made.source_wait = Tick{0};
  made.hops = 0;
  made.first = number == 0;
  made.waiting = made.unhindered = made.behind = made.several = false;
  if constexpr (F::kVaried) {
    made.traffic_class = message.traffic_class;
    made.trail.number = number;
    made.trail.path.clear();
  }
  if constexpr (F::kGeneral) {
    auto& more = made.extended;
    more.awaited = fabric_.layout.awaits ? std::min(flits, setup.mode->awaited(flits)) : 0;
    more.stored = true;
    more.tail_in = more.slowest_tw = Tick{0};
  }
  return id;
}

template <class F>
inline PacketId Injection<F>::fill(VcId queue) {
  const PacketId id = make_packet(queue);
  Packet<F>& made = fabric_.packets[id];
  const Node node = kernel_.input(kernel_.link_of(queue)).vertex;
  // A message that crosses no link has no route, however roundabout the routing.
  if (node == made.destination && !fabric_.graph.hangs_off_switch(node)) {
    made.state = 0;
  } else {
    const Routing& routing = *fabric_.setup.routing;
    const std::uint64_t starts = routing.starts(node, made.destination);
    made.state =
        routing.start(node, made.destination, scale_below(scramble(made.random_bits), starts));
  }
  kernel_.vc(queue).buffered = made.flits;
  kernel_.vc(queue).back = id;
  flits_ += made.flits;
  return id;
}

template <class F>
inline bool Injection<F>::end_packet(VcId queue, Tick free_at) {
  SourceQueue& from = source(queue);
  from.free_at = free_at;
  if (from.unsent > Words{0}) return true;
  if (closed_loop_) {
    callbacks_.add(Callback::Kind::sent, free_at, fabric_.transfers[from.transfer].message);
  }
  const Node node = kernel_.input(kernel_.link_of(queue)).vertex;
  call_source(node, std::max(free_at, workload_.next_ready(node)));
  return false;
}

}  // namespace flitsim::engine
