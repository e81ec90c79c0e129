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

/// Takes heads that have their VCs, and returns those that must go alone.
template <class F>
[[gnu::noinline]] auto Partition<F>::send_bursts(std::span<const Bid> heads)
    -> std::span<const Bid> {
  bursts_.reserve(heads.size());
  lone_heads_.reserve(heads.size());
  for (const Bid& bid : heads) {
    const bool bursts = may_burst(bid);
    bursts_.put_if(bursts, bid);
    lone_heads_.put_if(!bursts, bid);
  }
  const std::span<const Bid> bursts = bursts_.pop_all();
  for (const Bid& bid : bursts) {
    const Count flits = vcs_[bid.from].remaining;
    agenda_.burst_tails.push(now_.tick, base_.tw * (flits - 1), bid.from);
    if (outbox_ != nullptr) post_remote<true>(bid, flits);
  }
  for (const Bid& bid : bursts) send_burst(bid);
  return lone_heads_.pop_all();
}

/// It is not worth it if another packet holds a VC of the wire, and so would soon cut in.
template <class F>
inline bool Partition<F>::may_burst(Bid bid) {
  const Vc<F>& vc = vcs_[bid.from];
  const Mask untaken = output(link_of(bid.to)).free_vcs | bit(index_of(bid.to));
  return (vc.remaining > 1) & (std::min(vc.buffered, vcs_[bid.to].credits) >= vc.remaining) &
         (input(link_of(bid.from)).awake == bit(index_of(bid.from))) &
         (untaken == fabric_.class_vcs[kAnyVc]);
}

template <class F>
inline void Partition<F>::send_burst(Bid bid) {
  const Count flits = vcs_[bid.from].remaining;
  const Tick end = now_.tick + base_.tw * flits;
  flit_visits_ += flits - 1;
  vcs_[bid.from].stage = Stage::idle;
  input(link_of(bid.from)).awake = 0;
  input(link_of(bid.from)).scheduled = false;
  leave_input(bid, flits, end);
  enter_link<true>(bid, flits, Words{flits}, end);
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
  const Input<F>& in = input(id);
  const Count unsent = unsent_beats(in.free_at);
  if (unsent == 0) return;
  const VcId from = vc_of(id, in.next_vc - 1U);
  Vc<F>& vc = vcs_[from];
  vc.stage = Stage::active;
  vc.remaining = unsent;
  vc.buffered += unsent;
  vcs_[vc.out].credits += unsent;
  end_sooner({from, vc.out}, Words{unsent});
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
    visit(
        buffers, [&](VcId id) { fetch_early(vcs_[id]); },
        [&](VcId id) { tails.put_if(vcs_[id].remaining == 0, {id, vcs_[id].out}); });
  });
}

}  // namespace flitsim::engine
