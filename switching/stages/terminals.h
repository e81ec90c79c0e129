#pragma once

#include <algorithm>
#include <utility>

#include "core/random.h"
#include "switching/engine/partition.h"

// Injection ports take messages from the workload, and ejection ports report them.

namespace flitsim::engine {

template <class F>
void Partition<F>::poke(Node node) {
  call_source(node, std::max(workload_.next_ready(node), now_.tick));
  next_event_ = std::min(next_event_, agenda_.sources.next());
}

template <class F>
void Partition<F>::set_alarm(Tick time) {
  agenda_.alarms.push_at(time, time);
  next_event_ = std::min(next_event_, time);
}

/// An earlier call supersedes a later one, whose event is then ignored.
template <class F>
inline void Partition<F>::call_source(Node node, Tick time) {
  Tick& alarm = fabric_.source_alarms[node.index];
  if (time >= alarm) return;
  alarm = time;
  agenda_.sources.push_at(time, node);
}

template <class F>
void Partition<F>::serve_sources() {
  while (agenda_.sources.next() == now_.tick) {
    for (const Node node : agenda_.sources.pop()) {
      Tick& alarm = fabric_.source_alarms[node.index];
      if (alarm != now_.tick) continue;
      alarm = kNever;
      serve(node);
    }
  }
}

template <class F>
inline void Partition<F>::serve(Node node) {
  for (LinkId port = fabric_.first_terminal(node); port < fabric_.end_terminal(node); ++port) {
    if (vcs_[vc_of(port, 0)].front != kNone) continue;
    // Between packets, only a multicast leaves its port without one.
    const bool resumes = injector(port).unsent > Words{0};
    const Tick ready = resumes ? now_.tick : next_ready_at(node, port);
    const Tick start = std::max(ready, input(port).free_at);
    if (start > now_.tick) {
      call_source(node, start);
      continue;
    }
    note_change();
    if (!resumes) begin_message(port, take_at(node, port));
    inject_packet(port);
  }
}

/// A pipelined router's injection ports are the source queues of its one real port.
template <class F>
inline Tick Partition<F>::next_ready_at(Node node, LinkId port) {
  return F::kPipelined ? workload_.next_ready_in(node, port - fabric_.first_terminal(node))
                       : workload_.next_ready(node);
}

template <class F>
inline Message Partition<F>::take_at(Node node, LinkId port) {
  return F::kPipelined ? workload_.take_from(node, port - fabric_.first_terminal(node))
                       : workload_.take(node);
}

template <class F>
inline void Partition<F>::begin_message(LinkId port, const Message& message) {
  injector(port) = {.unsent = message.size, .transfer = make_transfer(message)};
  if constexpr (kGeneral) list_targets(injector(port).transfer);
}

template <class F>
inline TransferId Partition<F>::make_transfer(const Message& message) {
  const TransferId id = transfers_.take();
  Transfer<F>& made = transfer(id);
  made.message = message;
  made.packets_due = setup().mode.holds_path ? 1 : setup().framing.packets(message.size);
  made.hops = kNone;
  return id;
}

/// Cuts the next packet from the port's message. A circuit carries all of it as one.
template <class F>
inline PacketId Partition<F>::make_packet(LinkId port) {
  const Framing& framing = setup().framing;
  Injector& source = injector(port);
  const Message& message = transfer(source.transfer).message;
  const bool whole = setup().mode.holds_path;
  const Words words = whole ? framing.on_wire(source.unsent) : framing.first_packet(source.unsent);
  source.unsent = whole ? Words{0} : source.unsent - (words - framing.header);
  const std::int64_t number = source.packets_made++;

  const PacketId id = packets_.take();
  Packet<F>& made = packet(id);
  const std::int64_t flits = flit_ == Words{1} ? words.count : framing.flits(words);
  made.flits = static_cast<Count>(flits);
  made.tail_words = static_cast<Count>((words - flit_ * (flits - 1)).count);
  made.destination = message.destination;
  made.transfer = source.transfer;
  made.dice =
      Random(setup().seed, message.id, Purpose::route).at(static_cast<std::uint64_t>(number));
  made.arrived = message.ready;
  made.waited = made.source_wait = Tick{0};
  made.hops = 0;
  made.first = number == 0;
  if constexpr (kGeneral) {
    made.rare.number = number;
    made.rare.path.clear();
    made.rare.targets.clear();
    made.rare.probing =
        setup().mode.acknowledges &&
        (message.source != message.destination || fabric_.graph.hangs_off_switch(message.source));
    made.rare.stored = true;
    made.rare.tail_in = made.rare.slowest_tw = Tick{0};
  }
  return id;
}

template <class F>
inline RouteState Partition<F>::start_state(Node source, Node destination, std::uint64_t dice) {
  // A message that crosses no link has no route, however roundabout the routing.
  if (source == destination && !fabric_.graph.hangs_off_switch(source)) return 0;
  const std::uint64_t starts = routing_.starts(source, destination);
  return routing_.start(source, destination, scale_below(scramble(dice), starts));
}

template <class F>
inline void Partition<F>::inject_packet(LinkId port) {
  if constexpr (kGeneral) {
    if (!transfer(injector(port).transfer).rare.targets.empty()) {
      inject_multicast(port);
      return;
    }
  }
  const PacketId id = make_packet(port);
  Packet<F>& made = packet(id);
  made.state = start_state(input(port).vertex, made.destination, made.dice);
  const VcId buffer = vc_of(port, 0);
  vcs_[buffer].buffered = made.flits;
  vcs_[buffer].back = id;
  move_to_front(buffer, id);
  // With several VCs, messages wait side by side, so the last one is not in this head's way.
  start_header_delay(buffer, made.first && setup().vcs > 1 ? made.arrived : front_is_clear(buffer));
}

/// The port has started to send its packet's tail.
template <class F>
inline void Partition<F>::end_injection(LinkId port) {
  if constexpr (kGeneral) {
    if (port >= fabric_.layout.links) {
      spare_inputs_.push(port);
      return;
    }
  }
  if (injector(port).unsent > Words{0}) {
    inject_packet(port);
  } else {
    end_message(port);
  }
}

template <class F>
inline void Partition<F>::end_message(LinkId port) {
  const Input<F>& in = input(port);
  if (closed_loop_) {
    agenda_.departures.push_at(in.free_at, transfer(injector(port).transfer).message);
  }
  call_source(in.vertex, std::max(in.free_at, workload_.next_ready(in.vertex)));
}

template <class F>
inline void Partition<F>::land_ejection(PacketId id) {
  const Packet<F>& ended = packet(id);
  const TransferId transfer_id = ended.transfer;
  Transfer<F>& whole = transfer(transfer_id);
  const std::uint32_t hops = ended.hops;
  if (ended.first) {
    whole.source_wait = ended.source_wait;
    whole.head_wait = ended.waited - ended.source_wait;
  }
  if constexpr (kGeneral) {
    if (setup().mode.holds_path) release_circuit(ended);
    if (std::pair(hops, ended.rare.number) < std::pair(whole.hops, whole.rare.path_packet)) {
      whole.rare.path = ended.rare.path;
      whole.rare.path_packet = ended.rare.number;
    }
  }
  whole.hops = std::min(whole.hops, hops);
  // A record goes back to where it was made, or one-way traffic would take memory without end.
  if (const std::uint32_t home = fabric_.packets.home(id); home == index_) {
    packets_.give_back(id);
  } else {
    outbox_->to(home).spent_packets.push_back(id);
  }
  if (--whole.packets_due > 0) return;

  whole.delivered = now_.tick;
  if (in_order_) deliveries_.add(delivery_of(whole));
  if (const std::uint32_t home = fabric_.transfers.home(transfer_id); home == index_) {
    retire(transfer_id);
  } else {
    outbox_->to(home).spent_transfers.push_back(transfer_id);
  }
}

/// A delivered message's record is back in the partition of its source.
template <class F>
inline void Partition<F>::retire(TransferId id) {
  if (!in_order_) observer_.delivered_on(thread_, delivery_of(transfer(id)));
  transfers_.give_back(id);
}

/// Its path is valid until the next call.
template <class F>
inline Delivery Partition<F>::delivery_of(const Transfer<F>& whole) {
  if constexpr (kGeneral) {
    path_.clear();
    for (const VcId taken : whole.rare.path) path_.push_back(Channel{link_of(taken)});
  }
  return {.message = whole.message,
          .delivered = whole.delivered,
          .source_wait = whole.source_wait,
          .head_wait = whole.head_wait,
          .hops = whole.hops,
          .path = path_};
}

template <class F>
void Partition<F>::report_to_workload() {
  if (agenda_.departures.next() == now_.tick) {
    const std::span<const Message> departed = agenda_.departures.pop();
    departed_.assign(departed.begin(), departed.end());
    std::ranges::sort(departed_, {}, &Message::id);
    for (const Message& message : departed_) workload_.sent(message, now_.tick);
  }
  if (!deliveries_.empty()) {
    for (const Delivery* delivery : deliveries_.sorted()) {
      observer_.delivered(*delivery);
      if (closed_loop_) workload_.delivered(delivery->message, now_.tick);
    }
    deliveries_.clear();
  }
  while (agenda_.alarms.next() == now_.tick) {
    agenda_.alarms.pop();
    workload_.alarm(now_.tick);
  }
}

}  // namespace flitsim::engine
