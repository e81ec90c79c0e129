#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Each output grants its best bid, and that flit starts to leave.

namespace flitsim::engine {

/// What only some flits need is put off to loops of its own, which spares a branch for each flit.
template <class F>
void Partition<F>::grant_bids() {
  const std::size_t most = head_bids_.size() + body_bids_.size();
  if (most == 0 && tails_.empty()) return;
  // A short tail is offered twice, and `put_if` writes even what it does not keep.
  agenda_.resumes.first_lane().reserve(most + 1);
  if (!losers_.empty()) drop_losers();
  agenda_.heads.first_lane().reserve(head_bids_.size());
  agenda_.bodies.first_lane().reserve(body_bids_.size());
  agenda_.credits.first_lane().reserve(most);
  tails_.reserve(most);
  streaks_.reserve(most);
  emptied_ports_.reserve(most + tails_.size());
  flit_visits_ += static_cast<std::int64_t>(head_bids_.size() + body_bids_.size());
  search_.work += static_cast<std::int64_t>(most);

  const bool heads_leave = !head_bids_.empty();
  grant<true>(head_bids_.pop_all());
  grant<false>(body_bids_.pop_all());
  if (heads_leave || !tails_.empty()) note_change();
  if (!kGeneral && flit_ > Words{1}) {
    for (const Bid tail : tails_.items()) shorten_tail(tail);
  }
  for (const Streak& streak : streaks_.pop_all()) {
    if (vcs_[streak.vc].remaining >= kShortestTrain) start_train(streak);
  }
  end_packets(tails_.pop_all());
  for (const LinkId port : emptied_ports_.pop_all()) end_injection(port);
}

/// Leaves only the winners in the lists, by filling each loser's place from the end.
template <class F>
[[gnu::noinline]] void Partition<F>::drop_losers() {
  const std::array lists{&body_bids_, &head_bids_};
  const std::span<const BidPlace> places = losers_.pop_all();
  for (const BidPlace place : places) {
    Bid& lost = (*lists[place % 2])[place / 2];
    defer(lost);
    lost.from = kNone;
  }
  for (const BidPlace place : places) {
    Fifo<Bid>& bids = *lists[place % 2];
    while (!bids.empty() && bids.items().back().from == kNone) bids.drop_back();
    if (place / 2 < bids.size()) bids[place / 2] = bids.drop_back();
  }
}

/// What not every network needs has a pass of its own, so that the plain router's passes make no
/// call and keep their state in registers.
template <class F>
template <bool kHead>
[[gnu::noinline]] void Partition<F>::grant(std::span<const Bid> winners) {
  for (std::size_t done = 0; done < winners.size(); done += kPiece) {
    std::span<const Bid> piece = winners.subspan(done, std::min(kPiece, winners.size() - done));
    if (winners.size() > in_cache_) {
      for (const Bid bid : piece) {
        prefetch(bid.from);
        prefetch(bid.to);
      }
    }
    if constexpr (kHead) {
      if (routes_.used()) forget_routes(piece);
      take_vcs(piece);
      if (!kGeneral && makes_bursts_) piece = send_bursts(piece);
    } else if (makes_trains_) {
      for (const Bid& bid : piece) note_streak(bid);
    }
    send_all<kHead>(piece);
    if (kGeneral || outbox_ == nullptr) continue;
    for (const Bid& bid : piece) post_remote<kHead>(bid, 1);
  }
}

/// The loser bids again when its flit would have ended.
template <class F>
inline void Partition<F>::defer(Bid bid) {
  const LinkId from = link_of(bid.from);
  Input<F>& in = input(from);
  in.free_at = now_.tick + word_time(bid) * front_words(vcs_[bid.from]).count;
  in.sending = false;
  resume_when_free(from, true);
}

template <class F>
[[gnu::noinline]] void Partition<F>::take_vcs(std::span<const Bid> heads) {
  for (const Bid& bid : heads) take_vc(bid);
}

template <class F>
inline void Partition<F>::take_vc(Bid bid) {
  Vc<F>& vc = vcs_[bid.from];
  Packet<F>& head = packet(vc.front);
  const bool crosses = !is_terminal(link_of(bid.to));
  Output<F>& out = output(link_of(bid.to));
  out.free_vcs &= static_cast<Mask>(~bit(index_of(bid.to)));
  out.next_vc = static_cast<std::uint16_t>(index_of(bid.to) + 1);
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

/// The plain router sends every flit as a whole one, and `shorten_tail` then puts that right.
template <class F>
template <bool kHead>
[[gnu::noinline]] void Partition<F>::send_all(std::span<const Bid> winners) {
  if constexpr (kGeneral) {
    for (const Bid& bid : winners) {
      if (kHead && packet(vcs_[bid.from].front).rare.probing) {
        send_probe(bid);
        continue;
      }
      const Words words = front_words(vcs_[bid.from]);
      const Tick end = flit_end(bid);
      leave_input(bid, 1, end);
      enter_link<kHead>(bid, 1, words, end);
      plan_next_bid<true>(bid);
    }
  } else {
    const Words words = flit_;
    const Tick end = now_.tick + base_.tw * words.count;
    for (const Bid& bid : winners) enter_link<kHead>(bid, 1, words, end);
    if (fabric_.layout.trains || short_flit_at_ != 0) {
      for (const Bid& bid : winners) {
        leave_input(bid, 1, end);
        plan_next_bid<true>(bid);
      }
    } else {
      for (const Bid& bid : winners) {
        leave_input(bid, 1, end);
        plan_next_bid<false>(bid);
      }
    }
  }
}

/// A VC that lacks its next flit goes to sleep now, and so spares a bid. Long packets often lack a
/// credit instead. Without `kAnyPacket`, packets are too short for trains and flits are one word.
template <class F>
template <bool kAnyPacket>
inline void Partition<F>::plan_next_bid(const Bid& bid) {
  const Vc<F>& vc = vcs_[bid.from];
  Input<F>& in = input(link_of(bid.from));
  const bool tail = vc.remaining == 0;
  tails_.put_if(tail, bid);
  bool goes_on = ((vc.buffered | Count{kAnyPacket && vc.flit_train}) != 0) > tail;
  if constexpr (kAnyPacket) {
    Vc<F>& to = vcs_[bid.to];
    const bool has_credit = (to.credits | Count{to.credit_train}) != 0;
    to.hungry = bid.from | (VcId{goes_on > has_credit} - 1);
    goes_on &= has_credit;
  }
  in.awake ^= static_cast<Mask>(VcMask{!goes_on} << index_of(bid.from));
  if constexpr (kGeneral) {
    if (tail) in.rare.allowed = ~VcMask{0};
    resume_when_free(link_of(bid.from), bidders(in) != 0);
  } else {
    const bool is_whole = !kAnyPacket || vc.remaining + 1 != short_flit_at_;
    in.scheduled = (in.awake != 0) & is_whole;
    agenda_.resumes.first_lane().put_if(in.scheduled, link_of(bid.from));
  }
}

template <class F>
inline void Partition<F>::leave_input(Bid bid, Count flits, Tick end) {
  Input<F>& in = input(link_of(bid.from));
  in.free_at = end;
  in.sending = true;
  move_input_arbiter(bid.from);
  vcs_[bid.from].remaining -= flits;
  vcs_[bid.from].buffered -= flits;
  send_credit({bid.from, static_cast<std::int32_t>(flits)});
}

template <class F>
template <bool kHead>
inline void Partition<F>::enter_link(Bid bid, Count flits, Words words, Tick end) {
  output(link_of(bid.to)).carried += words;
  wire(link_of(bid.to)).busy_until = end;
  move_output_arbiter(bid);
  vcs_[bid.to].credits -= flits;

  FlitArrival<F> flit{bid.to, static_cast<std::int32_t>(flits)};
  if constexpr (kGeneral) flit.rare = record_flit(bid, end);
  if constexpr (kHead) {
    send_across(bid.to, HeadArrival<F>{flit, vcs_[bid.from].front});
  } else {
    send_across(bid.to, flit);
  }
}

template <class F>
void Partition<F>::shorten_tail(Bid bid) {
  const Words missing = flit_ - Words{packet(vcs_[bid.from].front).tail_words};
  Input<F>& in = input(link_of(bid.from));
  Output<F>& out = output(link_of(bid.to));
  out.carried -= missing;
  out.busy_until = in.free_at -= base_.tw * missing.count;
  resume_when_free(link_of(bid.from), in.awake != 0);
}

template <class F>
inline void Partition<F>::move_input_arbiter(VcId from) {
  input(link_of(from)).next_vc = static_cast<std::uint16_t>(index_of(from) + 1);
}

template <class F>
inline void Partition<F>::move_output_arbiter(Bid bid) {
  wire(link_of(bid.to)).last = bid.from;
  wire(link_of(bid.to)).best_claim = kNoClaim;
}

template <class F>
inline Words Partition<F>::front_words(const Vc<F>& vc) {
  return vc.remaining == short_flit_at_ ? Words{packet(vc.front).tail_words} : flit_;
}

/// An ejection port runs at the speed of the link before it.
template <class F>
inline Tick Partition<F>::word_time(Bid bid) {
  return timing(link_of(is_terminal(link_of(bid.to)) ? bid.from : bid.to)).tw;
}

/// When the front flit would end if it started now.
template <class F>
inline Tick Partition<F>::flit_end(Bid bid) {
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
[[gnu::noinline]] void Partition<F>::end_packets(std::span<const Bid> tails) {
  agenda_.ejections.first_lane().reserve(tails.size());
  const auto fetch = [&](const Bid& tail) {
    prefetch(tail.from);
    prefetch(tail.to);
  };
  visit(tails, fetch, [&](const Bid& tail) { end_packet(tail.from, tail.to); });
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
  agenda_.ejections.put_if(ejected, now_.tick, end - now_.tick, ended);
  emptied_ports_.put_if(injected, link_of(from));
  if (vc.back != ended) [[unlikely]] {
    promote_next(from, ended);
  }
}

template <class F>
[[gnu::noinline]] void Partition<F>::promote_next(VcId id, PacketId ended) {
  promote(id, packet(ended).next);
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
  agenda_.resumes.put_if(wanted, now_.tick, in.free_at - now_.tick, id);
}

}  // namespace flitsim::engine
