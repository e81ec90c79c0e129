#pragma once

#include <algorithm>

#include "switching/routers/pipelined/router.h"

// When a stage may start, when it ends, and when its result goes out on a link.

namespace flitsim::engine::pipelined {

/// Takes the lane off the list. If it is not ready, it sleeps until it may be.
template <class Kind>
inline bool Pipelined<Kind>::is_ready(WorkList& list, VcId id) {
  Lane& lane = vc(id);
  lane.scheduled = false;
  const Tick ready = is_clocked(lane.passes) ? std::max(lane.ready, next_cycle_) : lane.ready;
  if (ready > now()) sleep_until(list, id, ready);
  return ready <= now();
}

/// A stage that takes longer than a cycle finds out only at its end that it was in vain, so a
/// blocked lane gets to ask once in each such delay. It sleeps until then.
template <class Kind>
inline bool Pipelined<Kind>::is_turn(WorkList& list, VcId id, Tick delay) {
  const Lane& lane = vc(id);
  if (!has_turns(delay) || !lane.passes) return true;
  const Tick turn = lane.ready + round_up(now() - lane.ready, delay);
  if (turn > now()) sleep_until(list, id, turn);
  return turn <= now();
}

template <class Kind>
inline void Pipelined<Kind>::put_off(Lane& lane, Tick delay) {
  const Tick next = now() + cycle_;
  lane.ready =
      kAnyTiming ? std::max({lane.ready, stage_end(lane.passes, now(), delay), next}) : next;
}

/// A clocked stage counts the flit time in which it starts, and needs one cycle of its last.
template <class Kind>
inline Tick Pipelined<Kind>::stage_end(bool passes, Tick start, Tick delay) const {
  if (!is_clocked(passes) || delay == Tick{0}) return start + paid(passes, delay);
  if (start == next_cycle_ && delay <= beat_) return start + cycle_;
  const Tick last_beat = beat_ * (start / beat_ - 1) + delay;
  return round_up(std::max(start, last_beat), cycle_) + cycle_;
}

/// Without batches, a head's routing is settled as it enters.
template <class Kind>
inline void Pipelined<Kind>::start_routing(Lane& lane, Tick arrived) {
  lane.ready = Tick{std::max({lane.ready.count, arrived.count, now().count})};
  if (is_clocked(lane.passes)) {
    if (lane.ready == arrived && arrived == now() && !options_.batches) {
      lane.ready = routed_on_arrival_;
      return;
    }
    lane.ready = round_up(std::max(lane.ready, round_up(arrived, beat_)), cycle_);
  }
  if constexpr (kGeneral) {
    lane.general.awaits_batch = options_.batches && lane.passes && options_.route_delay > Tick{0};
    if (lane.general.awaits_batch) return;
  }
  lane.ready = stage_end(lane.passes, lane.ready, options_.route_delay);
}

/// The ready heads of an idle router form a batch. Those of a busy one are ready when it is idle.
template <class Kind>
void Pipelined<Kind>::route_batches(std::span<const VcId> heads) {
  if constexpr (kGeneral) {
    batch_.clear();
    for (const VcId id : heads) {
      Lane& lane = vc(id);
      if (!lane.general.awaits_batch) continue;
      lane.ready = std::max(lane.ready, router_of(id).routing_ends);
      if (std::max(lane.ready, next_cycle_) <= now()) batch_.push_back(id);
    }
    const Tick ends = stage_end(true, now(), options_.route_delay);
    for (const VcId id : batch_) {
      vc(id).general.awaits_batch = false;
      router_of(id).routing_ends = vc(id).ready = ends;
    }
  }
}

template <class Kind>
inline auto Pipelined<Kind>::passage_of(VcId id, bool held) -> Passage {
  const Lane& lane = vc(id);
  if (is_clocked(lane.passes) && !held && !options_.batches) return next_passage_;
  const Tick delay = held ? std::min(options_.switch_delay, cycle_) : options_.switch_delay;
  const Tick allocated = stage_end(lane.passes, now(), delay);
  const Tick across = kGeneral && options_.batches && lane.passes && switch_latency_ > Tick{0}
                          ? batch_crossing_end(id, allocated)
                          : stage_end(lane.passes, allocated, switch_latency_);
  return {allocated, across, in_phase(lane, across), in_phase(lane, allocated)};
}

/// It is the same for every flit that is allocated the switch in one cycle.
template <class Kind>
auto Pipelined<Kind>::clocked_passage(Tick start) const -> Passage {
  const Tick allocated = stage_end(true, start, options_.switch_delay);
  const Tick across = stage_end(true, allocated, switch_latency_);
  return {allocated, across, on_clock(start, across), on_clock(start, allocated)};
}

template <class Kind>
Tick Pipelined<Kind>::batch_crossing_end(VcId id, Tick allocated) {
  RouterState& own = router_of(id);
  if (allocated > own.crossing_starts) {
    own.crossing_starts = std::max(allocated, own.crossing_ends);
    own.crossing_ends = stage_end(true, own.crossing_starts, switch_latency_);
  }
  return own.crossing_ends;
}

/// What a cycle yields is sent at the end of the flit time in which the cycle began.
template <class Kind>
inline Tick Pipelined<Kind>::on_clock(Tick granted, Tick time) const {
  return round_up(std::max(granted, time - cycle_ + Tick{1}), beat_);
}

/// The switch may be faster than the links, but they keep their beat.
template <class Kind>
inline Tick Pipelined<Kind>::in_phase(const Lane& lane, Tick time) const {
  if (!has_own_speed() || !lane.passes) return time;
  if constexpr (kGeneral) {
    const Tick arrived = lane.general.arrived;
    if (!options_.clocked) return arrived + round_up(time - arrived, beat_);
  }
  return on_clock(now(), time);
}

}  // namespace flitsim::engine::pipelined
