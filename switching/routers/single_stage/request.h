#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include "switching/routers/single_stage/router.h"

// Each woken input makes a request for one ready VC. A VC that is not ready goes to sleep, having
// arranged to be woken by whatever it lacks.

namespace flitsim::engine::single_stage {

/// Nearly always the first VC in an input's turn is ready. That case runs as short passes with no
/// branch that is hard to predict, so the processor overlaps their cache misses. Any other input is
/// left to `make_request`.
template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::collect_requests() {
  fast_forward_.after_arrivals();
  resumes_.drain(now(), [&](std::span<const LinkId> inputs) { woken_.append(inputs); });
  if constexpr (kGeneral) multicast_.rank_new_copies();
  if constexpr (kTakesAllocator) {
    if (allocation_) allocation_->run(woken_.pop_all());
  }
  request_quickly(woken_.pop_all());
  for (const LinkId id : unready_.pop_all()) make_request(id);
  // To preempt one input wakes it, and it may then preempt another.
  while (!woken_.empty()) make_request(woken_.pop(1).front());
  if (!open_.empty()) make_choices();
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::request_quickly(std::span<const LinkId> inputs) {
  for (std::size_t done = 0; done < inputs.size(); done += kPiece) {
    const std::span<const LinkId> piece =
        inputs.subspan(done, std::min(kPiece, inputs.size() - done));
    if (this->is_long_list(inputs.size())) {
      for (const LinkId id : piece) this->prefetch(vc_of(id, 0));
    }
    take_turns(piece);
    request_if_ready<true>(head_turns_.pop_all());
    request_if_ready<false>(body_turns_.pop_all());
  }
}

template <class F, template <class, class> class Shortcut>
inline F::Mask SingleStage<F, Shortcut>::requesters(const Input<F>& in) {
  if constexpr (kGeneral) return in.awake & in.general.allowed;
  return in.awake;
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::take_turns(std::span<const LinkId> inputs) {
  head_turns_.reserve(inputs.size());
  body_turns_.reserve(inputs.size());
  for (const LinkId id : inputs) {
    const Input<F>& in = input(id);
    // A listed input has a VC awake, but a hold may bar them all. Any VC will do in that case.
    const Mask vcs = kGeneral && requesters(in) == 0 ? 1 : requesters(in);
    const VcId from = vc_of(id, this->first_from(vcs, in.next_vc));
    const bool is_body = vc(from).stage == Stage::active;
    body_turns_.put_if(is_body, from);
    head_turns_.put_if(!is_body, from);
  }
}

template <class F, template <class, class> class Shortcut>
template <bool kHead>
void SingleStage<F, Shortcut>::request_if_ready(std::span<const VcId> turns) {
  Appender<SwitchRequest> list(kHead ? head_requests_ : body_requests_, turns.size());
  Appender<RequestPlace> losers(losers_, turns.size());
  unready_.reserve(turns.size());
  if (kHead) queued_or_listed_.reserve(turns.size());
  const Tick time = now();
  for (const VcId from : turns) {
    const Vc<F>& buffer = vc(from);
    const LinkId id = link_of(from);
    const VcId to = kHead ? first_free_vc(from) : buffer.out;
    const bool ready = input(id).free_at <= time && (!kGeneral || requesters(input(id)) != 0) &&
                       (kHead ? to != kNone : buffer.buffered > 0) &&
                       vc(to).credits >= (kHead ? routes().room(buffer) : 1) &&
                       wire(link_of(to)).busy_until <= time;
    if (ready) [[likely]] {
      if (kHead && wire(link_of(to)).waiters != kNone) queued_or_listed_.put_if(true, {from, to});
      claim_output<kHead>({from, to}, list, losers);
    } else {
      unready_.put_if(true, id);
    }
  }
}

/// `kNone` unless the buffer has a head with one route, a VC is free on it, and the head yields to
/// no other.
template <class F, template <class, class> class Shortcut>
inline VcId SingleStage<F, Shortcut>::first_free_vc(VcId id) {
  const Vc<F>& buffer = vc(id);
  if (buffer.stage != Stage::head) return kNone;
  const Mask free = this->free_vcs(buffer.out) & routes().allowed(buffer);
  if (free == 0 || (wire(buffer.out).waiters != kNone && !front(id).unhindered)) return kNone;
  return vc_of(buffer.out, this->first_from(free, output(buffer.out).next_vc));
}

template <class F, template <class, class> class Shortcut>
inline std::uint32_t SingleStage<F, Shortcut>::rank_of(LinkId id) const {
  if constexpr (kGeneral) {
    if (id >= layout().links) return input(id).general.rank;
  }
  return id;
}

/// Of two requests for one output, the one further from the arbiter's pointer is listed as a loser.
template <class F, template <class, class> class Shortcut>
template <bool kHead>
inline void SingleStage<F, Shortcut>::claim_output(SwitchRequest request,
                                                   Appender<SwitchRequest>& list,
                                                   Appender<RequestPlace>& losers) {
  Output<F>& out = wire(link_of(request.to));
  std::uint32_t distance = request.from - this->last_vc_beside(out.last) - 1;
  if constexpr (kGeneral) distance = rank_of(link_of(request.from)) - out.general.last_rank - 1;
  const auto own =
      static_cast<std::int64_t>(std::uint64_t{distance} << kPlaceBits | (2 * list.size() + kHead));
  const std::int64_t rival = out.best_claim.count;
  const std::int64_t best = std::min(rival, own);
  out.best_claim = Claim{best};
  losers.put_if(rival != kNoClaim.count, static_cast<RequestPlace>(rival ^ own ^ best));
  list.put_if(true, request);
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::submit(SwitchRequest request) {
  vc(request.from).stage == Stage::active ? submit_as<false>(request) : submit_as<true>(request);
}

template <class F, template <class, class> class Shortcut>
template <bool kHead>
[[gnu::always_inline]] inline void SingleStage<F, Shortcut>::submit_as(SwitchRequest request) {
  if (kHead) queued_or_listed_.push(request);
  Appender<SwitchRequest> list(kHead ? head_requests_ : body_requests_, 1);
  Appender<RequestPlace> losers(losers_, 1);
  claim_output<kHead>(request, list, losers);
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::make_request(LinkId id) {
  Input<F>& in = input(id);
  if (in.free_at > now() && !may_request(id)) [[unlikely]] {
    return;
  }
  while (requesters(in) != 0) {
    const VcId from = vc_of(id, this->first_from(requesters(in), in.next_vc));
    if (wants_vc(vc(from).stage)) fast_forward_.preempt_routes(from);
    if (vc(from).stage == Stage::choosing) {
      if (gather_offers(from)) return;
    } else if (const VcId to = target_of(from); to != kNone) {
      submit({from, to});
      return;
    }
    if (!missed_links_.empty() && waits_for_link(from)) return;
    put_to_sleep(from);
  }
  in.scheduled = false;
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] bool SingleStage<F, Shortcut>::may_request(LinkId id) {
  Input<F>& in = input(id);
  if (!fast_forward_.preempt_input(id)) {
    in.scheduled = false;
    return false;
  }
  if (in.free_at <= now()) return true;
  resumes_.push(now(), in.free_at - now(), id);
  return false;
}

template <class F, template <class, class> class Shortcut>
inline VcId SingleStage<F, Shortcut>::target_of(VcId id) {
  const Vc<F>& buffer = vc(id);
  if (buffer.stage == Stage::active) return target_of_body(id);
  if (buffer.stage != Stage::head) return kNone;
  return this->find_vc(id, buffer.out, routes().allowed(buffer), routes().room(buffer));
}

/// The buffer is not ready. Returns whether its input now pauses until its link is idle.
template <class F, template <class, class> class Shortcut>
bool SingleStage<F, Shortcut>::waits_for_link(VcId id) {
  const Vc<F>& buffer = vc(id);
  const bool is_head = wants_vc(buffer.stage);
  const bool is_ready =
      buffer.stage == Stage::active && buffer.buffered > 0 && vc(buffer.out).credits > 0;
  const VcId to = is_head ? vc_behind_busy_link(id) : is_ready ? buffer.out : kNone;
  if (to == kNone) return false;
  const Tick busy_until = wire(link_of(to)).busy_until;
  fast_forward_.on_refusal({id, to});
  if (!missed_links_.note_miss(id, is_head ? 0 : buffer.remaining, busy_until)) return false;
  if (is_head) waiting_heads().note_failure(id);
  Input<F>& in = input(link_of(id));
  in.free_at = busy_until;
  in.sending = false;
  resumes_.push(now(), busy_until - now(), link_of(id));
  return true;
}

/// The VC that a head with one link could take but for a flit on it that is no tail, or `kNone`.
/// Behind a tail, turns see to it that the head goes.
template <class F, template <class, class> class Shortcut>
VcId SingleStage<F, Shortcut>::vc_behind_busy_link(VcId id) {
  const RouteList<F> ways = routes().of(id);
  const LinkId link = ways[0].link;
  const auto takes_link = [&](const Route<F>& way) { return way.link == link; };
  if (wire(link).busy_until <= now() || !std::ranges::all_of(ways, takes_link)) return kNone;
  if (vc(wire(link).last).stage != Stage::active) return kNone;
  for (const Route<F>& way : ways) {
    for (VcMask left = this->free_vcs(link) & way.vcs; left != 0; left &= left - 1) {
      const VcId to = vc_of(link, static_cast<std::uint32_t>(std::countr_zero(left)));
      const bool fits = vc(to).credits >= way.room || has_room(to, way.room, id);
      if (fits && !this->must_yield(id, to, true)) return to;
    }
  }
  return kNone;
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::put_to_sleep(VcId id) {
  if (wants_vc(vc(id).stage)) waiting_heads().note_failure(id);
  input(link_of(id)).awake &= static_cast<Mask>(~bit(index_of(id)));
}

template <class F, template <class, class> class Shortcut>
inline VcId SingleStage<F, Shortcut>::target_of_body(VcId id) {
  const Vc<F>& buffer = vc(id);
  const auto has_one_now = [&](const Supply& supply) {
    const Instant comes = supply.available(this->instant());
    if (comes != this->instant() && comes.tick != kNever) wake_at(comes.tick, id);
    return comes == this->instant();
  };
  if (buffer.buffered <= 0 && !has_one_now(fast_forward_.flits(id))) [[unlikely]] {
    return kNone;
  }
  if (vc(buffer.out).credits <= 0 && !has_one_now(fast_forward_.credits(buffer.out))) [[unlikely]] {
    vc(buffer.out).credit_waiter = id;
    return kNone;
  }
  return wire_is_idle(link_of(buffer.out), id) ? buffer.out : kNone;
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] bool SingleStage<F, Shortcut>::has_room(VcId to, Count room, VcId id) {
  const Supply credits = fast_forward_.credits(to);
  if (credits.at_hand >= room) return true;
  if (const Tick due = credits.when_there_are(room); due != kNever) wake_at(due, id);
  return Base::has_room(to, room, id);
}

template <class F, template <class, class> class Shortcut>
inline bool SingleStage<F, Shortcut>::wire_is_idle(LinkId link, VcId id) {
  if (wire(link).busy_until <= now()) [[likely]] {
    return true;
  }
  fast_forward_.preempt_wire(link);
  // A packet that keeps the link wakes the waiting heads as it ends.
  if (F::kAnyMode && wire(link).busy_until == kNever) return false;
  return Base::wire_is_idle(link, id);
}

/// A head with several routes chooses anew at each request. Returns whether any is open to it.
template <class F, template <class, class> class Shortcut>
[[gnu::always_inline]] inline bool SingleStage<F, Shortcut>::gather_offers(VcId id) {
  const std::size_t first = open_.size();
  this->find_vcs(id, open_);
  const std::size_t count = open_.size() - first;
  if (count == 1) submit_choice(id, open_.back());
  if (count > 1) {
    const std::uint32_t at = input(link_of(id)).vertex.index;
    choosers_.push_back({.at = at, .vc = id, .first = first, .count = count});
    ++choosers_at(at);
  }
  return count > 0;
}

/// Heads choose last, and avoid the links that have a request already. They would otherwise all see
/// the same credits and ask for the same link. Where a router has several such heads, chance gives
/// them their order and breaks their ties, or each input would keep to one link.
template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::make_choices() {
  // Only heads that can want the same link need an order.
  const bool shares_links = kGeneral && this->graph().media() > 0;
  for (Chooser chooser : choosers_) {
    if (std::exchange(choosers_at(chooser.at), 0) == 1 && !shares_links) {
      choose(chooser, false);
      continue;
    }
    if (routes().chooses_by_chance(chooser.vc)) {
      chooser.random_bits = routes().bits_for_hop(front(chooser.vc));
    } else {
      chooser.at = kNone;
    }
    rivals_.push_back(chooser);
  }
  std::ranges::sort(rivals_, {}, [](const Chooser& chooser) {
    return std::tie(chooser.at, chooser.random_bits, chooser.vc);
  });
  for (std::size_t i = 0; i < rivals_.size(); ++i) {
    const std::uint32_t at = rivals_[i].at;
    const bool has_company =
        (i > 0 && rivals_[i - 1].at == at) || (i + 1 < rivals_.size() && rivals_[i + 1].at == at);
    choose(rivals_[i], at != kNone && has_company);
  }
  choosers_.clear();
  rivals_.clear();
  open_.clear();
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::choose(const Chooser& chooser, bool by_chance) {
  const std::span<OpenVc> open = std::span(open_).subspan(chooser.first, chooser.count);
  if (by_chance) routes().rotate_by_chance(chooser.vc, open);
  const auto is_wanted = [&](const OpenVc& each) {
    return wire(link_of(each.vc)).best_claim != kNoClaim;
  };
  submit_choice(chooser.vc, this->select(chooser.vc, pass_over_wanted(open, is_wanted)));
}

/// If the request loses, the next one overwrites the packet's state.
template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::submit_choice(VcId id, const OpenVc& chosen) {
  front(id).state = chosen.state;
  submit_as<true>({id, chosen.vc});
}

}  // namespace flitsim::engine::single_stage
