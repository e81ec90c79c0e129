#pragma once

#include <utility>

#include "switching/engine/partition.h"

// A tail has started to leave: its VC is free, and the next packet moves up.

namespace flitsim::engine {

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

}  // namespace flitsim::engine
