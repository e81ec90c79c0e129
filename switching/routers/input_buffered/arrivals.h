#pragma once

#include <algorithm>
#include <utility>

#include "switching/routers/input_buffered/router.h"

// Flits, credits and timers arrive, and a head reaches the front of its buffer.

namespace flitsim::engine {

/// Each queue's first lane is the fastest. It is for a flit that passes a router by the usual link,
/// which in a plain network is every flit.
template <class Self, class F>
void InputBufferedRouter<Self, F>::add_lanes() {
  const Timing& times = setup().timing;
  Agenda<F>& events = this->agenda();
  events.timers.add_lane(times.header_delay);
  const auto add = [&](const LinkTiming& link) {
    for (const Tick extra : {router_latency(setup()), Tick{0}}) {
      events.heads.add_lane(flight_time(times, link) + extra);
      events.bodies.add_lane(flight_time(times, link) + extra);
    }
    events.credits.add_lane(link.credit_delay);
    const Tick flit_time = link.tw * this->flit_words().count;
    events.timers.add_lane(flit_time);
    events.timers.add_lane(flit_time + times.header_delay);
  };
  add(this->fabric().timings[this->fabric().usual_timing]);
  std::ranges::for_each(this->fabric().timings, add);
  events.timers.add_lane(Tick{0});
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::receive_timers(std::span<const Timer> timers) {
  for (const Timer timer : timers) {
    if (timer.stage != Stage::idle) vc(timer.vc).stage = timer.stage;
    self().wake(timer.vc);
  }
}

template <class Self, class F>
[[gnu::noinline]] void InputBufferedRouter<Self, F>::receive_credits(
    std::span<const CreditArrival> credits) {
  {
    Appender credited(credited_, credits.size());
    const auto count = [&](CreditArrival credit) {
      Vc<F>& to = vc(credit.vc);
      to.credits += credit.count;
      credited.put_if(to.credit_waiter != kNone, credit.vc);
      self().on_credit_counted(credit);
    };
    this->visit(credits, [&](CreditArrival credit) { fetch_early(vc(credit.vc)); }, count);
  }
  for (const VcId id : credited_.pop_all()) on_credit(id);
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::on_credit(VcId id) {
  const VcId waiter = std::exchange(vc(id).credit_waiter, kNone);
  if (waiter == kWaitingHeads) {
    if (waiting_heads_.any_at(link_of(id))) wake_waiting_heads(link_of(id), now());
  } else if (waiter != kNone) {
    self().wake(waiter);
  }
}

template <class Self, class F>
[[gnu::noinline]] void InputBufferedRouter<Self, F>::wake_waiting_heads(LinkId link, Tick time) {
  waiting_heads_.wake_all(link,
                          [&](VcId id) { time == now() ? self().wake(id) : wake_at(time, id); });
}

template <class Self, class F>
[[gnu::noinline, gnu::flatten]] void InputBufferedRouter<Self, F>::receive_heads(
    std::span<const HeadArrival<F>> heads) {
  const auto fetch = [&](const HeadArrival<F>& head) {
    fetch_early(packet(head.packet));
    this->prefetch(head.flit.vc);
  };
  this->visit(heads, fetch, [&](const HeadArrival<F>& head) { self().receive_head(head); });
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::note_head(const HeadArrival<F>& arrival) {
  Packet<F>& head = packet(arrival.packet);
  head.arrived = now();
  if constexpr (F::kGeneral) {
    head.extended.stored = head.extended.awaited == 0;
    note_trailing_edge(arrival.flit);
  }
  vc(arrival.flit.vc).buffered += arrival.flit.count;
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::enqueue(VcId id, PacketId head) {
  Vc<F>& buffer = vc(id);
  const PacketId ahead = std::exchange(buffer.back, head);
  if (buffer.front == kNone) {
    promote(id, head);
  } else {
    packet(ahead).next = head;
  }
}

template <class Self, class F>
[[gnu::noinline, gnu::flatten]] void InputBufferedRouter<Self, F>::receive_bodies(
    std::span<const FlitArrival<F>> flits) {
  this->visit(
      flits, [&](const FlitArrival<F>& flit) { this->prefetch(flit.vc); },
      [&](const FlitArrival<F>& flit) { self().receive_body(flit); });
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::receive_body(const FlitArrival<F>& arrival) {
  vc(arrival.vc).buffered += arrival.count;
  note_trailing_edge(arrival);
  if (vc(arrival.vc).stage == Stage::active) self().wake(arrival.vc);
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::note_trailing_edge(const FlitArrival<F>& arrival) {
  if constexpr (F::kGeneral) {
    if (!has_flit_details_) return;
    Vc<F>& buffer = vc(arrival.vc);
    const FlitDetail& flit = arrival.extended;
    const Tick edge = now() + flit.hold;
    buffer.extended.trailing_edge = edge;
    if (flit.packet == kNone) return;

    Packet<F>& whole = packet(flit.packet);
    if (flit.tail && !layout().equal_speeds) whole.extended.tail_in = edge;
    if (!flit.awaited) return;
    // A destination awaits nothing. Routing has changed the state of a packet in front, but its
    // stage tells.
    const bool in_front = buffer.front == flit.packet;
    const Vertex at = input(link_of(arrival.vc)).vertex;
    if (in_front ? buffer.stage != Stage::storing
                 : Header{at, whole.destination, whole.state}.arrived()) {
      return;
    }
    whole.extended.stored = true;
    whole.arrived = edge;
    if (in_front) self().on_head(arrival.vc);
  }
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::move_to_front(VcId id, PacketId head) {
  Vc<F>& buffer = vc(id);
  buffer.front = head;
  Packet<F>& whole = packet(head);
  buffer.remaining = whole.flits;
  if constexpr (F::kGeneral) {
    const Count awaited = whole.extended.awaited;
    buffer.extended.awaited_at = awaited == 0 ? 0 : buffer.remaining - awaited + 1;
  }
  self().route(id, whole);
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::promote(VcId id, PacketId head) {
  move_to_front(id, head);
  if constexpr (F::kGeneral) {
    if (!packet(head).extended.stored && !routes_.ejects(vc(id))) {
      vc(id).stage = Stage::storing;
      return;
    }
    if (setup().endpoint_queues && routes_.ejects(vc(id)) && admission_.hold(id)) {
      // A head that has moved up behind a tail is admitted in a further round.
      wake_at(now(), id);
      return;
    }
  }
  self().on_head(id);
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::start_head(VcId id, Tick time) {
  Vc<F>& buffer = vc(id);
  const Stage stage = routes_.is_listed(buffer) ? Stage::choosing : Stage::head;
  if (time <= now()) {
    buffer.stage = stage;
    self().wake(id);
  } else {
    buffer.stage = Stage::idle;
    wake_at(time, id, stage);
  }
}

/// The workload hears of departures, deliveries and alarms in that order, and is only then asked
/// for messages.
template <class Self, class F>
inline void InputBufferedRouter<Self, F>::serve_nodes() {
  ejection_.receive([&](const Packet<F>& ended) { self().on_ejected(ended); });
  if (this->is_only_partition()) ejection_.report();
  injection_.call_workload();
  injection_.serve([&](VcId queue) { self().inject(queue); });
  if constexpr (F::kGeneral) {
    if (!setup().endpoint_queues) return;
    admission_.admit(injection_.poked(), [&](VcId id) { self().on_head(id); });
  }
}

}  // namespace flitsim::engine
