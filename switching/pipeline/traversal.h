#pragma once

#include <algorithm>

#include "switching/pipeline/stages.h"

// A granted flit crosses the switch and queues for its link. Nothing can overtake it there, so the
// time at which it will start is known at once.

namespace flitsim::engine {

/// Flits that reach one link or one batch together join it in the order of their switch outputs.
template <class F>
inline void PipelineStages<F>::send_granted() {
  if (options_.output_speedup > 1 || options_.batches) {
    std::ranges::sort(grants_, {}, [](const Grant& grant) { return grant.way.output; });
  }
  for (const Grant& grant : grants_) send(grant.lane, grant.way, grant.delay);
  grants_.clear();
}

template <class F>
void PipelineStages<F>::send(VcId id, Connection way, Tick delay) {
  Vc<F>& from = vc(id);
  Lane& lane = state_.lanes[id];
  const LinkId to = p_.link_of(from.out);
  const bool ejects = p_.is_terminal(to);
  Output<F>& output = p_.output(to);

  const Words words = p_.front_words(from);
  const Tick duration = p_.timing(ejects ? p_.link_of(id) : to).tw * words.count;
  const bool speeds = lane.passes && options_.switch_tw > Tick{0};
  const Tick crossed = now() + (speeds ? options_.switch_tw * words.count : duration);
  const Tick allocated = stage_end(lane, now(), delay);
  const Tick at_link = in_phase(lane, crossing_end(lane, allocated));
  const Tick start = std::max(at_link, output.busy_until);
  const Tick end = link_end(id, start, duration, at_link - now());

  if (from.remaining == p_.packet(from.front).flits) note_head_wait(id, start);
  --from.remaining;
  --from.buffered;
  output.busy_until = end;
  output.carried += words;
  ++p_.flit_visits_;
  router().last_sender = id;
  if (!ejects) cross(id, start, end);
  return_credit(id, ejects ? end : allocated);

  const bool holds =
      options_.holds_switch && from.remaining > 0 && from.buffered > 0 && !injects_directly(id);
  occupy(way, crossed, holds ? id : kNone);
  lane.ready = std::max(crossed, allocated);
  has_come(lane.ready);
  if (from.remaining == 0) end_packet(id, lane.ready, end);
}

/// On a faster link a flit cannot end before it has all arrived, and a tail that has caught up must
/// not skip the delays that only its head paid.
template <class F>
inline Tick PipelineStages<F>::link_end(VcId id, Tick start, Tick duration, Tick delay) {
  Tick end = start + duration;
  if (fabric_.layout.equal_links || options_.switch_tw > Tick{0}) return end;
  const Vc<F>& from = vc(id);
  if (from.buffered == 1) end = std::max(end, from.rare.trailing_edge + delay);
  if (from.remaining > 1 || !state_.lanes[id].passes) return end;
  const Packet<F>& front = p_.packet(from.front);
  const bool faster = front.rare.slowest_tw > p_.timing(p_.link_of(from.out)).tw;
  return faster ? std::max(end, front.rare.tail_in + latency_) : end;
}

template <class F>
inline void PipelineStages<F>::note_head_wait(VcId id, Tick start) {
  Packet<F>& head = p_.packet(vc(id).front);
  const Lane& lane = state_.lanes[id];
  const Tick wait = start - lane.arrived - paid(lane, latency_);
  head.waited += wait;
  if (head.hops == 0) head.source_wait = wait;
  if (p_.is_terminal(p_.link_of(vc(id).out))) return;
  ++head.hops;
  if (fabric_.layout.paths) head.rare.path.push_back(vc(id).out);
}

/// The flit has been counted out of its buffer.
template <class F>
inline void PipelineStages<F>::cross(VcId id, Tick start, Tick end) {
  const Vc<F>& from = vc(id);
  Packet<F>& front = p_.packet(from.front);
  const LinkId link = p_.link_of(from.out);
  const LinkTiming& timing = p_.timing(link);
  const bool head = from.remaining == front.flits - 1;
  const bool tail = from.remaining == 0;
  --vc(from.out).credits;
  vc(from.out).rare.flight = start + timing.th - now();
  if (tail) front.rare.slowest_tw = std::max(front.rare.slowest_tw, timing.tw);
  if (fabric_.setup.trace_flits) {
    p_.observer_.crossed({.message = state_.lanes[id].message,
                          .channel = Channel{link},
                          .vc = static_cast<int>(p_.index_of(from.out)),
                          .head = head,
                          .tail = tail,
                          .start = start,
                          .end = end,
                          .arrival = start + timing.th});
  }
  const FlitArrival<F> flit{from.out, 1, {.hold = end - start, .ends = tail ? from.front : kNone}};
  if (head) {
    p_.send_across(from.out, HeadArrival<F>{flit, from.front});
  } else {
    p_.send_across(from.out, flit);
  }
}

/// Behind a switch that is faster than the link, credits queue: those of one grant go back in each
/// flit time.
template <class F>
inline void PipelineStages<F>::return_credit(VcId id, Tick freed) {
  const LinkId link = p_.link_of(id);
  if (p_.is_terminal(link)) return;
  const LinkTiming& timing = p_.timing(link);
  Tick leaves = in_phase(state_.lanes[id], freed);
  if (options_.switch_tw > Tick{0}) {
    CreditQueue& queue = state_.credit_queues[link];
    if (std::exchange(queue.last_grant, now()) != now()) queue.earliest = queue.free_from;
    leaves = std::max(leaves, queue.earliest);
    queue.free_from = std::max(queue.free_from, leaves + beat_);
  }
  // Nodes come first, and so do their channels.
  const bool to_node = link < fabric_.graph.channel(Vertex{fabric_.graph.nodes()}, Port{0}).index;
  const Tick delay = leaves - now() + timing.credit_delay +
                     (to_node ? options_.node_credit_processing : options_.credit_processing);
  if (p_.input(link).reach.remote()) {
    p_.post(p_.mail_to_sender(link).credits, delay, CreditArrival{id});
  } else {
    p_.agenda_.credits.push(now(), delay, {id});
  }
}

/// The tail is out of the router's way at `done`, and off its link at `end`.
template <class F>
void PipelineStages<F>::end_packet(VcId id, Tick done, Tick end) {
  Vc<F>& from = vc(id);
  const LinkId to = p_.link_of(from.out);
  const PacketId ended = std::exchange(from.front, kNone);
  from.stage = Stage::idle;
  p_.output(to).free_vcs |= p_.bit(p_.index_of(from.out));
  state_.free_from[from.out] = done;
  if (p_.is_terminal(to)) p_.agenda_.ejections.push(now(), end - now(), ended);

  if (p_.is_terminal(p_.link_of(id))) {
    p_.input(p_.link_of(id)).free_at = done;
    p_.end_injection(p_.link_of(id));
  } else if (from.back != ended) {
    p_.promote(id, p_.packet(ended).next);
  }
}

}  // namespace flitsim::engine
