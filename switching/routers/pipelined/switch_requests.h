#pragma once

#include <algorithm>
#include <utility>

#include "switching/routers/pipelined/router.h"
#include "switching/routers/pipelined/vc_allocation.h"

// Every flit that has a VC and a credit asks for its way through the switch.

namespace flitsim::engine::pipelined {

/// `number` is the switch allocators' for one of the link's inputs.
template <class Kind>
inline SwitchInput<Kind>& Pipelined<Kind>::switch_input(LinkId link, std::uint32_t number) {
  if (kAnyTiming && options_.input_speedup > 1) return state_.switch_inputs[number];
  return input(link);
}

template <class Kind>
inline SwitchInput<Kind>& Pipelined<Kind>::injection_port(LinkId port) {
  return switch_input(port, vc(vc_of(port, 0)).port);
}

template <class Kind>
[[gnu::always_inline]] inline auto Pipelined<Kind>::connection(VcId id, LinkId to) -> Connection {
  if (kGeneral && has_ports_apart_) return connection_apart(id, to);
  return {switch_input(link_of(id), vc(id).port), output(to), vc(id).port, to};
}

/// A queue that injects directly uses the port that goes with its link.
template <class Kind>
inline auto Pipelined<Kind>::connection_apart(VcId id, LinkId to) -> Connection {
  LinkId from = link_of(id);
  if (injects_directly(id) && setup().ports != 1) {
    from += state_.ports.output[to] % (this->fabric().end_terminal(input(from).vertex) - from);
  }
  const std::uint32_t in = vc(vc_of(from, index_of(id))).port;
  const auto outs = static_cast<std::uint32_t>(options_.output_speedup);
  if (outs == 1) return {switch_input(from, in), output(to), in, to};
  const std::uint32_t out = to * outs + state_.ports.input[from] % outs;
  return {switch_input(from, in), state_.switch_outputs[out], in, out};
}

template <class Kind>
inline bool Pipelined<Kind>::is_held(Connection way) {
  if constexpr (kGeneral) return (way.in.hold.holder & way.out.hold.holder) != kNone;
  return false;
}

/// The ejection port comes after the links.
template <class Kind>
inline std::uint16_t Pipelined<Kind>::output_number(VcId id, LinkId to) const {
  return static_cast<std::uint16_t>(
      std::min<LinkId>(to - input(link_of(id)).port_zero, kMostArbitratedPorts));
}

template <class Kind>
template <Arbitration kBy>
inline auto& Pipelined<Kind>::switch_requests() {
  if constexpr (kBy == Arbitration::allocator) {
    return switch_allocation_->requests();
  } else {
    return arbiters_.requests();
  }
}

/// `request` is in `switch_requests`.
template <class Kind>
template <Arbitration kBy>
[[gnu::always_inline]] inline void Pipelined<Kind>::make_request(auto& request, Grant wanted,
                                                                 Connection way, bool certain) {
  const Lane& lane = vc(wanted.from);
  const std::uint16_t list = certain ? lane.list : Grants::kSpeculative;
  if constexpr (kBy == Arbitration::allocator) {
    Priority own = priority(lane);
    own.certain = certain;
    request = {.input = way.input,
               .output = way.output,
               .priority = own,
               .turn = index_of(wanted.from) - way.in.next_lane,
               .from = wanted.from,
               .to = wanted.to,
               .tag = list};
  } else {
    const std::uint16_t number =
        certain ? lane.output : output_number(wanted.from, link_of(wanted.to));
    request.grant = wanted;
    request.input = way.input;
    request.list = list;
    request.output = number;
    request.in = &way.in;
    request.out = &way.out;
    arbiters_.template offer<kBy == Arbitration::inputs_first>(request, index_of(wanted.from),
                                                               certain);
  }
}

template <class Kind>
inline void Pipelined<Kind>::ask_for_switch(Grant wanted, Connection way, bool certain) {
  with_constant(arbitration_, [&](auto by) {
    make_request<by>(Appender(switch_requests<by>(), 1).add(), wanted, way, certain);
  });
}

/// Each of the lanes holds a VC and has a flit. One that makes a request stays scheduled.
template <class Kind>
inline void Pipelined<Kind>::request_switch(std::span<const VcId> lanes) {
  if (lanes.empty()) return;
  if (!(kGeneral && has_further_conditions_) && !has_turns(options_.switch_delay)) {
    with_constant(arbitration_, [&](auto by) { request_at_once<by>(lanes); });
    lanes = unready_.pop_all();
  }
  for (const VcId id : lanes) request_or_sleep(id);
}

/// Nearly all lanes are ready. The others are left in `unready_`, so that this pass makes no call.
/// In a plain network, a lane that has been listed is ready once its input is free.
template <class Kind>
template <Arbitration kBy>
[[gnu::noinline]] void Pipelined<Kind>::request_at_once(std::span<const VcId> lanes) {
  Appender requests(switch_requests<kBy>(), lanes.size());
  unready_.reserve(lanes.size());
  const Tick time = now();
  const bool is_off_clock = is_clocked(true) && next_cycle_ > time;
  const auto request = [&](VcId id) __attribute__((always_inline)) {
    const Lane& lane = vc(id);
    const VcId to = lane.out;
    const Connection way = connection(id, link_of(to));
    if (vc(to).credits > 0 && way.in.free_at <= time && way.out.free_at <= time &&
        (!kAnyTiming || lane.ready <= time) && !(is_off_clock && lane.passes)) [[likely]] {
      make_request<kBy>(requests.add(), {id, to}, way, true);
    } else {
      unready_.put_if(true, id);
    }
  };
  this->visit(lanes, [&](VcId id) { this->prefetch(id); }, request);
}

template <class Kind>
inline void Pipelined<Kind>::request_or_sleep(VcId id) {
  Lane& lane = vc(id);
  const Connection way = connection(id, link_of(lane.out));
  if (kGeneral && has_further_conditions_ && !may_request(id, way)) return;
  Tick ready = std::max({lane.ready, way.in.free_at, way.out.free_at});
  if (is_clocked(lane.passes)) ready = std::max(ready, next_cycle_);
  if (vc(lane.out).credits <= 0) {
    vc(lane.out).credit_waiter = id;
    lane.scheduled = false;
  } else if (ready > now()) {
    sleep_until(flits_, id, ready);
  } else if (is_turn(flits_, id, options_.switch_delay)) {
    ask_for_switch({id, lane.out}, way, true);
  }
}

/// Deals with output buffers and with connections that are held, by this lane or by another.
template <class Kind>
[[gnu::noinline]] bool Pipelined<Kind>::may_request(VcId id, Connection way) {
  if constexpr (kGeneral) {
    if (!is_ready(flits_, id)) return false;
    Lane& lane = vc(id);
    lane.scheduled = true;
    if (const Tick room = output_has_room_at(link_of(lane.out)); room > now()) {
      sleep_until(flits_, id, room);
      return false;
    }
    if (!is_held(way)) return true;
    if (way.in.hold.holder == id) {
      continue_held(id, way);
    } else {
      Hold& hold = way.in.hold.holder != kNone ? way.in.hold : way.out.hold;
      lane.general.next_waiter = std::exchange(hold.first_waiter, id);
    }
  }
  return false;
}

/// A head asks for the switch while it asks for a VC, if it could use one of them at once.
template <class Kind>
bool Pipelined<Kind>::speculate(VcId id, LinkId link, VcMask open) {
  while (open != 0 && vc(vc_of(link, lowest(open))).credits <= 0) open &= open - 1;
  const Connection way = connection(id, link);
  if (open == 0 || is_held(way) ||
      std::max({way.in.free_at, way.out.free_at, output_has_room_at(link)}) > now()) {
    return false;
  }
  ask_for_switch({id, vc_of(link, 0)}, way, false);
  return true;
}

/// Now, or the first time at which it may have. A flit waits from when it has crossed the switch
/// until it starts on its link.
template <class Kind>
inline Tick Pipelined<Kind>::output_has_room_at(LinkId link) {
  if (!kGeneral || options_.output_buffer == 0 || is_terminal(link)) return now();
  std::vector<QueuedFlit>& queue = state_.output_queues[link];
  std::erase_if(queue, [&](const QueuedFlit& flit) { return flit.starts <= now(); });
  const auto waiting =
      std::ranges::count_if(queue, [&](const QueuedFlit& flit) { return flit.crossed <= now(); });
  return waiting < options_.output_buffer ? now() : queue.front().starts;
}

/// A held connection needs no allocation. One that lacks a credit is given up, which takes a cycle.
template <class Kind>
inline void Pipelined<Kind>::continue_held(VcId id, Connection way) {
  Lane& lane = vc(id);
  if (vc(lane.out).credits > 0) {
    grants_.add(lane.list, {id, lane.out});
    return;
  }
  occupy(way, link_of(lane.out), now() + cycle_, kNone);
  put_off(lane, Tick{0});
  sleep_until(flits_, id, lane.ready);
}

}  // namespace flitsim::engine::pipelined
