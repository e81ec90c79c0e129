#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Each roused input bids with one ready VC. A VC that is not ready goes to sleep, having arranged
// to be roused by whatever it lacks.

namespace flitsim::engine {

/// Nearly always the first VC in an input's turn is ready. That case runs as short passes with no
/// branch that is hard to predict, so the processor overlaps their cache misses. Any other input is
/// left to `bid`.
template <class F>
void Partition<F>::collect_bids() {
  bid_quickly(roused_.pop_all());
  agenda_.resumes.drain(now_.tick, [&](std::span<const LinkId> inputs) { bid_quickly(inputs); });
  for (const LinkId id : unready_.pop_all()) bid(id);
  // Stopping a train rouses its input, which may then stop another.
  while (!roused_.empty()) bid(roused_.pop(1).front());
  if (!offered_.empty()) make_choices();
}

template <class F>
void Partition<F>::bid_quickly(std::span<const LinkId> inputs) {
  for (std::size_t done = 0; done < inputs.size(); done += kPiece) {
    const std::span<const LinkId> piece =
        inputs.subspan(done, std::min(kPiece, inputs.size() - done));
    if (outgrows_cache_) {
      for (const LinkId id : piece) prefetch(vc_of(id, 0));
    }
    take_turns(piece);
    bid_if_ready<true>(head_turns_.pop_all(), head_bids_);
    bid_if_ready<false>(body_turns_.pop_all(), body_bids_);
  }
}

template <class F>
inline Partition<F>::Mask Partition<F>::bidders(const Input<F>& in) {
  if constexpr (kGeneral) return in.awake & in.rare.allowed;
  return in.awake;
}

template <class F>
void Partition<F>::take_turns(std::span<const LinkId> inputs) {
  head_turns_.reserve(inputs.size());
  body_turns_.reserve(inputs.size());
  for (const LinkId id : inputs) {
    const Input<F>& in = input(id);
    // A listed input has a VC awake, but a hold may bar them all. Any will do to reach `bid` then.
    const Mask vcs = kGeneral && bidders(in) == 0 ? 1 : bidders(in);
    const VcId from = vc_of(id, first_from(vcs, in.next_vc));
    const bool is_body = vcs_[from].stage == Stage::active;
    body_turns_.put_if(is_body, from);
    head_turns_.put_if(!is_body, from);
  }
}

template <class F>
template <bool kHead>
void Partition<F>::bid_if_ready(std::span<const VcId> turns, Fifo<Bid>& bids) {
  bids.reserve(turns.size());
  unready_.reserve(turns.size());
  const Tick now = now_.tick;
  for (const VcId from : turns) {
    const Vc<F>& vc = vcs_[from];
    const LinkId id = link_of(from);
    const VcId to = kHead ? first_free_vc(vc) : vc.out;
    const bool ready = input(id).free_at <= now && (!kGeneral || bidders(input(id)) != 0) &&
                       (kHead ? to != kNone : vc.buffered > 0) &&
                       vcs_[to].credits >= (kHead ? room_needed(vc) : 1) &&
                       wire(link_of(to)).busy_until <= now;
    if (ready) [[likely]] {
      bids.put_if(true, make_bid(from, to));
    } else {
      unready_.put_if(true, id);
    }
  }
}

/// `kNone` unless the buffer has a head with one route, and a VC is free on it.
template <class F>
inline VcId Partition<F>::first_free_vc(const Vc<F>& vc) {
  if (vc.stage != Stage::head) return kNone;
  const Mask free = free_vcs(vc.out) & class_vcs(vc);
  return free == 0 ? kNone : vc_of(vc.out, first_from(free, output(vc.out).next_vc));
}

template <class F>
inline Partition<F>::Mask Partition<F>::free_vcs(LinkId link) {
  if constexpr (kGeneral) {
    if (wire(link).rare.held) return 0;
  }
  return output(link).free_vcs;
}

template <class F>
inline Partition<F>::Bid Partition<F>::make_bid(VcId from, VcId to) {
  std::uint32_t& best = wire(link_of(to)).best_rank;
  best = std::min(best, rank_of({from, to}));
  return {from, to};
}

/// The input's distance from the arbiter's pointer. The least wins, and none equals `kNone`.
template <class F>
inline std::uint32_t Partition<F>::rank_of(Bid bid) {
  return (link_of(bid.from) - wire(link_of(bid.to)).next_input) & (kNone >> 1U);
}

template <class F>
[[gnu::noinline]] void Partition<F>::bid(LinkId id) {
  Input<F>& in = input(id);
  if (in.free_at > now_.tick && !may_bid(id)) [[unlikely]] {
    return;
  }
  while (bidders(in) != 0) {
    const std::uint32_t index = first_from(bidders(in), in.next_vc);
    const VcId from = vc_of(id, index);
    const Vc<F>& vc = vcs_[from];
    const bool is_body = vc.stage == Stage::active;
    VcId to = kNone;
    if (is_body) {
      to = target_of_body(from);
    } else if (vc.stage == Stage::head) {
      to = target_of_head(from, vc.out, class_vcs(vc), room_needed(vc));
    } else if (vc.stage == Stage::choosing && gather_offers(from)) {
      return;
    }
    if (to != kNone) {
      (is_body ? body_bids_ : head_bids_).push(make_bid(from, to));
      return;
    }
    in.awake &= static_cast<Mask>(~bit(index));
  }
  in.scheduled = false;
}

/// For an input that was roused while busy, or while it runs a train.
template <class F>
[[gnu::noinline]] bool Partition<F>::may_bid(LinkId id) {
  Input<F>& in = input(id);
  if (in.free_at == kNever) {
    if (sustain_train(id)) {
      in.scheduled = false;
      return false;
    }
    stop_train(id);
    if (in.free_at <= now_.tick) return true;
  }
  agenda_.resumes.push(now_.tick, in.free_at - now_.tick, id);
  return false;
}

template <class F>
inline VcId Partition<F>::target_of_body(VcId id) {
  const Vc<F>& vc = vcs_[id];
  if (vc.buffered <= 0) [[unlikely]] {
    const Instant comes = flit_supply(id).available(now_);
    if (comes != now_) {
      if (comes.tick != kNever) rouse_at(comes.tick, id);
      return kNone;
    }
  }
  if (vcs_[vc.out].credits <= 0) [[unlikely]] {
    const Instant comes = credit_supply(vc.out).available(now_);
    if (comes != now_) {
      vcs_[vc.out].hungry = id;
      if (comes.tick != kNever) rouse_at(comes.tick, id);
      return kNone;
    }
  }
  return wire_is_idle(link_of(vc.out), id) ? vc.out : kNone;
}

/// The first free VC of `allowed`, in round-robin order, that has `room` credits.
template <class F>
inline VcId Partition<F>::target_of_head(VcId id, LinkId link, Mask allowed, Count room) {
  const Output<F>& out = output(link);
  Mask untried = free_vcs(link) & allowed;
  while (untried != 0) {
    const std::uint32_t index = first_from(untried, out.next_vc);
    const VcId to = vc_of(link, index);
    if (vcs_[to].credits >= room || has_room(to, room, id)) {
      return wire_is_idle(link, id) ? to : kNone;
    }
    untried &= static_cast<Mask>(~bit(index));
  }
  wait_at(link, id);
  return kNone;
}

/// Counts the credits of trains too. If they are too few, arranges to wake the head in `id`.
template <class F>
[[gnu::noinline]] bool Partition<F>::has_room(VcId to, Count room, VcId id) {
  const Supply credits = credit_supply(to);
  if (credits.at_hand >= room) return true;
  vcs_[to].hungry = kWaitingHeads;
  if (credits.coming != nullptr) {
    const Cadence& coming = *credits.coming;
    const std::int64_t lacking = std::min(room - credits.at_hand, kLastTick / coming.interval);
    rouse_at(coming.beat(coming.counted + lacking - 1).tick, id);
  }
  return false;
}

/// A train on the wire gives way to any VC that is otherwise ready, so that they share by the
/// rules.
template <class F>
inline bool Partition<F>::wire_is_idle(LinkId link, VcId id) {
  const Output<F>& shared = wire(link);
  if (shared.busy_until <= now_.tick) [[likely]] {
    return true;
  }
  if (const LinkId runner = train_on(link); runner != kNone) {
    stop_train(runner);
    if (shared.busy_until <= now_.tick) return true;
  }
  rouse_at(shared.busy_until, id);
  return false;
}

template <class F>
inline Partition<F>::Count Partition<F>::room_needed(const Vc<F>& vc) {
  return kGeneral && setup().mode.whole_packets ? vc.remaining : 1;
}

template <class F>
Partition<F>::Count Partition<F>::room_needed(const Vc<F>& vc, const Route& route) {
  return has_escape_ && !route.escape ? buffer_ : room_needed(vc);
}

template <class F>
[[gnu::noinline]] void Partition<F>::wait_at(LinkId link, VcId id) {
  std::uint32_t& first = wire(link).waiters;
  // A head with several routes is woken by one link while it is still listed at the others.
  if (vcs_[id].stage == Stage::choosing) {
    for (std::uint32_t at = first; at != kNone; at = waiting_heads_[at].next) {
      if (waiting_heads_[at].vc == id) return;
    }
  }
  const std::uint32_t entry = waiting_heads_.take();
  waiting_heads_[entry] = {id, first};
  first = entry;
}

template <class F>
[[gnu::noinline]] void Partition<F>::release_waiters(LinkId link, Tick time) {
  for (std::uint32_t at = std::exchange(wire(link).waiters, kNone); at != kNone;
       at = waiting_heads_[at].next) {
    if (time == now_.tick) {
      rouse(waiting_heads_[at].vc);
    } else {
      rouse_at(time, waiting_heads_[at].vc);
    }
    waiting_heads_.give_back(at);
  }
}

}  // namespace flitsim::engine
