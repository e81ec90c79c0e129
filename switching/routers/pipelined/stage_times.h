#pragma once

#include <algorithm>

#include "switching/routers/pipelined/router.h"

// When a stage may start, when it ends, and when its result goes out on a link.

namespace flitsim::engine::pipelined {

inline Tick round_up(Tick time, Tick step) { return step * divide_up(time.count, step.count); }

inline bool Pipelined::reached(Tick time) {
  if (!is_due(time)) wake_no_later_than(time);
  return is_due(time);
}

inline bool Pipelined::is_ready(const Lane& lane) {
  return reached(is_clocked(lane) ? round_up(std::max(lane.ready, now()), cycle_) : lane.ready);
}

/// A stage that takes longer than a cycle finds out only at its end that it was in vain, so a
/// blocked lane gets to ask once in each such delay.
inline bool Pipelined::is_turn(const Lane& lane, Tick delay) {
  if (!lane.passes || delay <= cycle_ || options_.clocked) return true;
  return reached(lane.ready + round_up(now() - lane.ready, delay));
}

inline void Pipelined::put_off(Lane& lane, Tick delay) {
  lane.ready = std::max({lane.ready, stage_end(lane, now(), delay), now() + cycle_});
  wake_no_later_than(lane.ready);
}

/// A clocked stage counts the flit time in which it starts, and needs one cycle of its last.
inline Tick Pipelined::stage_end(const Lane& lane, Tick start, Tick delay) const {
  if (!lane.passes || delay == Tick{0}) return start;
  if (!options_.clocked) return start + delay;
  const Tick last_beat = beat_ * (start / beat_ - 1) + delay;
  return round_up(std::max(start, last_beat), cycle_) + cycle_;
}

/// Without batches, a head's routing is settled as it enters.
inline void Pipelined::start_routing(Lane& lane) {
  lane.ready = std::max({lane.ready, lane.arrived, now()});
  if (is_clocked(lane)) {
    lane.ready = round_up(std::max(lane.ready, round_up(lane.arrived, beat_)), cycle_);
  }
  lane.awaits_batch = options_.batches && paid(lane, options_.route_delay) > Tick{0};
  if (!lane.awaits_batch) lane.ready = stage_end(lane, lane.ready, options_.route_delay);
}

inline void Pipelined::route_batch() {
  const Tick free_from = router().routing_ends;
  for (VcId id = router().first_lane; id != kNone; id = state_.lanes[id].next) {
    Lane& lane = state_.lanes[id];
    if (!lane.awaits_batch || !is_ready(lane) || !reached(free_from)) continue;
    lane.awaits_batch = false;
    router().routing_ends = lane.ready = stage_end(lane, now(), options_.route_delay);
  }
}

inline Tick Pipelined::crossing_end(const Lane& lane, Tick allocated) {
  const Tick latency = paid(lane, setup().timing.switch_latency);
  if (!options_.batches || latency == Tick{0}) return stage_end(lane, allocated, latency);
  RouterState& own = router();
  if (allocated > own.crossing_starts) {
    own.crossing_starts = std::max(allocated, own.crossing_ends);
    own.crossing_ends = stage_end(lane, own.crossing_starts, latency);
  }
  return own.crossing_ends;
}

/// The switch may be faster than the links, but they keep their beat. With a clock, that sends what
/// a cycle yields at the end of the flit time in which the cycle began.
inline Tick Pipelined::in_phase(const Lane& lane, Tick time) const {
  if (options_.switch_tw == Tick{0} || !lane.passes) return time;
  if (options_.clocked) return round_up(std::max(now(), time - cycle_ + Tick{1}), beat_);
  return lane.arrived + round_up(time - lane.arrived, beat_);
}

}  // namespace flitsim::engine::pipelined
