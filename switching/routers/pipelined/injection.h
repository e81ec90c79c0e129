#pragma once

#include <bit>

#include "switching/routers/pipelined/router.h"

// With direct injection, a node's source queues take turns at its links without the allocators.

namespace flitsim::engine::pipelined {

/// The node has one set of queues, and each of its ports picks one of them.
inline void Pipelined::inject_directly() {
  const LinkId first = fabric().first_terminal(at_);
  for (LinkId port = first; port < fabric().end_terminal(at_); ++port) {
    inject_at(state_.ports.input[port] * state_.switch_allocators.per_input());
  }
}

inline void Pipelined::inject_at(std::uint32_t switch_input) {
  SwitchPort& port = switch_inputs_[switch_input];
  if (!reached(port.busy_until)) return;
  const std::uint32_t queues = setup().queues;
  const auto queue = [&](std::uint32_t turn) {
    return vc_of(fabric().first_terminal(at_), (port.next_lane + turn) % queues);
  };

  const VcId last = queue(queues - 1);
  const bool holds =
      options_.holds_switch && vc(last).stage == Stage::active && can_inject(last, switch_input);
  VcId winner = port.holder == kNone && holds ? last : port.holder;
  for (std::uint32_t turn = 0; turn < queues && port.holder == kNone; ++turn) {
    const VcId id = queue(turn);
    const bool outranks =
        winner == kNone || state_.lanes[id].priority > state_.lanes[winner].priority;
    if (vc(id).buffered > 0 && outranks && can_inject(id, switch_input)) winner = id;
  }
  if (winner == kNone) return;

  if (wants_vc(vc(winner).stage)) {
    const auto index = static_cast<std::uint32_t>(std::countr_zero(routes().allowed(vc(winner))));
    state_.lanes[winner].last_vc = static_cast<std::uint8_t>(index);
    grant_vc(winner, vc_of(vc(winner).out, index), 0);
  }
  port.next_lane = index_of(winner) + 1;
  send(winner, connection(winner, link_of(vc(winner).out)), Tick{0});
}

/// A head that is asked settles on one VC, whether or not it then gets to send.
inline bool Pipelined::can_inject(VcId id, std::uint32_t switch_input) {
  if (!reached(state_.lanes[id].ready)) return false;
  if (vc(id).stage == Stage::active) {
    const Connection way = connection(id, link_of(vc(id).out));
    return way.input == switch_input && has_credit(vc(id).out, id) && is_free(way);
  }
  const std::uint32_t chosen = select_route(id, false);
  if (chosen == kNone) return false;
  Route<F> only = routes().of(id)[chosen];
  const Connection way = connection(id, only.link);
  if (routes().is_listed(vc(id))) front(id).state = only.state;
  if (way.input != switch_input) {
    routes().assign(id, only);
    return false;
  }
  const unsigned last = state_.lanes[id].last_vc;
  if (last < kMostVcs && (only.vcs >> last & 1U) != 0) {
    const VcMask open = open_vcs(id, only);
    if (open == 0) return false;
    const VcMask later = open & ~Routing::first_vcs(static_cast<int>(last) + 1);
    only.vcs = later != 0 ? later : open;
  }
  only.vcs = bit(static_cast<std::uint32_t>(std::countr_zero(only.vcs)));
  routes().assign(id, only);
  return open_vcs(id, only) != 0 && is_free(way);
}

}  // namespace flitsim::engine::pipelined
