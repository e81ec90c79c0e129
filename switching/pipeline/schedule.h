#pragma once

#include <algorithm>

#include "switching/pipeline/injection.h"
#include "switching/pipeline/lookahead.h"
#include "switching/pipeline/stage_times.h"
#include "switching/pipeline/stages.h"

// When a pipelined router runs, and the order of its stages.

namespace flitsim::engine {

template <class F>
PipelineStages<F>::PipelineStages(Partition<F>& routers, Fabric<F>& fabric)
    : p_(routers),
      fabric_(fabric),
      options_(*fabric.setup.pipeline),
      state_(*fabric.pipeline),
      latency_(router_latency(fabric.setup)),
      vc_matcher_(options_.vc_allocator),
      switch_matcher_(options_.switch_allocator) {
  const std::vector<LinkTiming>& links = fabric.setup.timing.links;
  const Words flit = fabric.setup.framing.flit;
  beat_ = std::ranges::min(links, {}, &LinkTiming::tw).tw * flit.count;
  cycle_ = options_.switch_tw > Tick{0} ? options_.switch_tw * flit.count : beat_;
  memory_ = std::ranges::max(links, {}, &LinkTiming::th).th + options_.lookahead.value_or(Tick{0});

  Agenda<F>& agenda = p_.agenda_;
  agenda.resumes.add_lane(cycle_);
  for (const LinkTiming& link : links) {
    for (const Tick delay : {options_.switch_delay + fabric.setup.timing.switch_latency, Tick{0}}) {
      agenda.heads.add_lane(link.th + delay);
      agenda.bodies.add_lane(link.th + delay);
    }
    for (const Tick delay : {options_.credit_processing, options_.node_credit_processing}) {
      agenda.credits.add_lane(options_.switch_delay + link.credit_delay + delay);
    }
  }
}

template <class F>
inline void PipelineStages<F>::rouse(VcId id) {
  const Vertex at = p_.input(p_.link_of(id)).vertex;
  Lane& lane = state_.lanes[id];
  if (!lane.listed && vc(id).buffered > 0) {
    lane.listed = true;
    lane.ready = std::max(lane.ready, now());
    lane.next = std::exchange(state_.routers[at.index].first_lane, id);
  }
  wake(at);
}

template <class F>
inline void PipelineStages<F>::wake(Vertex at) {
  if (!std::exchange(state_.routers[at.index].awake, true)) woken_.push_back(at);
}

template <class F>
void PipelineStages<F>::run() {
  // Here the events that resume an input name a whole router.
  p_.agenda_.resumes.drain(now(), [&](std::span<const std::uint32_t> routers) {
    for (const std::uint32_t index : routers) wake(Vertex{index});
  });
  for (const Vertex at : woken_) run_router(at);
  woken_.clear();
}

/// A head that gets its VC with no delay asks for the switch at once.
template <class F>
void PipelineStages<F>::run_router(Vertex at) {
  at_ = at;
  next_run_ = kNever;
  PipelinedRouter& own = router();
  const Arbiters& arbiters = state_.switch_arbiters;
  switch_inputs_ = state_.switch_inputs.data() + std::size_t{own.first_input} * arbiters.per_input;
  switch_outputs_ =
      state_.switch_outputs.data() + std::size_t{own.first_output} * arbiters.per_output;

  if (options_.direct_injection && fabric_.graph.is_node(at) && own.first_lane != kNone) inject();
  if (options_.batches) route_batch();
  const auto asks = [&](VcId id, Stage stage) {
    const Lane& lane = state_.lanes[id];
    return vc(id).stage == stage && !lane.awaits_batch && !injects_directly(id) && is_ready(lane);
  };
  for (VcId id = own.first_lane; id != kNone; id = state_.lanes[id].next) {
    if (asks(id, Stage::choosing)) request_vcs(id);
  }
  if (!vc_requests_.empty()) allocate_vcs();
  for (VcId id = own.first_lane; id != kNone; id = state_.lanes[id].next) {
    if (asks(id, Stage::active)) request_switch(id);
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
  p_.agenda_.resumes.push(now(), next_run_ - now(), at.index);
}

template <class F>
inline void PipelineStages<F>::drop_empty_lanes() {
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

}  // namespace flitsim::engine
