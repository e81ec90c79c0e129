#pragma once

#include <algorithm>

#include "switching/routers/pipelined/router.h"

// A granted flit crosses the switch and queues for its link. Nothing can overtake it there, so the
// time at which it will start is known at once.

namespace flitsim::engine::pipelined {

/// Flits that reach one link or one batch together join it in the order of their switch outputs.
inline void Pipelined::send_granted() {
  if (options_.output_speedup > 1 || options_.batches) {
    std::ranges::sort(grants_, {}, [](const Grant& grant) { return grant.way.output; });
  }
  for (const Grant& grant : grants_) send(grant.lane, grant.way, grant.delay);
  grants_.clear();
}

inline void Pipelined::send(VcId id, Connection way, Tick delay) {
  Vc<F>& from = vc(id);
  Lane& lane = state_.lanes[id];
  const VcId to = from.out;
  const LinkId link = link_of(to);
  const LinkTiming& out = pace(id, to);

  const bool speeds = lane.passes && options_.switch_tw > Tick{0};
  const Tick crossed = now() + (speeds ? options_.switch_tw : out.tw) * front_words(from).count;
  const Tick allocated = stage_end(lane, now(), delay);
  const Tick across = crossing_end(lane, allocated);
  const Tick at_link = in_phase(lane, across);
  const Tick start = std::max(at_link, output(link).busy_until);
  const Tick end = flit_end(id, to, start, at_link - now(), latency_);
  if (options_.output_buffer > 0 && !is_terminal(link)) {
    state_.output_queues[link].push_back({across, start});
  }

  if (reports_flits()) report_flit(id, to, start, end, start + out.th);
  if (std::exchange(lane.has_sent, true)) {
    send_flit<false>(id, to, start, end, start + out.th - now());
  } else {
    note_hop(id, start, start - lane.arrived - paid(lane, latency_));
    send_flit<true>(id, to, start, end, start + out.th - now());
  }
  --from.remaining;
  --from.buffered;
  count_visits(1);
  router().last_sender = id;
  return_credit(id, is_terminal(link) ? end : allocated);

  const bool keeps_coming = options_.holds_switch && from.buffered > 0 && !injects_directly(id);
  occupy(way, crossed, from.remaining > 0 && (keeps_coming || layout().holds_link) ? id : kNone);
  lane.ready = std::max(crossed, allocated);
  wake_no_later_than(lane.ready);
  if (from.remaining > 0) return;
  reserve_tails(1);
  end_packet(id, to, lane.ready, end);
  refill_queues();
}

/// Behind a switch that is faster than the link, credits queue: those of one grant go back in each
/// flit time.
inline void Pipelined::return_credit(VcId id, Tick freed) {
  const LinkId link = link_of(id);
  if (is_terminal(link)) return;
  Tick leaves = in_phase(state_.lanes[id], freed);
  if (options_.switch_tw > Tick{0}) {
    CreditQueue& queue = state_.credit_queues[link];
    if (std::exchange(queue.last_grant, now()) != now()) queue.earliest = queue.free_from;
    leaves = std::max(leaves, queue.earliest);
    queue.free_from = std::max(queue.free_from, leaves + beat_);
  }
  // Nodes come first, and so do their channels.
  const bool to_node = link < graph().channel(Vertex{graph().nodes()}, Port{0}).index;
  const Tick delay = leaves - now() + timing(link).credit_delay +
                     (to_node ? options_.node_credit_processing : options_.credit_processing);
  send_credit({id}, delay);
}

}  // namespace flitsim::engine::pipelined
