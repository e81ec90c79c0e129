#pragma once

#include <bit>

#include "switching/pipeline/stages.h"

// With direct injection, a node's source queues take turns at its link without the allocators.

namespace flitsim::engine {

template <class F>
void PipelineStages<F>::inject() {
  const LinkId first = fabric_.first_terminal(at_);
  const std::size_t input = state_.input_number[first];
  SwitchPort& port = switch_inputs_[input * state_.switch_arbiters.per_input];
  if (!has_come(port.busy_until)) return;
  const auto queue = [&](std::uint32_t turn) {
    return p_.vc_of(first + (port.next_lane + turn) % options_.queues, 0);
  };

  const VcId last = queue(options_.queues - 1);
  const bool holds = options_.holds_switch && vc(last).stage == Stage::active && can_inject(last);
  VcId winner = holds ? last : kNone;
  for (std::uint32_t turn = 0; turn < options_.queues; ++turn) {
    const VcId id = queue(turn);
    const bool outranks =
        winner == kNone || state_.lanes[id].priority > state_.lanes[winner].priority;
    if (vc(id).buffered > 0 && outranks && can_inject(id)) winner = id;
  }
  if (winner == kNone) return;

  if (vc(winner).stage == Stage::choosing) {
    const Route& route = routes_[vc(winner).out].front();
    const auto index = static_cast<std::uint32_t>(std::countr_zero(route.vcs));
    state_.lanes[winner].last_vc = static_cast<std::uint8_t>(index);
    p_.packet(vc(winner).front).state = route.hop.state;
    take_vc(winner, p_.vc_of(route.link, index));
  }
  port.next_lane = lane_number(winner) + 1;
  send(winner, connection(winner, p_.link_of(vc(winner).out)), Tick{0});
}

/// A head that is asked settles on one VC, whether or not it then gets to send.
template <class F>
bool PipelineStages<F>::can_inject(VcId id) {
  if (vc(id).stage == Stage::active) {
    return has_credit(vc(id).out, id) && is_free(connection(id, p_.link_of(vc(id).out)));
  }
  const Route* selected = select_route(id);
  if (selected == nullptr) return false;
  Route route = *selected;
  const unsigned last = state_.lanes[id].last_vc;
  if (last < kMostVcs && (route.vcs >> last & 1U) != 0) {
    const VcMask open = open_vcs(id, route);
    if (open == 0) return false;
    const VcMask later = open & ~Routing::first_vcs(static_cast<int>(last) + 1);
    route.vcs = later != 0 ? later : open;
  }
  route.vcs = VcMask{1} << static_cast<unsigned>(std::countr_zero(route.vcs));
  routes_[vc(id).out].assign(1, route);
  return open_vcs(id, route) != 0 && is_free(connection(id, route.link));
}

}  // namespace flitsim::engine
