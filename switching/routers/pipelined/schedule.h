#pragma once

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "switching/routers/pipelined/router.h"

// When a lane is looked at, and the order of the stages.

namespace flitsim::engine::pipelined {

template <class Kind>
Pipelined<Kind>::Pipelined(const PartitionSetup<F>& given, Shared& shared)
    : Base(given),
      options_(shared.options),
      state_(shared),
      latency_(router_latency(setup())),
      switch_latency_(setup().timing.switch_latency),
      beat_(shortest_flit_time(setup())),
      cycle_(cycle_time(setup(), options_)),
      memory_(std::ranges::max(setup().timing.links, {}, &LinkTiming::th).th +
              options_.lookahead.value_or(Tick{0})),
      first_direct_lane_(options_.direct_injection ? vc_of(layout().channels, 0) : kNone),
      node_links_(this->graph().channel(Vertex{this->graph().nodes()}, Port{0}).index),
      reported_vertices_(setup().report_only_at_nodes ? this->graph().nodes()
                                                      : this->graph().vertices()),
      has_escape_(routes().has_escape()),
      take_turns_(setup().take_turns),
      has_priorities_(setup().has_priorities()),
      has_further_conditions_(options_.holds_switch || layout().holds_link ||
                              options_.output_buffer > 0),
      has_ports_apart_(options_.output_speedup > 1 ||
                       (options_.direct_injection && setup().ports != 1)),
      sends_in_order_(options_.output_speedup > 1 ||
                      (options_.batches && (options_.holds_switch || layout().holds_link))),
      vc_allocation_(shared.vc_allocators, has_priorities_),
      arbitration_(shared.switch_allocators ? Arbitration::allocator
                   : options_.switch_allocator->first_of_two_ranks() == Allocator::Side::inputs
                       ? Arbitration::inputs_first
                       : Arbitration::outputs_first),
      arbiters_(options_.switch_allocator->heeds_priority()) {
  if (shared.switch_allocators) {
    switch_allocation_.emplace(*shared.switch_allocators, has_priorities_ || options_.speculative);
  }
  if (options_.direct_injection) this->injection().use_first_port_only();
  add_event_lanes();
  if (given.index == 0) {
    set_up_links();
    find_sinks();
  }
  grants_.resize(state_.link_kinds);
}

/// Numbers the lanes and sorts the links into kinds, for all partitions.
template <class Kind>
void Pipelined<Kind>::set_up_links() {
  const bool has_regular_flits = options_.treats_flits_alike(layout().longest) &&
                                 !layout().flit_details && !layout().holds_link &&
                                 !has_ports_apart_;
  const auto speedup = static_cast<std::uint32_t>(options_.input_speedup);
  std::vector<std::tuple<const LinkTiming*, bool, bool, bool>> kinds(1);
  for (LinkId link = 0; link < layout().links; ++link) {
    const std::uint32_t place = state_.ports.among_inputs[link];
    for (VcId id = vc_of(link, 0); link_of(id) == link; ++id) {
      vc(id).row = place * state_.vc_allocators.per_input() + index_of(id);
      vc(id).port = place * speedup + (is_terminal(link) ? 0 : index_of(id) % speedup);
    }
    if (!has_regular_flits || output(link).reach.remote()) continue;
    const std::tuple kind(&timing(link), is_terminal(link), link < node_links_,
                          this->graph().is_node(input(link).vertex));
    const auto number = std::ranges::find(kinds, kind) - kinds.begin();
    if (number == static_cast<std::ptrdiff_t>(LinkKind::most)) continue;
    if (number == std::ssize(kinds)) kinds.push_back(kind);
    output(link).kind = static_cast<LinkKind>(number);
  }
  state_.link_kinds = static_cast<std::uint32_t>(kinds.size());

  // An output's arbiter starts at its router's first input.
  const Graph& graph = this->graph();
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    const auto first = static_cast<std::uint16_t>(state_.ports.first_input[at.index] * speedup);
    for (Port port; port.index < graph.degree(at); ++port.index) {
      output(graph.channel(at, port).index).pointer = first;
    }
    if (graph.is_node(at)) output(this->fabric().first_terminal(at)).pointer = first;
  }
}

