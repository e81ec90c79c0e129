#pragma once

#include "switching/engine/partition.h"

// A head that has all of its short packet behind it, and credits for it all, takes the packet along
// as a burst: one event brings the flits to the next buffer, and one takes their credits back. They
// are counted there before their time. That changes nothing, since they come as fast as any router
// can use them, provided that all flits are equally long and no routing reads the counts.
//
// A rival for the input or the wire cuts the burst. Its unsent flits return to the buffer and go
// one by one, and negative counts follow the first events, to land no later than the first missing
// flit or credit would have. Where that overdraws a count, the burst that relied on it is cut in
// turn.

namespace flitsim::engine {

template <class F>
[[gnu::noinline]] void Partition<F>::send_bursts(std::span<const Bid> winners) {
  agenda_.burst_tails.first_lane().reserve(winners.size());
  const Tick now = now_.tick;
  const Tick tw = base_.tw;
  for (const Bid& bid : winners) {
    Vc<F>& vc = vcs_[bid.from];
    const Count whole = vc.remaining;
    const Count flits = burst_length(bid);
    const bool bursts = flits > 1;
    flit_visits_ += flits - 1;
    take_vc(bid);
    vc.stage = bursts ? Stage::idle : Stage::active;
    agenda_.burst_tails.put_if(bursts, now, tw * (whole - 1), bid.from);
    const Tick end = now + tw * flits;
    leave_input<true>(bid, flits, end);
    enter_link<true>(bid, flits, Words{flits}, end);
    if (outbox_ != nullptr) post_remote<true>(bid, flits);
  }
}

/// 1 if the head must go alone, or if another packet holds a VC of the wire and would soon cut in.
template <class F>
inline Partition<F>::Count Partition<F>::burst_length(Bid bid) {
  const Vc<F>& vc = vcs_[bid.from];
  const bool supplied = std::min(vc.buffered, vcs_[bid.to].credits) >= vc.remaining;
  const bool alone = (input(link_of(bid.from)).awake == bit(index_of(bid.from))) &
                     (output(link_of(bid.to)).free_vcs == fabric_.class_vcs[kAnyVc]);
  return 1 + (vc.remaining - 1) * (supplied & alone);
}

/// How many flits have yet to start on an input or a wire that is busy until `end`.
template <class F>
inline Partition<F>::Count Partition<F>::unsent_beats(Tick end) const {
  const Tick ahead = end - now_.tick - Tick{now_.round > 0 ? 1 : 0};
  return ahead < base_.tw ? 0 : static_cast<Count>(ahead / base_.tw);
}

/// Does nothing if the input has no flit of a burst left to send.
template <class F>
[[gnu::noinline]] void Partition<F>::cut_burst(LinkId id) {
  Input<F>& in = input(id);
  const Count unsent = unsent_beats(in.free_at);
  if (unsent == 0) return;
  const VcId from = vc_of(id, in.next_vc - 1U);
  Vc<F>& vc = vcs_[from];
  Output<F>& out = output(link_of(vc.out));
  vc.stage = Stage::active;
  vc.remaining = unsent;
  vc.buffered += unsent;
  vcs_[vc.out].credits += unsent;
  out.carried -= Words{unsent};
  out.busy_until = in.free_at -= base_.tw * unsent;
  flit_visits_ -= unsent;
  rouse(from);

  const auto count = static_cast<std::int32_t>(-unsent);
  agenda_.bodies.first_lane().reserve(1);
  agenda_.credits.first_lane().reserve(1);
  send_across(vc.out, FlitArrival<F>{vc.out, count});
  send_credit({from, count});
  post_remote<false>({from, vc.out}, count);
}

template <class F>
[[gnu::noinline]] void Partition<F>::cut_overdrawn() {
  for (const LinkId id : overdrawn_.pop_all()) cut_burst(id);
}

/// After the bids, which may still cut a burst at its tail.
template <class F>
inline void Partition<F>::list_burst_tails() {
  agenda_.burst_tails.drain(now_.tick, [&](std::span<const VcId> buffers) {
    Appender<Bid> tails(tails_, buffers.size());
    for (const VcId id : buffers) tails.put_if(vcs_[id].remaining == 0, {id, vcs_[id].out});
  });
}

}  // namespace flitsim::engine
