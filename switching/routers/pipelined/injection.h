#pragma once

#include <algorithm>

#include "switching/routers/pipelined/router.h"
#include "switching/routers/pipelined/vc_allocation.h"

// With direct injection, a node's source queues take turns at its links without the allocators.

namespace flitsim::engine::pipelined {

template <class Kind>
inline void Pipelined<Kind>::wake_source(VcId queue) {
  const VcId first = vc_of(link_of(queue), 0);
  if (!vc(first).scheduled) list_now(sources_, first);
}

/// A node has one set of queues, and each of its ports picks one of them. A node whose only port is
/// busy can do nothing.
template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::inject_directly(std::span<const VcId> sources) {
  busy_sources_.reserve(sources.size());
  for (const VcId first : sources) {
    vc(first).scheduled = false;
    if (kGeneral && setup().ports != 1) {
      inject_at_each_port(first);
    } else {
      busy_sources_.put_if(inject_at(first, link_of(first)), first);
    }
  }
  send_granted();
  for (const VcId first : busy_sources_.pop_all()) {
    sleep_until(sources_, first, injection_port(link_of(first)).free_at);
  }
  end_packets();
}

template <class Kind>
void Pipelined<Kind>::inject_at_each_port(VcId first_queue) {
  const LinkId own = link_of(first_queue);
  for (LinkId port = own; port < this->fabric().end_terminal(input(own).vertex); ++port) {
    if (!inject_at(first_queue, port)) continue;
    send_granted();
    wake_at(injection_port(port).free_at, first_queue);
    end_packets();
  }
}

/// Returns whether the port is busy, or has been granted.
template <class Kind>
inline bool Pipelined<Kind>::inject_at(VcId first_queue, LinkId port) {
  const SwitchInput<Kind>& in = injection_port(port);
  if (in.free_at > now()) return true;
  const VcId winner = pick_queue(first_queue, in);
  if (winner == kNone) return false;

  Lane& lane = vc(winner);
  if (wants_vc(lane.stage)) {
    const Route<F>* const listed =
        routes().is_listed(lane) ? routes().list(lane.out).data() : nullptr;
    lane.last_vc = lane.settled_vc;
    lane.settled_vc = kMostVcs;
    grant_vc(winner, vc_of(listed != nullptr ? listed->link : lane.out, lane.last_vc),
             listed != nullptr && listed->escape);
  }
  grants_.add(lane.list, {winner, lane.out});
  return true;
}

template <class Kind>
inline VcId Pipelined<Kind>::pick_queue(VcId first_queue, const SwitchInput<Kind>& port) {
  if constexpr (kGeneral) {
    if (port.hold.holder != kNone) return port.hold.holder;
  }
  const std::uint32_t queues = F::kVaried ? setup().queues : 1;
  if (queues == 1) return can_inject(first_queue, port) ? first_queue : kNone;

  const auto queue = [&](std::uint32_t turn) {
    return first_queue + (port.next_lane + turn) % queues;
  };
  const VcId last = queue(queues - 1);
  const bool holds =
      options_.holds_switch && vc(last).stage == Stage::active && can_inject(last, port);
  VcId winner = holds ? last : kNone;
  for (std::uint32_t turn = 0; turn < queues; ++turn) {
    const VcId id = queue(turn);
    const bool outranks = winner == kNone || priority(vc(id)) > priority(vc(winner));
    if (outranks && can_inject(id, port)) winner = id;
  }
  return winner;
}

template <class Kind>
inline bool Pipelined<Kind>::can_inject(VcId id, const SwitchInput<Kind>& port) {
  const Lane& lane = vc(id);
  if (lane.buffered == 0 || lane.stage == Stage::idle) return false;
  if (lane.ready > now()) {
    wake_at(lane.ready, id);
    return false;
  }
  if (lane.stage != Stage::active) return settle_on_vc(id, port);
  const Connection way = connection(id, link_of(lane.out));
  if (kGeneral && &way.in != &port) return false;
  if (vc(lane.out).credits > 0) return is_free_for_source(id, way);
  vc(lane.out).credit_waiter = id;
  return false;
}

/// A head that is asked settles on one route and one VC, whether or not it then gets to send.
/// Returns whether it can.
template <class Kind>
[[gnu::noinline]] bool Pipelined<Kind>::settle_on_vc(VcId id, const SwitchInput<Kind>& port) {
  Lane& lane = vc(id);
  const bool is_listed = routes().is_listed(lane);
  const std::uint32_t chosen = is_listed ? select_route(id, false) : 0;
  if (chosen == kNone) return false;
  const Route<F> route = is_listed ? routes().list(lane.out)[chosen] : routes().only_of(lane);
  const auto keep_route = [&] {
    if (is_listed) routes().list(lane.out).assign(1, route);
  };
  const Connection way = connection(id, route.link);
  if (kGeneral && &way.in != &port) {
    keep_route();
    return false;
  }

  const Count room = room_needed(id, route);
  if (lane.settled_vc == kMostVcs) {
    std::uint32_t index = lowest(route.vcs);
    if (lane.last_vc < kMostVcs && (route.vcs & bit(lane.last_vc)) != 0) {
      for (VcMask untried = unused_vcs(route);; untried ^= bit(index)) {
        if (untried == 0) return false;
        index = this->first_from(static_cast<F::Mask>(untried), lane.last_vc + 1U);
        if (has_room_in(vc_of(route.link, index), room)) break;
      }
    }
    lane.settled_vc = static_cast<std::uint16_t>(index);
    keep_route();
  }
  return (unused_vcs(route) & bit(lane.settled_vc)) != 0 &&
         has_room_in(vc_of(route.link, lane.settled_vc), room) && is_free_for_source(id, way);
}

/// The input is free. The output is busy only if packets pass through the node.
template <class Kind>
inline bool Pipelined<Kind>::is_free_for_source(VcId id, Connection way) {
  if (way.out.free_at > now()) wake_at(way.out.free_at, id);
  return way.out.free_at <= now() && !is_held(way);
}

}  // namespace flitsim::engine::pipelined
