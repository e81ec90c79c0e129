#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "core/branchless.h"
#include "switching/routers/pipelined/router.h"

// A head is routed, picks one route, and asks for every open VC that it may take on that link.

namespace flitsim::engine::pipelined {

inline std::uint32_t lowest(VcMask vcs) {
  return static_cast<std::uint32_t>(std::countr_zero(vcs));
}

template <class Kind>
inline void Pipelined<Kind>::on_head(VcId id) {
  Lane& lane = vc(id);
  lane.stage = routes().is_listed(lane) ? Stage::choosing : Stage::head;
  lane.passes = !is_terminal(link_of(id)) & !routes().ejects(lane);
  if constexpr (kGeneral) {
    lane.general.arrived = front(id).arrived;
    if (has_priorities_) lane.general.priority = this->priority_of(id);
  }
  start_routing(lane, front(id).arrived);
  if (injects_directly(id)) {
    // A queue that is ready later has just sent a tail, which has its node looked at again.
    if (lane.ready <= now()) wake_source(id);
  } else if (lane.ready <= now()) {
    list_now(heads_, id);
  } else {
    sleep_until(heads_, id, lane.ready);
  }
}

template <class Kind>
inline void Pipelined<Kind>::free_vc(VcId id, Tick time) {
  Base::free_vc(id, time);
  output(link_of(id)).closed_vcs |= bit(index_of(id));
  freed_vcs_.push(now(), time - now(), id);
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::reopen_vcs(std::span<const VcId> freed) {
  for (const VcId id : freed) {
    const LinkId link = link_of(id);
    output(link).closed_vcs ^= bit(index_of(id));
    if (waiting_heads().any_at(link)) Base::wake_waiting_heads(link, now());
    if (leaves_source(link)) wake_source(source_of(link));
  }
}

template <class Kind>
[[gnu::noinline, gnu::flatten]] void Pipelined<Kind>::request_vcs(std::span<const VcId> heads) {
  vc_requests_.reserve(heads.size());
  if (kGeneral && options_.batches) route_batches(heads);
  const auto request = [&](VcId id) __attribute__((always_inline)) {
    if (!is_ready(heads_, id)) return;
    const Lane& lane = vc(id);
    if (lane.stage == Stage::head) {
      const Route<F> way = routes().only_of(lane);
      ask_for_vcs(id, way.link, open_vcs(id, way), false);
    } else if (routes().chooses_by_chance(id) && routes().list(lane.out).size() > 1) {
      count_as_blocked(id, false);
      choosers_.add({input(link_of(id)).vertex.index, id, routes().bits_for_hop(front(id))});
    } else {
      request_on_listed_routes(id, false);
    }
  };
  this->visit(heads, [&](VcId id) { this->prefetch(id); }, request);
  if (!choosers_.empty()) make_choices();
}

/// A head has company in any other that is ready to choose, even if no route is open to that one.
template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::make_choices() {
  choosers_.choose_all([&](const Choosers::Head& head, bool has_company) {
    const auto [unclocked, clocked] = router_of(head.vc).blocked_choosers;
    const std::size_t before = vc_requests_.size();
    request_on_listed_routes(head.vc,
                             has_company || unclocked > 0 || (clocked > 0 && now() == next_cycle_));
    count_as_blocked(head.vc,
                     vc_requests_.size() == before && routes().list(vc(head.vc).out).size() > 1);
  });
}

template <class Kind>
inline void Pipelined<Kind>::count_as_blocked(VcId id, bool blocked) {
  Lane& lane = vc(id);
  if (std::exchange(lane.is_blocked_chooser, blocked) == blocked) return;
  std::uint32_t& count = router_of(id).blocked_choosers[is_clocked(lane.passes) ? 1 : 0];
  count = blocked ? count + 1 : count - 1;
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::request_on_listed_routes(VcId id, bool has_company) {
  const std::uint32_t which = select_route(id, has_company);
  if (which == kNone) {
    waiting_heads().note_failure(id);
    return;
  }
  const std::vector<Route<F>>& ways = routes().list(vc(id).out);
  const Route<F>& chosen = ways[which];
  VcMask open = 0;
  for (const Route<F>& way : ways) {
    if (way.link == chosen.link && way.escape == chosen.escape) open |= open_vcs(id, way);
  }
  ask_for_vcs(id, chosen.link, open, chosen.escape);
}

/// A position in the head's list of routes, or `kNone` if there are several and none is open.
template <class Kind>
std::uint32_t Pipelined<Kind>::select_route(VcId id, bool has_company) {
  const auto credits = [&](LinkId link) { return this->credits_beyond(link); };
  std::vector<Route<F>>& ways = routes().list(vc(id).out);
  routes().keep_least_delay(ways, front(id), credits);
  if (ways.size() == 1) return 0;

  open_routes_.clear();
  for (const bool escape : {false, true}) {
    for (std::uint32_t which = 0; which < ways.size(); ++which) {
      if (ways[which].escape != escape || open_vcs(id, ways[which]) == 0) continue;
      open_routes_.push_back(which);
    }
    if (!open_routes_.empty()) break;
  }
  if (open_routes_.size() < 2) return open_routes_.empty() ? kNone : open_routes_.front();
  std::span<std::uint32_t> open = open_routes_;
  if (has_company) {
    routes().rotate_by_chance(id, open);
    open = pass_over_wanted(
        open, [&](std::uint32_t which) { return output(ways[which].link).asking != Asking::none; });
  }
  if (open.size() == 1) return open.front();
  open_route_links_.clear();
  for (const std::uint32_t which : open) open_route_links_.push_back(ways[which].link);
  return open[routes().select(id, open_route_links_, credits)];
}

template <class Kind>
inline VcMask Pipelined<Kind>::unused_vcs(const Route<F>& way) const {
  const Output<F>& out = output(way.link);
  return VcMask{way.vcs} & out.free_vcs & ~VcMask{out.closed_vcs};
}

/// If not, its next credit wakes the heads that wait for its link.
template <class Kind>
inline bool Pipelined<Kind>::has_room_in(VcId to, Count room) {
  if (vc(to).credits < room) vc(to).credit_waiter = kWaitingHeads;
  return vc(to).credits >= room;
}

template <class Kind>
[[gnu::always_inline]] inline VcMask Pipelined<Kind>::open_vcs(VcId id, const Route<F>& way) {
  VcMask open = unused_vcs(way);
  const Count room = room_needed(id, way);
  const bool may_yield = take_turns_ && waiting_heads().any_at(way.link) && !injects_directly(id);
  if (room == 0 && !may_yield) return open;
  for (VcMask left = open; left != 0; left &= left - 1) {
    const VcId to = vc_of(way.link, lowest(left));
    if (!has_room_in(to, room) || (may_yield && this->must_yield(id, to, false))) {
      open ^= bit(lowest(left));
    }
  }
  return open;
}

/// Under wormhole switching a router gives out a VC that is full. A source waits for one that it
/// can use.
template <class Kind>
inline auto Pipelined<Kind>::room_needed(VcId id, const Route<F>& way) const -> Count {
  if (options_.waits_for_tail_credit) return this->buffer_slots(way.link);
  const bool needs_credit = (kGeneral && layout().needs_room) || options_.credit_before_vc ||
                            is_terminal(link_of(id)) || (has_escape_ && !way.escape);
  return needs_credit ? way.room : 0;
}

/// A head that cannot ask waits in the queues of its links.
template <class Kind>
inline void Pipelined<Kind>::ask_for_vcs(VcId id, LinkId link, VcMask open, bool escape) {
  if (open == 0 || !is_turn(heads_, id, options_.vc_delay)) {
    waiting_heads().note_failure(id);
    return;
  }
  Asking& asking = output(link).asking;
  asking = asking == Asking::none ? Asking::one : Asking::several;
  const bool speculates = options_.speculative && vc(id).passes && options_.vc_delay > Tick{0} &&
                          speculate(id, link, open);
  vc_requests_.put_if(true, {id, link, static_cast<F::Mask>(open), escape, speculates});
}

/// A head that no other asks with or waits with gets its VC at once. Of the others, the losers join
/// their queues first, so that a grant wakes those that it lets go.
template <class Kind>
[[gnu::noinline, gnu::flatten]] void Pipelined<Kind>::allocate_vcs() {
  const bool is_separable = vc_allocation_.bank().is_separable();
  delayed_requests_.reserve(vc_requests_.size());
  for (const VcRequest& request : vc_requests_.pop_all()) {
    const Output<F>& out = output(request.link);
    if (is_separable && out.asking == Asking::one && out.waiters == kNone) [[likely]] {
      go_on_to_switch(request, grant_unrivalled(request));
    } else {
      delayed_requests_.put_if(true, request);
    }
  }
  if (!delayed_requests_.empty()) match_rivals({&delayed_requests_[0], delayed_requests_.size()});
  waiting_heads().admit(std::identity());
  for (const VcRequest& request : delayed_requests_.pop_all()) {
    if (request.granted != kNone) go_on_to_switch(request, request.granted);
  }
}

/// A head that speculates is scheduled once the switch has been allocated.
template <class Kind>
inline void Pipelined<Kind>::go_on_to_switch(const VcRequest& request, VcId to) {
  const VcId id = request.lane;
  output(request.link).asking = Asking::none;
  grant_vc(id, to, request.escape);
  if (request.speculates) return;
  vc(id).ready <= now() ? list_now(flits_, id) : sleep_until(flits_, id, vc(id).ready);
}

/// What a separable allocator does for a head that has no rival for its link.
template <class Kind>
inline VcId Pipelined<Kind>::grant_unrivalled(const VcRequest& request) {
  Lane& lane = vc(request.lane);
  const std::uint32_t vcs = vc_allocation_.bank().per_output();
  const std::uint32_t first_column = request.link * vcs;
  const std::uint32_t pointer = lane.input_word - first_column;
  const std::uint32_t index = this->first_from(request.open, choose(pointer < vcs, pointer, 0U));
  const VcId to = vc_of(request.link, index);
  lane.input_word = first_column + index + 1;
  vc(to).output_word = lane.row + 1;
  return to;
}

/// Sets `VcRequest::granted`, and puts off the losers. Only a head that has a rival for its link
/// makes a request for each VC, unless the allocator must see them all. A separable one is lent the
/// words that the lanes keep.
template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::match_rivals(std::span<VcRequest> requests) {
  AllocatorBank& bank = vc_allocation_.bank();
  const bool is_separable = bank.is_separable();
  {
    Appender rivals(rivals_, requests.size());
    for (std::uint32_t position = 0; position < requests.size(); ++position) {
      VcRequest& request = requests[position];
      if (is_separable && output(request.link).asking == Asking::one) {
        request.granted = grant_unrivalled(request);
      } else {
        rivals.put_if(true, position);
      }
    }
  }
  if (rivals_.empty()) return;
  for (const std::uint32_t position : rivals_.items()) {
    const VcRequest& request = requests[position];
    const Lane& lane = vc(request.lane);
    if (is_separable) bank.input_word(lane.row) = lane.input_word;
    for (VcMask left = request.open; left != 0; left &= left - 1) {
      const std::uint32_t column = request.link * bank.per_output() + lowest(left);
      const VcId to = vc_of(request.link, lowest(left));
      if (is_separable) bank.output_word(column) = vc(to).output_word;
      vc_allocation_.requests().push({.input = lane.row,
                                      .output = column,
                                      .priority = priority(lane),
                                      .from = position,
                                      .to = to});
    }
  }
  for (const Request& cell : vc_allocation_.run()) {
    VcRequest& request = requests[cell.from];
    request.granted = choose(cell.granted, cell.to, request.granted);
    if (!is_separable) continue;
    vc(request.lane).input_word = bank.input_word(cell.input);
    vc(cell.to).output_word = bank.output_word(cell.output);
  }
  for (const std::uint32_t position : rivals_.pop_all()) {
    const VcRequest& request = requests[position];
    if (request.granted != kNone) continue;
    output(request.link).asking = Asking::none;
    Lane& lane = vc(request.lane);
    put_off(lane, options_.vc_delay);
    if (!request.speculates) sleep_until(heads_, request.lane, lane.ready);
    if (take_turns_) waiting_heads().note_failure(request.lane);
  }
}

/// The packet's state becomes that of the first of its routes that has the VC.
template <class Kind>
inline void Pipelined<Kind>::grant_vc(VcId id, VcId to, bool escape) {
  Lane& lane = vc(id);
  if (routes().is_listed(lane)) {
    const auto has_vc = [&](const Route<F>& way) {
      return way.link == link_of(to) && way.escape == escape && (way.vcs & bit(index_of(to))) != 0;
    };
    front(id).state = std::ranges::find_if(routes().list(lane.out), has_vc)->state;
  }
  const Count credits = looks_ahead() ? vc(to).credits : 0;
  this->take_vc(id, to);
  // A flow control may have taken some for padding.
  if (looks_ahead() && credits != vc(to).credits) {
    note_credits_in_use(link_of(to), credits - vc(to).credits);
  }
  lane.output = output_number(id, link_of(to));
  lane.list = grants_.list_of_heads(output(link_of(id)).kind, output(link_of(to)).kind);
  lane.ready = stage_end(lane.passes, now(), options_.vc_delay);
}

}  // namespace flitsim::engine::pipelined
