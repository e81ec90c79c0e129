#pragma once

#include <algorithm>
#include <array>

#include "switching/engine/partition.h"

// Each output grants its best bid, and a head that wins takes its VC.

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
  in.free_at = now_.tick + pace(bid).tw * front_words(vcs_[bid.from]).count;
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

}  // namespace flitsim::engine
