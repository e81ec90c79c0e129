#pragma once

#include <algorithm>
#include <bit>

#include "switching/pipeline/stages.h"

// Every flit that has a VC and a credit asks for its way through the switch.

namespace flitsim::engine {

template <class F>
inline void PipelineStages<F>::request_switch(VcId id) {
  const VcId to = vc(id).out;
  const Connection way = connection(id, p_.link_of(to));
  if (switch_inputs_[way.input].holder == id) {
    continue_held(id, way);
  } else if (has_credit(to, id) && is_free(way) &&
             is_turn(state_.lanes[id], options_.switch_delay)) {
    add_switch_request(id, p_.link_of(to), way, true);
  }
}

/// A head asks for the switch while it asks for a VC, if it could use one of them at once.
template <class F>
void PipelineStages<F>::speculate(VcId id, LinkId link, VcMask open) {
  const Connection way = connection(id, link);
  for (; open != 0; open &= open - 1) {
    if (vc(p_.vc_of(link, static_cast<std::uint32_t>(std::countr_zero(open)))).credits > 0) {
      if (is_free(way)) add_switch_request(id, link, way, false);
      return;
    }
  }
}

template <class F>
inline void PipelineStages<F>::add_switch_request(VcId id, LinkId link, Connection way,
                                                  bool certain) {
  Priority priority = state_.lanes[id].priority;
  priority.certain = certain;
  switch_requests_.push_back({.input = way.input,
                              .output = way.output,
                              .priority = priority,
                              .turn = lane_number(id) - switch_inputs_[way.input].next_lane,
                              .from = id,
                              .to = link});
}

template <class F>
inline bool PipelineStages<F>::is_free(Connection way) {
  const SwitchPort& input = switch_inputs_[way.input];
  const SwitchPort& output = switch_outputs_[way.output];
  return input.holder == kNone && output.holder == kNone &&
         has_come(std::max(input.busy_until, output.busy_until));
}

template <class F>
inline bool PipelineStages<F>::has_credit(VcId to, VcId id) {
  if (vc(to).credits > 0) return true;
  vc(to).hungry = id;
  return false;
}

/// A held connection needs no allocation. One that lacks a credit is given up, which takes a cycle.
template <class F>
void PipelineStages<F>::continue_held(VcId id, Connection way) {
  if (vc(vc(id).out).credits > 0) {
    grants_.push_back({id, way, std::min(options_.switch_delay, cycle_)});
    return;
  }
  occupy(way, now() + cycle_, kNone);
  put_off(state_.lanes[id], Tick{0});
}

/// A speculative grant is wasted unless the head has just won a VC with a credit.
template <class F>
void PipelineStages<F>::allocate_switch() {
  switch_matcher_.match(switch_requests_, state_.pointers(state_.switch_arbiters, at_));
  for (const Request& request : switch_requests_) {
    const Connection way{request.input, request.output};
    const Vc<F>& front = vc(request.from);
    if (request.granted) {
      switch_inputs_[way.input].next_lane = lane_number(request.from) + 1;
      if (front.stage == Stage::active && vc(front.out).credits > 0) {
        grants_.push_back({request.from, way, options_.switch_delay});
        continue;
      }
      occupy(way, now() + cycle_, kNone);
    }
    put_off(state_.lanes[request.from], options_.switch_delay);
  }
  switch_requests_.clear();
}

template <class F>
inline void PipelineStages<F>::occupy(Connection way, Tick until, VcId holder) {
  for (SwitchPort* port : {&switch_inputs_[way.input], &switch_outputs_[way.output]}) {
    port->busy_until = until;
    port->holder = holder;
  }
  has_come(until);
}

}  // namespace flitsim::engine
