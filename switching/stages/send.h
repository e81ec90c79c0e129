#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// A flit that has been granted starts to leave.

namespace flitsim::engine {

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
  end_sooner(bid, flit_ - Words{packet(vcs_[bid.from].front).tail_words});
  resume_when_free(link_of(bid.from), input(link_of(bid.from)).awake != 0);
}

/// The plain router takes back words that it has counted as sent.
template <class F>
inline void Partition<F>::end_sooner(Bid bid, Words unsent) {
  Output<F>& out = output(link_of(bid.to));
  out.carried -= unsent;
  out.busy_until = input(link_of(bid.from)).free_at -= base_.tw * unsent.count;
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
inline const LinkTiming& Partition<F>::pace(Bid bid) {
  return timing(link_of(is_terminal(link_of(bid.to)) ? bid.from : bid.to));
}

/// When the front flit would end if it started now.
template <class F>
inline Tick Partition<F>::flit_end(Bid bid) {
  const Vc<F>& vc = vcs_[bid.from];
  const Tick tw = pace(bid).tw;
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

/// The caller has reserved room in the first lane.
template <class F>
inline void Partition<F>::resume_when_free(LinkId id, bool wanted) {
  Input<F>& in = input(id);
  in.scheduled = wanted;
  agenda_.resumes.put_if(wanted, now_.tick, in.free_at - now_.tick, id);
}

}  // namespace flitsim::engine
