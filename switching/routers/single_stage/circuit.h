#pragma once

#include <vector>

#include "switching/kernel/events.h"
#include "switching/routers/single_stage/state.h"

// What circuits add: a probe and its reply, and a path that is released all at once.

namespace flitsim::engine::single_stage {

/// A probe has taken its VC as a head does. It has no words, so it takes no time and no credit.
template <class Router>
void send_probe(Router& router, SwitchRequest granted) {
  using F = Router::Features;
  const auto [from, to] = granted;
  const Timing& timing = router.setup().timing;
  Packet<F>& probe = router.front(from);
  router.move_input_arbiter(from);
  router.move_output_arbiter(granted);
  router.count_visits(-1);
  // The source has its flits already, but must wait for the reply.
  if (router.is_terminal(router.link_of(from))) {
    router.vc(from).stage = Stage::idle;
    probe.source_vc = from;
  }
  if (router.is_terminal(router.link_of(to))) {
    Tick reply = timing.switch_latency * (probe.hops - 1);
    for (const VcId taken : probe.extended.path) reply += router.timing(router.link_of(taken)).th;
    probe.probing = false;
    router.wake_at(router.now() + reply + timing.header_delay, probe.source_vc, Stage::active);
  } else {
    router.send_across(to, router.flight(to), HeadArrival<F>{{to}, router.vc(from).front});
  }
  Input<F>& in = router.input(router.link_of(from));
  in.free_at = router.now();
  in.awake &= ~router.bit(router.index_of(from));
  router.resume_when_free(router.link_of(from), in.awake != 0);
}

/// A flit is about to enter the buffer. The first behind a probe pays the header delay as a head
/// would.
template <class Router>
void delay_first_flit(Router& router, VcId id) {
  auto& buffer = router.vc(id);
  const Tick delay = router.setup().timing.header_delay;
  if (buffer.buffered > 0 || buffer.remaining < router.front(id).flits || delay == Tick{0}) return;
  if (router.is_terminal(router.link_of(buffer.out))) return;
  buffer.stage = Stage::idle;
  router.wake_at(router.now() + delay, id, Stage::active);
}

template <class Router, class F>
void release_circuit(Router& router, const Packet<F>& delivered) {
  for (const VcId taken : delivered.extended.path) {
    const LinkId link = router.link_of(taken);
    router.free_vc(taken, router.now());
    if (router.waiting_heads().any_at(link)) router.wake_waiting_heads(link, router.now());
  }
}

/// Data on a circuit is stuck only behind its own head, so the heads tell it all.
template <class Router>
bool circuit_blocks(const Router& router, VcId id, VcId to, std::vector<VcId>& out) {
  const LinkId link = router.link_of(to);
  const bool is_free = (router.output(link).free_vcs & router.bit(router.index_of(to))) != 0;
  if (router.is_terminal(link) || router.vc(id).stage == Stage::active || is_free) return false;
  out.push_back(router.packet(router.vc(to).general.holder).extended.path.back());
  return true;
}

}  // namespace flitsim::engine::single_stage
