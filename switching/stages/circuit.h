#pragma once

#include "switching/engine/partition.h"

// What circuits add: a probe and its reply, and a path that is released all at once.

namespace flitsim::engine {

/// A probe has taken its VC as a head does. It has no words, so it takes no time and no credit.
template <class F>
void Partition<F>::send_probe(Bid bid) {
  if constexpr (kGeneral) {
    const LinkId from = link_of(bid.from);
    Vc<F>& vc = vcs_[bid.from];
    Packet<F>& probe = packet(vc.front);
    move_input_arbiter(bid.from);
    move_output_arbiter(bid);
    --flit_visits_;
    // The source has its flits already, but must wait for the reply.
    if (is_terminal(from)) {
      vc.stage = Stage::idle;
      probe.rare.source_vc = bid.from;
    }
    if (is_terminal(link_of(bid.to))) {
      Tick reply = setup().timing.switch_latency * (probe.hops - 1);
      for (const VcId taken : probe.rare.path) reply += timing(link_of(taken)).th;
      probe.rare.probing = false;
      rouse_at(now_.tick + reply + header_delay_, probe.rare.source_vc, Stage::active);
    } else {
      send_across(bid.to, HeadArrival<F>{{bid.to}, vc.front});
    }
    Input<F>& in = input(from);
    in.free_at = now_.tick;
    in.awake &= ~bit(index_of(bid.from));
    resume_when_free(from, in.awake != 0);
  }
}

template <class F>
void Partition<F>::release_circuit(const Packet<F>& delivered) {
  if constexpr (kGeneral) {
    for (const VcId taken : delivered.rare.path) free_vc(taken, now_.tick);
  }
}

}  // namespace flitsim::engine
