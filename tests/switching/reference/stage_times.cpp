// The clocks of docs/router.md.

#include <algorithm>

#include "tests/switching/reference/engine.h"

namespace flitsim::reference {
namespace {

Tick next_multiple(Tick time, Tick step, Tick origin = Tick{0}) {
  while ((time - origin).count % step.count != 0) time += Tick{1};
  return time;
}

/// Where the last cycle of a clocked stage may start.
Tick last_cycle_from(Tick start, Tick delay, Tick flit_time) {
  const Tick next_beat = next_multiple(start + Tick{1}, flit_time);
  return std::max(start, next_beat + delay - flit_time * 2);
}

}  // namespace

Tick Engine::cycle() const {
  const Tick tw = pipeline_->switch_tw;
  return tw == Tick{0} ? flit_time() : tw * setup_.framing.flit.count;
}

Tick Engine::flit_time() const {
  return std::ranges::min(setup_.timing.links, {}, &LinkTiming::tw).tw * setup_.framing.flit.count;
}

Tick Engine::taken_in(const Lane& lane) const {
  const Tick arrived = lane.buffer->head_arrived;
  return pipeline_->clocked && lane.passes() ? next_multiple(arrived, flit_time()) : arrived;
}

bool Engine::is_ready(const Lane& lane) {
  Tick time = std::max(lane.buffer->ready, now_);
  if (pipeline_->clocked && lane.passes()) time = next_multiple(time, cycle());
  wake_at(time);
  return time == now_;
}

Tick Engine::stage_end(const Lane& lane, Tick start, Tick delay) const {
  if (!pipeline_->clocked || lane.paid(delay) == Tick{0}) return start + lane.paid(delay);
  start = next_multiple(start, cycle());
  return next_multiple(last_cycle_from(start, delay, flit_time()), cycle()) + cycle();
}

Tick Engine::on_beat(const Lane& lane, Tick time) const {
  if (pipeline_->switch_tw == Tick{0} || !lane.passes()) return time;
  if (!pipeline_->clocked) return next_multiple(time, flit_time(), lane.buffer->head_arrived);
  return next_multiple(time == now_ ? time : time - cycle() + Tick{1}, flit_time());
}

/// What a head takes through the router if it never waits, not even for a cycle to start.
Tick Engine::least_latency(const Lane& lane) const {
  const Pipeline& stages = *pipeline_;
  if (!lane.passes()) return Tick{0};
  Tick time;
  Tick leaves;
  const auto pass = [&](Tick delay, bool is_last) {
    if (!stages.clocked || delay == Tick{0}) {
      time += delay;
    } else {
      time = last_cycle_from(time, delay, flit_time());
      if (flit_time().count % cycle().count == 0) time = next_multiple(time, cycle());
      time += cycle();
    }
    if (delay > Tick{0}) leaves = stages.clocked && is_last ? time - cycle() + Tick{1} : time;
  };
  pass(stages.route_delay, false);
  pass(stages.speculative ? Tick{0} : stages.vc_delay, false);
  pass(stages.switch_delay, true);
  pass(setup_.timing.switch_latency, true);
  return stages.switch_tw == Tick{0} ? leaves : next_multiple(leaves, flit_time());
}

}  // namespace flitsim::reference
