#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Each output grants its best bid, and that flit starts to leave.

namespace flitsim::engine {

template <class F>
template <bool kHead>
void Partition<F>::grant(std::span<const Bid> bids) {
  for (const Bid& bid : bids) {
    Output<F>& arbiter = wire(link_of(bid.to));
    if (arbiter.best_rank != bid.rank) {
      defer(bid);
      continue;
    }
    arbiter.best_rank = kNone;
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
}

/// The loser bids again when its flit would have ended.
template <class F>
inline void Partition<F>::defer(const Bid& bid) {
  const LinkId from = link_of(bid.from);
  Input<F>& in = input(from);
  in.free_at = now_.tick + word_time(bid) * front_words(vcs_[bid.from]).count;
  in.sending = false;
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

  const Tick wait = now_.tick - head.arrived - (crosses ? header_delay_ : Tick{0});
  if (head.hops > 0) {
    head.waited += wait;
  } else if (head.first) {
    note_source_wait(head, wait);
  }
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
  const bool streak = !kHead && vc.remaining >= train_threshold_ && continues_streak(bid);
  const bool back_to_back = shared.busy_until == now_.tick;

  --vc.remaining;
  --vc.buffered;
  vcs_[bid.to].credits -= !is_terminal(to);
  output(to).carried += words;
  ++flit_visits_;
  shared.busy_until = in.free_at = end;
  in.sending = true;
  move_arbiters(bid);

  FlitArrival<F> flit{bid.to};
  if constexpr (kGeneral) flit.rare = record_flit(bid, end);
  if constexpr (kHead) {
    send_across(bid.to, HeadArrival<F>{flit, vc.front});
  } else {
    send_across(bid.to, flit);
  }
  send_credit(bid.from);

  const bool sleeps = tail | ((vc.buffered <= 0) & !vc.flit_train);
  in.awake &= static_cast<Mask>(~(VcMask{sleeps} << index_of(bid.from)));
  if (tail) {
    end_packet(bid, end);
  } else if (streak && start_train(bid, back_to_back)) [[unlikely]] {
    return;
  }
  VcMask awake = in.awake;
  if constexpr (kGeneral) awake &= in.rare.allowed;
  resume_when_free(from, awake != 0);
}

template <class F>
inline void Partition<F>::move_arbiters(const Bid& bid) {
  wire(link_of(bid.to)).next_input = link_of(bid.from) + 1;
  input(link_of(bid.from)).next_vc = static_cast<std::uint16_t>(index_of(bid.from) + 1);
}

template <class F>
inline Words Partition<F>::front_words(const Vc<F>& vc) {
  return flit_ > Words{1} && vc.remaining == 1 ? packet(vc.front).tail_words : flit_;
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
inline void Partition<F>::end_packet(const Bid& bid, Tick end) {
  const LinkId from = link_of(bid.from);
  const LinkId to = link_of(bid.to);
  Vc<F>& vc = vcs_[bid.from];
  const PacketId ended = std::exchange(vc.front, kNone);
  vc.stage = Stage::idle;

  bool frees_vc = true;
  if constexpr (kGeneral) {
    wire(to).rare.held = false;
    input(from).rare.allowed = ~VcMask{0};
    frees_vc = !setup().mode.holds_path || is_terminal(to);
  }
  if (frees_vc) free_vc(bid.to, end);
  if (is_terminal(to)) agenda_.ejections.push(now_.tick, end - now_.tick, ended);

  if (is_terminal(from)) {
    end_injection(from);
  } else if (vc.back != ended) {
    promote(bid.from, packet(ended).next);
  }
}

/// `time` is when the link can next be used.
template <class F>
inline void Partition<F>::free_vc(VcId id, Tick time) {
  output(link_of(id)).free_vcs |= bit(index_of(id));
  if (wire(link_of(id)).waiters != kNone) release_waiters(link_of(id), time);
}

template <class F>
inline void Partition<F>::resume_when_free(LinkId id, bool wanted) {
  Input<F>& in = input(id);
  in.scheduled = wanted;
  const Tick delay = in.free_at - now_.tick;
  if (delay == agenda_.resumes.first_lane().delay()) [[likely]] {
    agenda_.resumes.first_lane().push_if(wanted, id);
  } else if (wanted) {
    agenda_.resumes.push(now_.tick, delay, id);
  }
}

}  // namespace flitsim::engine