/// The first lane of each queue is the fastest, and is for a flit that passes from link to link.
template <class Kind>
void Pipelined<Kind>::add_event_lanes() {
  Agenda<F>& events = this->agenda();
  const Tick next_flit = std::max(cycle_, stage_end(true, Tick{0}, options_.switch_delay));
  const Tick routed = stage_end(true, Tick{0}, options_.route_delay);
  const Tick has_vc = stage_end(true, Tick{0}, options_.vc_delay);
  const auto add = [](EventQueue<VcId>& queue, std::initializer_list<Tick> delays) {
    for (const Tick delay : delays) {
      if (delay > Tick{0}) queue.add_lane(delay);
    }
  };
  add(sources_.later, {beat_});
  add(heads_.later, {routed, cycle_, has_vc, next_flit + routed});
  add(flits_.later, {next_flit, cycle_, has_vc, beat_});
  add(freed_vcs_, {next_flit, beat_});
  events.timers.add_lane(Tick{0});

  const Tick allocated = options_.switch_delay;
  const Passage usual = is_clocked(true) ? clocked_passage(Tick{0})
                                         : Passage{.at_link = allocated + switch_latency_,
                                                   .credit_leaves = allocated};
  for (const Tick delay : {usual.at_link, Tick{0}}) {
    for (const LinkTiming& link : setup().timing.links) {
      events.heads.add_lane(link.th + delay);
      events.bodies.add_lane(link.th + delay);
    }
  }
  for (const Tick delay : {usual.credit_leaves + options_.credit_processing,
                           usual.credit_leaves + options_.node_credit_processing,
                           beat_ + options_.credit_processing}) {
    for (const LinkTiming& link : setup().timing.links) {
      events.credits.add_lane(link.credit_delay + delay);
    }
  }
}

template <class Kind>
inline void Pipelined<Kind>::before_arrivals() {
  Base::before_arrivals();
  if (!is_clocked(true)) return;
  if (next_cycle_ < now()) {
    next_cycle_ = round_up(now(), cycle_);
    next_passage_ = clocked_passage(next_cycle_);
  }
  routed_on_arrival_ =
      stage_end(true, round_up(round_up(now(), beat_), cycle_), options_.route_delay);
}

/// A head that gets its VC with no delay asks for the switch at once.
template <class Kind>
inline void Pipelined<Kind>::step() {
  freed_vcs_.drain(now(), [&](std::span<const VcId> freed) { reopen_vcs(freed); });
  if (const auto sources = sources_.take(now()); !sources.empty()) inject_directly(sources);
  if (const auto heads = heads_.take(now()); !heads.empty()) {
    request_vcs(heads);
    allocate_vcs();
  }
  request_switch(flits_.take(now()));
  allocate_switch();
  send_granted();
  end_packets();
}

template <class Kind>
inline Tick Pipelined<Kind>::seal() {
  return std::min({Base::seal(), freed_vcs_.seal(now()), sources_.later.seal(now()),
                   heads_.later.seal(now()), flits_.later.seal(now())});
}

template <class Kind>
inline void Pipelined<Kind>::list_now(WorkList& list, VcId id) {
  vc(id).scheduled = true;
  list.now.push(id);
}

template <class Kind>
inline void Pipelined<Kind>::sleep_until(WorkList& list, VcId id, Tick time) {
  vc(id).scheduled = true;
  list.later.push(now(), time - now(), id);
}

template <class Kind>
inline void Pipelined<Kind>::wake(VcId id) {
  const Lane& lane = vc(id);
  if (injects_directly(id)) {
    wake_source(id);
  } else if (!lane.scheduled && lane.buffered > 0) {
    if (lane.stage == Stage::active) list_now(flits_, id);
    if (wants_vc(lane.stage)) list_now(heads_, id);
  }
}

/// A lane that had a flit already is waiting for something else.
template <class Kind>
inline void Pipelined<Kind>::receive_body(const FlitArrival<F>& arrival) {
  Lane& lane = vc(arrival.vc);
  if (lane.is_sink) {
    absorb(arrival.vc);
    return;
  }
  const bool wakes = (lane.buffered++ == 0) & !lane.scheduled;
  lane.scheduled |= wakes;
  flits_.now.put_if(wakes, arrival.vc);
  if constexpr (kAnyTiming) lane.ready = std::max(lane.ready, now() * std::int64_t{wakes});
  this->note_trailing_edge(arrival);
}

/// Heads that inject directly are in no queue of waiting heads.
template <class Kind>
inline void Pipelined<Kind>::on_credit_counted(CreditArrival credit) {
  if (looks_ahead()) note_credits_in_use(link_of(credit.vc), -credit.count);
  if (vc(credit.vc).credit_waiter == kWaitingHeads && leaves_source(link_of(credit.vc))) {
    wake_source(source_of(link_of(credit.vc)));
  }
}

}  // namespace flitsim::engine::pipelined
