#pragma once

#include <algorithm>

#include "switching/routers/pipelined/router.h"

// When a pipelined router runs, and the order of its stages.

namespace flitsim::engine::pipelined {

inline Pipelined::Pipelined(const PartitionSetup<F>& given, Shared& shared)
    : InputBufferedRouter(given),
      options_(shared.options),
      state_(shared),
      latency_(router_latency(setup())) {
  if (options_.direct_injection) injection().use_first_port_only();
  const std::vector<LinkTiming>& links = setup().timing.links;
  const Words flit = flit_words();
  beat_ = std::ranges::min(links, {}, &LinkTiming::tw).tw * flit.count;
  cycle_ = options_.switch_tw > Tick{0} ? options_.switch_tw * flit.count : beat_;
  memory_ = std::ranges::max(links, {}, &LinkTiming::th).th + options_.lookahead.value_or(Tick{0});

  alarms_.add_lane(cycle_);
  agenda().timers.add_lane(Tick{0});
  for (const LinkTiming& link : links) {
    for (const Tick delay : {options_.switch_delay + setup().timing.switch_latency, Tick{0}}) {
      agenda().heads.add_lane(link.th + delay);
      agenda().bodies.add_lane(link.th + delay);
    }
    for (const Tick delay : {options_.credit_processing, options_.node_credit_processing}) {
      agenda().credits.add_lane(options_.switch_delay + link.credit_delay + delay);
    }
  }
}

inline void Pipelined::wake(VcId id) {
  const Vertex at = input(link_of(id)).vertex;
  Lane& lane = state_.lanes[id];
  if (!lane.listed && vc(id).buffered > 0) {
    lane.listed = true;
    lane.ready = std::max(lane.ready, now());
    lane.next = std::exchange(state_.routers[at.index].first_lane, id);
  }
  wake_router(at);
}

inline void Pipelined::wake_router(Vertex at) {
  if (!std::exchange(state_.routers[at.index].awake, true)) woken_.push_back(at);
}

inline void Pipelined::step() {
  alarms_.drain(now(), [&](std::span<const Vertex> routers) {
    for (const Vertex at : routers) wake_router(at);
  });
  for (const Vertex at : woken_) run_router(at);
  woken_.clear();
}

/// A head that gets its VC with no delay asks for the switch at once.
inline void Pipelined::run_router(Vertex at) {
  at_ = at;
  next_run_ = kNever;
  RouterState& own = router();
  const AllocatorBank& bank = state_.switch_allocators;
  switch_inputs_ = state_.switch_inputs.data() +
                   std::size_t{state_.ports.first_input[at.index]} * bank.per_input();
  switch_outputs_ = state_.switch_outputs.data() +
                    std::size_t{state_.ports.first_output[at.index]} * bank.per_output();

  if (options_.direct_injection && graph().is_node(at) && own.first_lane != kNone)
    inject_directly();
  if (options_.batches) route_batch();
  const auto asks = [&](VcId id) {
    const Lane& lane = state_.lanes[id];
    return !lane.awaits_batch && !injects_directly(id) && is_ready(lane);
  };
  for (VcId id = own.first_lane; id != kNone; id = state_.lanes[id].next) {
    if (!wants_vc(vc(id).stage) || !asks(id)) continue;
    const bool has_choice = routes().is_listed(vc(id)) && routes().list(vc(id).out).size() > 1 &&
                            routes().chooses_by_chance(id);
    has_choice ? choosers_.push_back(id) : request_vcs(id, false);
  }
  if (!choosers_.empty()) make_choices();
  if (!heads_.empty()) allocate_vcs();
  for (VcId id = own.first_lane; id != kNone; id = state_.lanes[id].next) {
    if (vc(id).stage == Stage::active && asks(id)) request_switch(id);
  }
  if (!switch_requests_.empty()) allocate_switch();
  send_granted();
  drop_empty_lanes();
  if (looks_ahead()) {
    route_waiting_heads();
    remember_credits();
  }

  own.awake = false;
  if (own.first_lane == kNone || next_run_ == kNever || next_run_ == own.alarm) return;
  own.alarm = next_run_;
  alarms_.push(now(), next_run_ - now(), at);
}

inline void Pipelined::drop_empty_lanes() {
  for (VcId* id = &router().first_lane; *id != kNone;) {
    Lane& lane = state_.lanes[*id];
    if (vc(*id).buffered > 0) {
      id = &lane.next;
    } else {
      lane.listed = false;
      *id = lane.next;
    }
  }
}

}  // namespace flitsim::engine::pipelined
