#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Each output grants its best bid, and that flit starts to leave.

namespace flitsim::engine {

/// What only some flits need is put off to loops of its own, which spares a branch for each flit.
template <class F>
void Partition<F>::grant_bids() {
  const std::size_t most = head_bids_.size() + body_bids_.size();
  if (most == 0) return;
  agenda_.heads.first_lane().reserve(head_bids_.size());
  agenda_.bodies.first_lane().reserve(body_bids_.size());
  agenda_.credits.first_lane().reserve(most);
  agenda_.resumes.first_lane().reserve(most);
  tails_.reserve(most);
  emptied_ports_.reserve(most);
  flit_visits_ += static_cast<std::int64_t>(most);
  search_.work += static_cast<std::int64_t>(most);

  const bool heads_leave = grant<true>(head_bids_.pop_all());
  grant<false>(body_bids_.pop_all());
  if (heads_leave || !tails_.empty()) note_change();
  for (const Tail& tail : tails_.pop_all()) end_packet(tail.from, tail.to);
  for (const LinkId port : emptied_ports_.pop_all()) end_injection(port);
  for (const Streak& streak : streaks_.pop_all()) start_train(streak);
}

/// Returns whether any of the bids won.
template <class F>
template <bool kHead>
bool Partition<F>::grant(std::span<const Bid> bids) {
  bool granted = false;
  for (const Bid bid : bids) {
    Output<F>& arbiter = wire(link_of(bid.to));
    if (arbiter.best_rank != bid.rank) {
      defer(bid);
      continue;
    }
    arbiter.best_rank = kNone;
    granted = true;
    if constexpr (kHead) {
      take_vc(bid);
      if constexpr (kGeneral) {
        if (packet(vcs_[bid.from].front).rare.probing) {
          send_probe(bid);
          continue;
        }
      }
    }
    send<kHead>(bid);
  }
  return granted;
}

/// The loser bids again when its flit would have ended.
template <class F>
inline void Partition<F>::defer(const Bid& bid) {
  const LinkId from = link_of(bid.from);
  Input<F>& in = input(from);
  in.free_at = now_.tick + word_time(bid) * front_words(vcs_[bid.from]).count;
  in.sending = false;
  --flit_visits_;
  resume_when_free(from, true);
}

template <class F>
inline void Partition<F>::take_vc(const Bid& bid) {
  Vc<F>& vc = vcs_[bid.from];
  Packet<F>& head = packet(vc.front);
  const bool crosses = !is_terminal(link_of(bid.to));
  Output<F>& out = output(link_of(bid.to));
  out.free_vcs &= static_cast<Mask>(~bit(index_of(bid.to)));
  out.next_vc = static_cast<std::uint16_t>(index_of(bid.to) + 1);
  if (vc.stage == Stage::choosing) routes_.give_back(vc.out);
  vc.stage = Stage::active;
  vc.out = bid.to;

  const Tick wait = now_.tick - head.arrived - header_delay_ * crosses;
  head.waited += wait;
  head.source_wait += wait * (head.hops == 0);
  head.hops += crosses;

  if constexpr (kGeneral) {
    if (setup().mode.whole_packets) {
      wire(link_of(bid.to)).rare.held = true;
      input(link_of(bid.from)).rare.allowed = bit(index_of(bid.from));
    }
    if (!crosses) return;
    vcs_[bid.to].rare.holder = vc.front;
    if (fabric_.layout.paths) head.rare.path.push_back(bid.to);
    set_flight(bid.to, head);
  }
}

template <class F>
template <bool kHead>
inline void Partition<F>::send(const Bid& bid) {
  const LinkId from = link_of(bid.from);
  const LinkId to = link_of(bid.to);
  Vc<F>& vc = vcs_[bid.from];
  Input<F>& in = input(from);
  Output<F>& shared = wire(to);
  const bool tail = vc.remaining == 1;
  const Words words = front_words(vc);
  const Tick end = flit_end(bid);
  if (!kHead && vc.remaining >= train_threshold_ && continues_streak(bid)) [[unlikely]] {
    streaks_.push({bid, shared.busy_until == now_.tick});
  }

  --vc.remaining;
  const bool drained = (--vc.buffered <= 0) & !vc.flit_train;
  --vcs_[bid.to].credits;
  output(to).carried += words;
  shared.busy_until = in.free_at = end;
  in.sending = true;
  in.awake &= static_cast<Mask>(~(VcMask{tail | drained} << index_of(bid.from)));
  move_arbiters(bid);

  FlitArrival<F> flit{bid.to};
  if constexpr (kGeneral) {
    flit.rare = record_flit(bid, end);
    if (tail) in.rare.allowed = ~VcMask{0};
  }
  if constexpr (kHead) {
    send_across(bid.to, HeadArrival<F>{flit, vc.front});
  } else {
    send_across(bid.to, flit);
  }
  send_credit(bid.from);
  tails_.put_if(tail, {bid.from, bid.to});
  resume_when_free(from, bidders(in) != 0);
}

template <class F>
inline void Partition<F>::move_arbiters(const Bid& bid) {
  wire(link_of(bid.to)).next_input = link_of(bid.from) + 1;
  input(link_of(bid.from)).next_vc = static_cast<std::uint16_t>(index_of(bid.from) + 1);
}

template <class F>
inline Words Partition<F>::front_words(const Vc<F>& vc) {
  return flit_ > Words{1} && vc.remaining == 1 ? Words{packet(vc.front).tail_words} : flit_;
}

/// An ejection port runs at the speed of the link before it.
template <class F>
inline Tick Partition<F>::word_time(const Bid& bid) {
  return timing(link_of(is_terminal(link_of(bid.to)) ? bid.from : bid.to)).tw;
}

/// When the front flit would end if it started now.
template <class F>
inline Tick Partition<F>::flit_end(const Bid& bid) {
  const Vc<F>& vc = vcs_[bid.from];
  const Tick tw = word_time(bid);
  Tick end = now_.tick + tw * front_words(vc).count;
  if constexpr (kGeneral) {
    if (fabric_.layout.equal_links) return end;
    // It cannot end before it has all arrived, and only the newest flit can still be arriving.
    if (flit_supply(bid.from).at_hand == 1) end = std::max(end, vc.rare.trailing_edge);
    // A tail that caught up on a faster link would skip the header delays, and so beat `th`.
    const Packet<F>& front = packet(vc.front);
    if (vc.remaining == 1 && front.rare.slowest_tw > tw && !is_terminal(link_of(bid.to))) {
      end = std::max(end, front.rare.tail_in + header_delay_);
    }
  }
  return end;
}

template <class F>
inline void Partition<F>::end_packet(VcId from, VcId to) {
  Vc<F>& vc = vcs_[from];
  const Tick end = input(link_of(from)).free_at;
  const PacketId ended = std::exchange(vc.front, kNone);
  const bool injected = is_terminal(link_of(from));
  const bool ejected = is_terminal(link_of(to));
  vc.stage = Stage::idle;

  if constexpr (kGeneral) wire(link_of(to)).rare.held = false;
  if (!kGeneral || !setup().mode.holds_path || ejected) free_vc(to, end);
  // A node takes whatever comes, so an ejection port's credits never run out.
  vcs_[to].credits |= Fabric<F>::kEndlessCredits * ejected;
  agenda_.ejections.push_if(ejected, now_.tick, end - now_.tick, ended);
  emptied_ports_.put_if(injected, link_of(from));
  if (vc.back != ended) promote(from, packet(ended).next);
}

/// `time` is when the link can next be used.
template <class F>
inline void Partition<F>::free_vc(VcId id, Tick time) {
  output(link_of(id)).free_vcs |= bit(index_of(id));
  if (wire(link_of(id)).waiters != kNone) release_waiters(link_of(id), time);
}

/// The caller has reserved room in the first lane.
template <class F>
inline void Partition<F>::resume_when_free(LinkId id, bool wanted) {
  Input<F>& in = input(id);
  in.scheduled = wanted;
  const Tick delay = in.free_at - now_.tick;
  if (delay == agenda_.resumes.first_lane().delay()) [[likely]] {
    agenda_.resumes.first_lane().put_if(wanted, id);
  } else if (wanted) {
    agenda_.resumes.push(now_.tick, delay, id);
  }
}

}  // namespace flitsim::engine
