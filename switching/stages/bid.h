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
  agenda_.resumes.drain(now_.tick, [&](std::span<const LinkId> inputs) { roused_.append(inputs); });
  bid_quickly(roused_.pop_all());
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
    if (inputs.size() > in_cache_) {
      for (const LinkId id : piece) prefetch(vc_of(id, 0));
    }
    take_turns(piece);
    bid_if_ready<true>(head_turns_.pop_all());
    bid_if_ready<false>(body_turns_.pop_all());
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
void Partition<F>::bid_if_ready(std::span<const VcId> turns) {
  Appender<Bid> bids(kHead ? head_bids_ : body_bids_, turns.size());
  Appender<BidPlace> losers(losers_, turns.size());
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
      put_bid<kHead>({from, to}, bids, losers);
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

/// Of two bids for one output, the one further from the arbiter's pointer is listed as a loser.
template <class F>
template <bool kHead>
inline void Partition<F>::put_bid(Bid bid, Appender<Bid>& bids, Appender<BidPlace>& losers) {
  Output<F>& out = wire(link_of(bid.to));
  const std::uint64_t rank = bid.from - (out.last | static_cast<VcId>(vc_index_mask_)) - 1;
  const Claim claim{rank << 32U | (2 * bids.size() + kHead)};
  const Claim rival = out.best_claim;
  const Claim best{std::min(static_cast<std::uint64_t>(rival), static_cast<std::uint64_t>(claim))};
  out.best_claim = best;
  losers.put_if(rival != kNoClaim, static_cast<BidPlace>(rival) ^ static_cast<BidPlace>(claim) ^
                                       static_cast<BidPlace>(best));
  bids.put_if(true, bid);
}

template <class F>
template <bool kHead>
void Partition<F>::push_bid(Bid bid) {
  Appender<Bid> bids(kHead ? head_bids_ : body_bids_, 1);
  Appender<BidPlace> losers(losers_, 1);
  put_bid<kHead>(bid, bids, losers);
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
      is_body ? push_bid<false>({from, to}) : push_bid<true>({from, to});
      return;
    }
    in.awake &= static_cast<Mask>(~bit(index));
  }
  in.scheduled = false;
}

/// For an input that was roused while busy with a flit, a train or a burst.
template <class F>
[[gnu::noinline]] bool Partition<F>::may_bid(LinkId id) {
  Input<F>& in = input(id);
  if (in.free_at == kNever) {
    if (sustain_train(id)) {
      in.scheduled = false;
      return false;
    }
    stop_train(id);
  } else if (makes_bursts_) {
    cut_burst(id);
  }
  if (in.free_at <= now_.tick) return true;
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

/// A train or a burst on the wire gives way to any VC that is otherwise ready, so that they share
/// by the rules.
template <class F>
inline bool Partition<F>::wire_is_idle(LinkId link, VcId id) {
  const Output<F>& shared = wire(link);
  if (shared.busy_until <= now_.tick) [[likely]] {
    return true;
  }
  if (const LinkId runner = train_on(link); runner != kNone) {
    stop_train(runner);
  } else if (makes_bursts_ && unsent_beats(shared.busy_until) > 0) {
    cut_burst(link_of(shared.last));
  }
  if (shared.busy_until <= now_.tick) return true;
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
