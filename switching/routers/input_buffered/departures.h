#pragma once

#include <algorithm>
#include <utility>

#include "switching/routers/input_buffered/router.h"

// A flit starts to leave. Behind a tail its VC is free, and the next packet moves up.

namespace flitsim::engine {

template <class Self, class F>
bool InputBufferedRouter<Self, F>::can_forward(VcId id) {
  const Vc<F>& buffer = vc(id);
  if (buffer.stage != Stage::active || buffer.buffered == 0) return false;
  if (vc(buffer.out).credits > 0) return self().wire_is_idle(link_of(buffer.out), id);
  vc(buffer.out).credit_waiter = id;
  return false;
}

template <class Self, class F>
Tick InputBufferedRouter<Self, F>::forward(VcId id) {
  Vc<F>& buffer = vc(id);
  const VcId to = buffer.out;
  auto& sender = vc(to).sent;
  const bool is_head = buffer.remaining == front(id).flits;
  const Tick end = flit_end(id, to, now(), Tick{0}, Tick{0});
  if (is_head) {
    note_hop(id, now(), now() - front(id).arrived);
    set_flight(to, front(id), router_latency(setup()));
  }
  if (reports_flits_) report_flit(id, to, now(), end, now() + sender.flight);
  is_head ? send_flit<true>(id, to, now(), end, sender.flight)
          : send_flit<false>(id, to, now(), end, sender.flight);
  --buffer.remaining;
  --buffer.buffered;
  count_visits(1);
  this->send_credit({id}, timing(link_of(id)).credit_delay);
  buffer.extended.vacated = end;
  wake_at(end, id);
  if (buffer.remaining > 0) return end;
  reserve_tails(1);
  end_packet(id, to, end, end);
  refill_queues();
  return end;
}

template <class Self, class F>
[[gnu::always_inline]] inline Tick InputBufferedRouter<Self, F>::flit_end(VcId from, VcId to,
                                                                          Tick start, Tick delay,
                                                                          Tick head_delay) {
  const Tick end = start + tw_between(from, to) * front_words(vc(from)).count;
  if constexpr (F::kGeneral) {
    if (!layout().equal_speeds) return stretch_flit(from, to, end, delay, head_delay);
  }
  return end;
}

/// On a faster link a flit cannot end before it has all arrived, and only the newest flit can still
/// be arriving. A tail that has caught up must not skip the delays that only its head paid.
template <class Self, class F>
Tick InputBufferedRouter<Self, F>::stretch_flit(VcId from, VcId to, Tick end, Tick delay,
                                                Tick head_delay) {
  const Vc<F>& buffer = vc(from);
  const Tick tw = tw_between(from, to);
  const bool shrinks = layout().shrinking_header != nullptr;
  if (const Packet<F>& head = packet(buffer.front); shrinks && buffer.remaining == head.flits) {
    end +=
        tw * layout().route_words(this->graph(), link_of(to), head.destination, head.state).count;
  }
  if (self().flits_in(from) == 1) end = std::max(end, buffer.extended.trailing_edge + delay);
  if (buffer.remaining > 1 || is_terminal(link_of(to))) return end;
  const auto& tail = packet(buffer.front).extended;
  if (tail.slowest_tw > tw || shrinks) end = std::max(end, tail.tail_in + head_delay);
  return end;
}

/// A packet that ends at the next router skips the latency, unless it would then overtake flits of
/// its own VC.
template <class Self, class F>
inline void InputBufferedRouter<Self, F>::set_flight(VcId to, const Packet<F>& head, Tick latency) {
  if constexpr (F::kFlights) {
    auto& sender = vc(to).sent;
    sender.flight = flight_time(setup().timing, timing(link_of(to)));
    if (latency == Tick{0} || is_terminal(link_of(to))) return;
    const Header there{this->graph().target(Channel{link_of(to)}), head.destination, head.state};
    if (!there.arrived() || now() + sender.flight < sender.clear_at) sender.flight += latency;
  }
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::note_hop(VcId id, Tick start, Tick wait) {
  Packet<F>& head = front(id);
  this->count_hop(head, vc(id).out, wait);
  if (reports_hops_) [[unlikely]] {
    // `ready` holds the time at which the packet before it had left.
    HopTimes& times = this->fabric().hop_times[id];
    const Tick behind_others =
        std::clamp(times.ready - head.arrived, Tick{0}, std::max(wait, Tick{0}));
    times = {.ready = start - wait + behind_others, .start = start};
  }
}

/// A head's route, too, is carried.
template <class Self, class F>
FlitDetail InputBufferedRouter<Self, F>::detail_of(VcId from, LinkId link, bool is_head,
                                                   Tick hold) {
  const Vc<F>& buffer = vc(from);
  if (is_terminal(link)) return {};
  if (is_head && layout().shrinking_header != nullptr) {
    const Packet<F>& head = packet(buffer.front);
    output(link).carried += layout().route_words(this->graph(), link, head.destination, head.state);
  }
  FlitDetail detail{.hold = hold,
                    .tail = buffer.remaining == 1,
                    .awaited = buffer.remaining == buffer.extended.awaited_at};
  if (detail.tail || detail.awaited) detail.packet = buffer.front;
  if (detail.tail) {
    Tick& slowest = packet(buffer.front).extended.slowest_tw;
    slowest = std::max(slowest, timing(link).tw);
  }
  return detail;
}

template <class Self, class F>
template <bool kHead>
[[gnu::always_inline]] inline void InputBufferedRouter<Self, F>::send_flit(VcId from, VcId to,
                                                                           Tick start, Tick end,
                                                                           Tick flight) {
  const Vc<F>& buffer = vc(from);
  const LinkId link = link_of(to);
  output(link).carried += front_words(buffer);
  wire(link).busy_until = end;
  --vc(to).credits;

  const auto send = [&](const FlitArrival<F>& flit) __attribute__((always_inline)) {
    if constexpr (kHead) {
      this->send_across(to, flight, HeadArrival<F>{flit, buffer.front});
    } else {
      this->send_across(to, flight, flit);
    }
  };
  if constexpr (F::kGeneral) {
    if (has_flit_details_) {
      send({.vc = to, .extended = detail_of(from, link, kHead, end - start)});
      return;
    }
  }
  send({.vc = to});
}

template <class Self, class F>
[[gnu::noinline]] void InputBufferedRouter<Self, F>::report_flit(VcId from, VcId to, Tick start,
                                                                 Tick end, Tick arrival) {
  if (!reports_flits_ || is_terminal(link_of(to))) return;
  reports_flits_ =
      this->observer().crossed(this->thread(), crossing_of(from, to, start, end, arrival));
}

template <class Self, class F>
inline Crossing InputBufferedRouter<Self, F>::crossing_of(VcId from, VcId to, Tick start, Tick end,
                                                          Tick arrival) const {
  return {.message = this->front_message(from).id,
          .channel = Channel{link_of(to)},
          .vc = static_cast<int>(index_of(to)),
          .head = vc(from).remaining == front(from).flits,
          .tail = vc(from).remaining == 1,
          .start = start,
          .end = end,
          .arrival = arrival,
          .slot = front(from).transfer};
}

template <class Self, class F>
[[gnu::noinline]] void InputBufferedRouter<Self, F>::report_hop(VcId from, VcId to, Tick done,
                                                                Tick end) {
  HopTimes& times = this->fabric().hop_times[from];
  VcId way_in = from;
  if constexpr (F::kGeneral) {
    if (link_of(from) >= layout().links) way_in = vc_of(input(link_of(from)).extended.came_by, 0);
  }
  PacketHop hop{.message = this->front_message(from),
                .at = input(link_of(from)).vertex,
                .ready = times.ready,
                .start = times.start,
                .end = end};
  // An optional that was put together elsewhere would be read back whole, which stalls.
  if (!is_terminal(link_of(way_in))) hop.from.emplace(link_of(way_in));
  if (!is_terminal(link_of(to))) hop.to.emplace(link_of(to));
  this->observer().forwarded(this->thread(), hop);
  times.ready = done;
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::reserve_tails(std::size_t tails) {
  ejection_.reserve(tails);
  emptied_queues_.reserve(tails);
}

template <class Self, class F>
template <bool kMayBeLate>
inline void InputBufferedRouter<Self, F>::end_packet(VcId from, VcId to, Tick done, Tick end) {
  const bool ejected = is_terminal(link_of(to));
  if (reports_hops_) [[unlikely]] {
    report_hop(from, to, done, end);
  }
  if constexpr (kMayBeLate) end = std::max(end, now());
  if constexpr (F::kGeneral) wire(link_of(to)).extended.held = false;
  if constexpr (F::kFlights) vc(to).sent.clear_at = end + vc(to).sent.flight;
  Vc<F>& buffer = vc(from);
  const PacketId ended = std::exchange(buffer.front, kNone);
  buffer.stage = Stage::idle;
  // A node takes whatever comes, so an ejection port's credits never run out.
  vc(to).credits |= Fabric<F>::kEndlessCredits * ejected;
  ejection_.eject_if(ejected, ended, end);
  emptied_queues_.put_if(is_terminal(link_of(from)), {from, done});
  if (!F::kAnyMode || !layout().holds_path || ejected) self().free_vc(to, done);
  if (waiting_heads_.any_at(link_of(to))) [[unlikely]] {
    waiting_heads_.note_tail(from, link_of(to));
    self().wake_waiting_heads(link_of(to), done);
  }
  if (buffer.back != ended) [[unlikely]] {
    promote_next(from, ended);
  }
}

template <class Self, class F>
[[gnu::noinline]] void InputBufferedRouter<Self, F>::promote_next(VcId id, PacketId ended) {
  self().move_up(id, packet(ended).next);
}

template <class Self, class F>
inline void InputBufferedRouter<Self, F>::refill_queues() {
  for (const auto [queue, done] : emptied_queues_.pop_all()) self().on_injected(queue, done);
}

}  // namespace flitsim::engine
