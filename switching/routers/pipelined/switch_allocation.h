#pragma once

#include <utility>

#include "core/branchless.h"
#include "switching/routers/pipelined/router.h"

// The switch is allocated, and the winners take their ports.

namespace flitsim::engine::pipelined {

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::allocate_switch() {
  if (switch_allocation_) {
    for (const Request& request : switch_allocation_->run()) {
      grants_.add(choose(request.granted, request.tag, Grants::kLosers),
                  {request.from, request.to});
    }
  } else if (!arbiters_.requests().empty()) {
    arbitration_ == Arbitration::inputs_first ? arbiters_.template allocate<true>(grants_)
                                              : arbiters_.template allocate<false>(grants_);
  }
  retry_all(grants_[Grants::kLosers].pop_all());
  for (const Grant grant : grants_[Grants::kSpeculative].pop_all()) settle_speculation(grant);
}

/// In a plain network it is enough to list a flit for the next cycle.
template <class Kind>
inline void Pipelined<Kind>::retry_all(std::span<const Grant> losers) {
  if (kAnyTiming || options_.speculative) {
    for (const Grant lost : losers) retry(lost.from);
    return;
  }
  Appender next(flits_.later.first_lane().events(), losers.size());
  for (const Grant lost : losers) next.put_if(true, lost.from);
}

/// A head that speculated may have no VC yet.
template <class Kind>
[[gnu::always_inline]] inline void Pipelined<Kind>::retry(VcId id) {
  Lane& lane = vc(id);
  put_off(lane, options_.switch_delay);
  sleep_until(lane.stage == Stage::active ? flits_ : heads_, id, lane.ready);
}

/// A speculative grant is wasted unless the head has just won a VC with a credit.
template <class Kind>
inline void Pipelined<Kind>::settle_speculation(Grant grant) {
  const VcId id = grant.from;
  const Lane& lane = vc(id);
  if (lane.stage == Stage::active && vc(lane.out).credits > 0) {
    grants_.add(lane.list, {id, lane.out});
    return;
  }
  const Connection way = connection(id, link_of(grant.to));
  move_arbiters(id, way, output_number(id, link_of(grant.to)), true);
  occupy(way, link_of(grant.to), now() + cycle_, kNone);
  retry(id);
}

/// `number` is the output's. A queue that injects directly takes its turn, but was not `allocated`
/// the switch.
template <class Kind>
[[gnu::always_inline]] inline void Pipelined<Kind>::move_arbiters(VcId id, Connection way,
                                                                  std::uint16_t number,
                                                                  bool allocated) {
  way.in.next_lane = static_cast<std::uint16_t>(index_of(id) + 1);
  if (!allocated) return;
  way.in.pointer = static_cast<std::uint16_t>(number + 1);
  way.out.pointer = static_cast<std::uint16_t>(way.input + 1);
}

template <class Kind>
inline void Pipelined<Kind>::occupy(Connection way, LinkId link, Tick until, VcId holder) {
  way.in.free_at = way.out.free_at = until;
  if constexpr (kGeneral) {
    if (way.in.hold.holder != kNone && holder == kNone) end_hold(way, link, until);
    way.in.hold.holder = way.out.hold.holder = holder;
  }
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::end_hold(Connection way, LinkId link, Tick until) {
  if constexpr (kGeneral) {
    for (Hold* hold : {&way.in.hold, &way.out.hold}) {
      VcId id = std::exchange(hold->first_waiter, kNone);
      for (; id != kNone; id = vc(id).general.next_waiter) sleep_until(flits_, id, until);
    }
    if (leaves_source(link)) wake_at(until, source_of(link));
  }
}

}  // namespace flitsim::engine::pipelined
