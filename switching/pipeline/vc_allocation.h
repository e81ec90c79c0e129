#pragma once

#include <algorithm>
#include <bit>

#include "switching/pipeline/stages.h"
#include "switching/stages/route.h"

// A head is routed, picks one route, and asks for every open VC that it may take on that link.

namespace flitsim::engine {

template <class F>
void PipelineStages<F>::enter(VcId id) {
  const Packet<F>& head = p_.packet(vc(id).front);
  const Message& message = p_.transfer(head.transfer).message;
  Lane& lane = state_.lanes[id];
  if (const auto early = early_routes_.extract(vc(id).front)) {
    vc(id).out = early.mapped();
  } else {
    vc(id).out = list_routes(id, head);
    lane.last_routed = vc(id).front;
  }
  lane.passes =
      !p_.is_terminal(p_.link_of(id)) && !p_.is_terminal(routes_[vc(id).out].front().link);
  lane.arrived = head.arrived;
  lane.message = message.id;
  lane.priority = {.level = options_.classes[message.traffic_class].priority,
                   .seniority = options_.oldest_first ? -message.created.count : 0};
  start_routing(lane);
  vc(id).stage = Stage::choosing;
  rouse(id);
}

/// Returns their slot in `routes_`.
template <class F>
inline std::uint32_t PipelineStages<F>::list_routes(VcId id, const Packet<F>& head) {
  const TrafficClass& of_class = options_.classes[p_.transfer(head.transfer).message.traffic_class];
  const LinkId from = p_.link_of(id);
  const Header header{p_.input(from).vertex, head.destination, head.state};
  const std::uint32_t slot = routes_.take();
  std::vector<Route>& routes = routes_[slot];
  routes.clear();
  if (header.arrived() && (head.hops > 0 || !fabric_.graph.hangs_off_switch(header.at))) {
    routes.push_back({fabric_.first_terminal(header.at), fabric_.class_vcs[kAnyVc]});
    return slot;
  }
  p_.candidates_.clear();
  p_.routing_.route(header, p_.candidates_);
  std::span<const Candidate> found = p_.candidates_.all();
  if (p_.choice_ == Routing::Choice::oblivious && found.size() > 1) {
    found = {&draw_by_weight(found, dice_for_hop(head)), 1};
  }
  for (const Candidate& hop : found) {
    const VcMask vcs = hop.vc_class == kAnyVc ? Routing::first_vcs(of_class.vcs)
                                              : p_.routing_.vcs_of(hop.vc_class, of_class.vcs);
    routes.push_back({fabric_.graph.channel(header.at, hop.port).index,
                      vcs << static_cast<unsigned>(of_class.first_vc), hop});
  }
  if (looks_ahead() && !p_.is_terminal(from)) {
    const Tick seen = head.arrived - p_.timing(from).th - options_.lookahead.value_or(Tick{0});
    keep_least_delay(routes, [&](LinkId link) { return credits_before(link, seen); });
  }
  return slot;
}

template <class F>
template <class Credits>
inline void PipelineStages<F>::keep_least_delay(std::vector<Route>& routes,
                                                const Credits& credits_for) const {
  if (routes.size() == 1) return;
  const std::int64_t slots = p_.buffer_ * fabric_.setup.vcs;
  routes.front() = *std::ranges::min_element(routes, {}, [&](const Route& route) {
    return (slots - credits_for(route.link)) * route.hop.weight +
           (&route == routes.data() ? 0 : p_.routing_.threshold());
  });
  routes.resize(1);
}

/// A request's `turn` is the position of its route.
template <class F>
inline void PipelineStages<F>::request_vcs(VcId id) {
  const Lane& lane = state_.lanes[id];
  const Route* route = select_route(id);
  if (route == nullptr) return;

  const Arbiters& arbiters = state_.vc_arbiters;
  const std::uint32_t input =
      state_.input_number[p_.link_of(id)] * arbiters.per_input + lane_number(id);
  const std::uint32_t first_output = output_number(route->link) * arbiters.per_output;
  const std::vector<Route>& routes = routes_[vc(id).out];
  VcMask open = 0;
  for (std::uint32_t which = 0; which < routes.size(); ++which) {
    const Route& alike = routes[which];
    if (alike.link != route->link || alike.hop.escape != route->hop.escape) continue;
    const VcMask more = open_vcs(id, alike) & ~open;
    if (open == 0 && more != 0 && !is_turn(lane, options_.vc_delay)) return;
    open |= more;
    for (VcMask left = more; left != 0; left &= left - 1) {
      const auto index = static_cast<std::uint32_t>(std::countr_zero(left));
      vc_requests_.push_back({.input = input,
                              .output = first_output + index,
                              .priority = lane.priority,
                              .turn = which,
                              .from = id,
                              .to = p_.vc_of(route->link, index)});
    }
  }
  if (options_.speculative && paid(lane, options_.vc_delay) > Tick{0}) {
    speculate(id, route->link, open);
  }
}

/// Null if there are several routes and none is open.
template <class F>
inline auto PipelineStages<F>::select_route(VcId id) -> const Route* {
  std::vector<Route>& routes = routes_[vc(id).out];
  if (p_.choice_ == Routing::Choice::least_delay) {
    keep_least_delay(routes, [&](LinkId link) { return p_.credits_beyond(link); });
  }
  if (routes.size() == 1) return routes.data();

  open_routes_.clear();
  for (const bool escape : {false, true}) {
    for (const Route& route : routes) {
      if (route.hop.escape == escape && open_vcs(id, route) != 0) open_routes_.push_back(&route);
    }
    if (!open_routes_.empty()) break;
  }
  if (open_routes_.size() < 2) return open_routes_.empty() ? nullptr : open_routes_.front();
  p_.offers_.clear();
  for (const Route* route : open_routes_) {
    p_.offers_.push_back({route->hop.port, p_.credits_beyond(route->link)});
  }
  const std::uint64_t dice = dice_for_hop(p_.packet(vc(id).front));
  return open_routes_[fabric_.setup.selection->pick(p_.offers_, dice)];
}

/// Arranges for the router to run when one more may open.
template <class F>
inline VcMask PipelineStages<F>::open_vcs(VcId id, const Route& route) {
  const std::int64_t room = room_needed(id, route);
  VcMask open = 0;
  for (VcMask left = p_.output(route.link).free_vcs & route.vcs; left != 0; left &= left - 1) {
    const auto index = static_cast<std::uint32_t>(std::countr_zero(left));
    const VcId to = p_.vc_of(route.link, index);
    if (room > 0 && vc(to).credits < room) {
      vc(to).hungry = id;
    } else if (has_come(state_.free_from[to])) {
      open |= VcMask{1} << index;
    }
  }
  return open;
}

/// A router gives out a VC that is full. A source waits for one that it can use.
template <class F>
inline std::int64_t PipelineStages<F>::room_needed(VcId id, const Route& route) const {
  if (options_.waits_for_tail_credit || (p_.has_escape_ && !route.hop.escape)) return p_.buffer_;
  return p_.is_terminal(p_.link_of(id)) ? 1 : 0;
}

template <class F>
void PipelineStages<F>::allocate_vcs() {
  vc_matcher_.match(vc_requests_, state_.pointers(state_.vc_arbiters, at_));
  for (const Request& request : vc_requests_) {
    if (!request.granted) continue;
    const Vc<F>& head = vc(request.from);
    p_.packet(head.front).state = routes_[head.out][request.turn].hop.state;
    take_vc(request.from, request.to);
  }
  for (const Request& request : vc_requests_) {
    if (vc(request.from).stage != Stage::active) {
      put_off(state_.lanes[request.from], options_.vc_delay);
    }
  }
  vc_requests_.clear();
}

template <class F>
inline void PipelineStages<F>::take_vc(VcId id, VcId to) {
  routes_.give_back(std::exchange(vc(id).out, to));
  vc(id).stage = Stage::active;
  p_.output(p_.link_of(to)).free_vcs &= ~p_.bit(p_.index_of(to));
  Lane& lane = state_.lanes[id];
  lane.ready = stage_end(lane, now(), options_.vc_delay);
}

/// A head that could take a full VC is as stuck as if it had.
template <class F>
void PipelineStages<F>::blockers(VcId id, std::vector<VcId>& out) {
  const auto blocks = [&](VcId to, std::int64_t room) {
    out.push_back(to);
    return !p_.is_terminal(p_.link_of(to)) && p_.buffer_ - vc(to).buffered < room;
  };
  const auto all_block = [&](const Route& route) {
    for (VcMask left = route.vcs; left != 0; left &= left - 1) {
      const VcId to = p_.vc_of(route.link, static_cast<std::uint32_t>(std::countr_zero(left)));
      if (!blocks(to, std::max<std::int64_t>(1, room_needed(id, route)))) return false;
    }
    return true;
  };
  out.clear();
  const bool stuck = vc(id).stage == Stage::active
                         ? blocks(vc(id).out, 1)
                         : std::ranges::all_of(routes_[vc(id).out], all_block);
  if (!stuck) out.clear();
}

}  // namespace flitsim::engine
