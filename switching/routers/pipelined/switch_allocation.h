#pragma once

#include <algorithm>
#include <bit>

#include "switching/routers/pipelined/router.h"

// Every flit that has a VC and a credit asks for its way through the switch.

namespace flitsim::engine::pipelined {

inline void Pipelined::request_switch(VcId id) {
  const VcId to = vc(id).out;
  const Connection way = connection(id, link_of(to));
  if (options_.output_buffer > 0 && !has_output_room(link_of(to))) return;
  if (switch_inputs_[way.input].holder == id) {
    continue_held(id, way);
  } else if (has_credit(to, id) && is_free(way) &&
             is_turn(state_.lanes[id], options_.switch_delay)) {
    add_switch_request(id, link_of(to), way, true);
  }
}

/// A head asks for the switch while it asks for a VC, if it could use one of them at once.
inline void Pipelined::speculate(VcId id, LinkId link, VcMask open) {
  const Connection way = connection(id, link);
  for (; open != 0; open &= open - 1) {
    if (vc(vc_of(link, static_cast<std::uint32_t>(std::countr_zero(open)))).credits > 0) {
      if (is_free(way) && (options_.output_buffer == 0 || has_output_room(link)))
        add_switch_request(id, link, way, false);
      return;
    }
  }
}

[[gnu::always_inline]] inline void Pipelined::add_switch_request(VcId id, LinkId link,
                                                                 Connection way, bool certain) {
  Priority priority = state_.lanes[id].priority;
  priority.certain = certain;
  switch_requests_.push_back({.input = way.input,
                              .output = way.output,
                              .priority = priority,
                              .turn = index_of(id) - switch_inputs_[way.input].next_lane,
                              .from = id,
                              .to = link});
}

inline bool Pipelined::is_free(Connection way) {
  const SwitchPort& in = switch_inputs_[way.input];
  const SwitchPort& out = switch_outputs_[way.output];
  return in.holder == kNone && out.holder == kNone &&
         reached(std::max(in.busy_until, out.busy_until));
}

/// A flit waits from when it has crossed the switch until it starts on its link.
inline bool Pipelined::has_output_room(LinkId link) {
  if (is_terminal(link)) return true;
  std::vector<QueuedFlit>& queue = state_.output_queues[link];
  std::erase_if(queue, [&](const QueuedFlit& flit) { return is_due(flit.starts); });
  const auto waiting =
      std::ranges::count_if(queue, [&](const QueuedFlit& flit) { return is_due(flit.crossed); });
  return waiting < options_.output_buffer || reached(queue.front().starts);
}

inline bool Pipelined::has_credit(VcId to, VcId id) {
  if (vc(to).credits > 0) return true;
  vc(to).credit_waiter = id;
  return false;
}

/// A held connection needs no allocation. One that lacks a credit is given up, which takes a cycle.
inline void Pipelined::continue_held(VcId id, Connection way) {
  if (vc(vc(id).out).credits > 0) {
    grants_.push_back({id, way, std::min(options_.switch_delay, cycle_)});
    return;
  }
  occupy(way, now() + cycle_, kNone);
  put_off(state_.lanes[id], Tick{0});
}

/// A speculative grant is wasted unless the head has just won a VC with a credit.
inline void Pipelined::allocate_switch() {
  state_.switch_allocators.allocate(matching_, state_.ports, at_, switch_requests_);
  for (const Request& request : switch_requests_) {
    const Connection way{request.input, request.output};
    const Vc<F>& buffer = vc(request.from);
    if (request.granted) {
      switch_inputs_[way.input].next_lane = index_of(request.from) + 1;
      if (buffer.stage == Stage::active && vc(buffer.out).credits > 0) {
        grants_.push_back({request.from, way, options_.switch_delay});
        continue;
      }
      occupy(way, now() + cycle_, kNone);
    }
    put_off(state_.lanes[request.from], options_.switch_delay);
  }
  switch_requests_.clear();
}

inline void Pipelined::occupy(Connection way, Tick until, VcId holder) {
  for (SwitchPort* port : {&switch_inputs_[way.input], &switch_outputs_[way.output]}) {
    port->busy_until = until;
    port->holder = holder;
  }
  wake_no_later_than(until);
}

}  // namespace flitsim::engine::pipelined
