#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Flits, credits and timers arrive.

namespace flitsim::engine {

template <class F>
[[gnu::noinline]] void Partition<F>::land_heads(std::span<const HeadArrival<F>> heads) {
  note_change();
  const auto fetch = [&](const HeadArrival<F>& head) {
    fetch_early(packet(head.packet));
    prefetch(head.flit.vc);
  };
  visit(heads, fetch, [&](const HeadArrival<F>& head) { land_head(head); });
}

template <class F>
[[gnu::noinline]] void Partition<F>::land_bodies(std::span<const FlitArrival<F>> flits) {
  roused_.reserve(flits.size());
  overdrawn_.reserve(flits.size());
  const auto land = [&](const FlitArrival<F>& flit) {
    if constexpr (kGeneral) {
      if (vcs_[flit.vc].rare.copies != kNone) {
        land_in_copies(flit);
        return;
      }
    }
    land_body(flit);
  };
  visit(flits, [&](const FlitArrival<F>& flit) { prefetch(flit.vc); }, land);
}

template <class F>
inline void Partition<F>::land_head(const HeadArrival<F>& arrival) {
  const VcId id = arrival.flit.vc;
  Packet<F>& landed = packet(arrival.packet);
  landed.arrived = now_.tick;
  if constexpr (kGeneral) {
    if (!landed.rare.targets.empty()) {
      replicate(id, arrival.packet);
      land_in_copies(arrival.flit);
      return;
    }
    landed.rare.stored = false;
    // A probe takes no slot.
    if (landed.rare.probing) --vcs_[id].buffered;
    note_trailing_edge(arrival.flit);
  }
  Vc<F>& vc = vcs_[id];
  vc.buffered += arrival.flit.count;
  const PacketId ahead = std::exchange(vc.back, arrival.packet);
  if (vc.front == kNone) {
    promote(id, arrival.packet);
  } else {
    packet(ahead).next = arrival.packet;
  }
}

template <class F>
inline void Partition<F>::land_body(const FlitArrival<F>& arrival) {
  Vc<F>& vc = vcs_[arrival.vc];
  vc.buffered += arrival.count;
  if constexpr (!kGeneral) {
    if (arrival.count < 0) [[unlikely]] {
      overdrawn_.put_if(vc.buffered < 0, link_of(arrival.vc));
    } else {
      // With a flit in hand it was awake, or waited for something else.
      rouse_if((vc.stage == Stage::active) & (vc.buffered <= 1), arrival.vc);
    }
  } else {
    note_trailing_edge(arrival);
    // The first flit behind a probe pays the header delay as a head would.
    if (setup().mode.acknowledges && vc.buffered == 1 && vc.remaining == packet(vc.front).flits &&
        header_delay_ > Tick{0} && !is_terminal(link_of(vc.out))) {
      vc.stage = Stage::idle;
      rouse_at(now_.tick + header_delay_, arrival.vc, Stage::active);
    }
    if (vc.stage == Stage::active) rouse(arrival.vc);
  }
}

template <class F>
void Partition<F>::note_trailing_edge(const FlitArrival<F>& arrival) {
  if constexpr (kGeneral) {
    Vc<F>& vc = vcs_[arrival.vc];
    const Tick edge = now_.tick + arrival.rare.hold;
    vc.rare.trailing_edge = edge;
    if (arrival.rare.ends == kNone) return;

    Packet<F>& ended = packet(arrival.rare.ends);
    ended.rare.tail_in = edge;
    if (!setup().mode.stores) return;
    const bool in_front = vc.front == arrival.rare.ends;
    const bool has_arrived =
        ended.rare.targets.empty() &&
        Header{input(link_of(arrival.vc)).vertex, ended.destination, ended.state}.arrived();
    // Routing has changed the state of a packet in front, but its stage tells.
    if (in_front ? vc.stage != Stage::storing : has_arrived) return;
    ended.rare.stored = true;
    ended.arrived = edge;
    if (in_front) start_header_delay(arrival.vc, std::max(edge, front_is_clear(arrival.vc)));
  }
}

template <class F>
[[gnu::noinline]] void Partition<F>::land_credits(std::span<const CreditArrival> credits) {
  fed_.reserve(credits.size());
  overdrawn_.reserve(credits.size());
  const auto land = [&](CreditArrival credit) {
    Vc<F>& vc = vcs_[credit.vc];
    vc.credits += credit.count;
    fed_.put_if(vc.hungry != kNone, credit.vc);
    if (!kGeneral && credit.count < 0) [[unlikely]] {
      overdrawn_.put_if(vc.credits < 0, link_of(output(link_of(credit.vc)).last));
    }
  };
  visit(credits, [&](CreditArrival credit) { fetch_early(vcs_[credit.vc]); }, land);
  for (const VcId id : fed_.pop_all()) feed(id);
}

/// Wakes whoever waits for this VC's credits.
template <class F>
inline void Partition<F>::feed(VcId id) {
  const VcId hungry = std::exchange(vcs_[id].hungry, kNone);
  if (hungry == kWaitingHeads) {
    release_waiters(link_of(id), now_.tick);
  } else if (hungry != kNone) {
    rouse(hungry);
  }
}

template <class F>
inline void Partition<F>::land_timer(Timer timer) {
  Stage& stage = vcs_[timer.vc].stage;
  stage = timer.stage == Stage::idle ? stage : timer.stage;
  rouse_if(true, timer.vc);
}

}  // namespace flitsim::engine
