#pragma once

#include <algorithm>
#include <utility>

#include "core/branchless.h"
#include "switching/routers/pipelined/router.h"

// A granted flit crosses the switch and queues for its link. Nothing can overtake it there, so the
// time at which it will start is known at once.

namespace flitsim::engine::pipelined {

/// The caller ends the packets whose tails have gone.
template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::send_granted() {
  for (const std::uint32_t list : grants_.take_filled()) {
    if (list <= Grants::kLosers) continue;
    const std::span<const Grant> grants = grants_[list].pop_all();
    Grants::is_of_heads(list) ? send_regular<true>(grants) : send_regular<false>(grants);
  }
  Fifo<Grant>& heads = grants_.irregular(true);
  Fifo<Grant>& bodies = grants_.irregular(false);
  const std::size_t flits = heads.size() + bodies.size();
  if (flits == 0) return;
  tails_.reserve(flits);
  this->count_visits(static_cast<std::int64_t>(flits));
  if (kGeneral && sends_in_order_) {
    bodies.append(heads.pop_all());
    send_in_order(bodies);
  } else {
    send_all<true>(heads.pop_all());
    send_all<false>(bodies.pop_all());
  }
}

/// Flits that reach one link or one batch together join it in the order of their switch outputs.
template <class Kind>
void Pipelined<Kind>::send_in_order(Fifo<Grant>& all) {
  const std::span grants(&all[0], all.size());
  const auto port = [&](const Grant& grant) {
    return connection(grant.from, link_of(grant.to)).output;
  };
  if (options_.batches) {
    std::ranges::sort(grants, {}, port);
  } else {
    const auto outs = static_cast<std::uint32_t>(options_.output_speedup);
    auto rest = grants.begin();
    for (std::uint32_t which = 0; which + 1 < outs; ++which) {
      rest = std::partition(rest, grants.end(),
                            [&](const Grant& grant) { return port(grant) % outs == which; });
    }
  }
  for (const Grant& grant : all.pop_all()) {
    Grants::is_of_heads(vc(grant.from).list) ? send_all<true>({&grant, 1})
                                             : send_all<false>({&grant, 1});
  }
}

template <class Kind>
template <bool kHead>
[[gnu::noinline]] void Pipelined<Kind>::send_all(std::span<const Grant> grants) {
  for (const Grant& grant : grants) {
    send<kHead>(grant);
    if (!injects_directly(grant.from)) plan_next_flit(grant.from);
  }
}

/// The caller counts the visit, and has reserved room in `tails_`.
template <class Kind>
template <bool kHead>
[[gnu::always_inline]] inline void Pipelined<Kind>::send(Grant grant) {
  const VcId id = grant.from;
  const VcId to = grant.to;
  const LinkId link = link_of(to);
  Lane& lane = vc(id);
  const LinkTiming& out = this->pace(id, to);

  const bool speeds = has_own_speed() && lane.passes;
  const Tick crossed =
      now() + (speeds ? options_.switch_tw : out.tw) * this->front_words(lane).count;
  const Connection way = connection(id, link);
  bool held = false;
  if constexpr (kGeneral) held = way.in.hold.holder == id;
  const Passage passage = passage_of(id, held);
  const Tick start = std::max(passage.at_link, output(link).busy_until);
  const Tick end = this->flit_end(id, to, start, passage.at_link - now(), latency_);
  if (kGeneral && options_.output_buffer > 0 && !is_terminal(link)) {
    state_.output_queues[link].push_back({passage.across, start});
  }
  if (looks_ahead() && !is_terminal(link)) note_credits_in_use(link, 1);

  if (this->reports_flits() && is_reported(link) && !is_terminal(link)) {
    this->report_flit(id, to, start, end, start + out.th);
  }
  if constexpr (kHead) {
    lane.list = Grants::of_bodies(lane.list);
    this->note_hop(id, start, start - front(id).arrived - paid(lane.passes, latency_));
  }
  this->template send_flit<kHead>(id, to, start, end, start + out.th - now());
  --lane.remaining;
  --lane.buffered;
  if (!is_terminal(link_of(id))) {
    const Tick leaves = queue_credit(link_of(id), is_terminal(link) ? end : passage.credit_leaves);
    this->send_credit({id}, leaves - now() + credit_delay(link_of(id)));
  }

  if (!held) move_arbiters(id, way, lane.output, !injects_directly(id));
  const bool keeps_coming = options_.holds_switch && lane.buffered > 0 && !injects_directly(id);
  const bool holds = kGeneral && (keeps_coming || layout().holds_link) && lane.remaining > 0;
  occupy(way, link, crossed, holds ? id : kNone);
  lane.ready = std::max(crossed, passage.allocated);
  tails_.put_if(lane.remaining == 0, {id, to, end});
}

/// A lane that lacks its packet's next flit sleeps until that arrives.
template <class Kind>
[[gnu::always_inline]] inline void Pipelined<Kind>::plan_next_flit(VcId id) {
  Lane& lane = vc(id);
  lane.scheduled = std::min(lane.remaining, lane.buffered) > 0;
  flits_.later.first_lane().reserve(1);
  flits_.later.put_if(lane.scheduled, now(), lane.ready - now(), id);
}

/// When a credit leaves that is ready to at `leaves`. Behind a switch that is faster than the link,
/// credits queue: those of one grant go back in each flit time. To ask twice changes nothing.
template <class Kind>
inline Tick Pipelined<Kind>::queue_credit(LinkId link, Tick leaves) {
  if (!has_own_speed()) return leaves;
  CreditQueue& queue = state_.credit_queues[link];
  queue.earliest = choose(queue.last_grant == now(), queue.earliest, queue.free_from);
  queue.last_grant = now();
  leaves = std::max(leaves, queue.earliest);
  queue.free_from = std::max(queue.free_from, leaves + beat_);
  return leaves;
}

/// From when a credit leaves until it counts.
template <class Kind>
inline Tick Pipelined<Kind>::credit_delay(LinkId link) const {
  return timing(link).credit_delay +
         (link < node_links_ ? options_.node_credit_processing : options_.credit_processing);
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::end_packets() {
  if (tails_.empty()) return;
  this->reserve_tails(tails_.size());
  for (const Tail& tail : tails_.pop_all()) {
    this->end_packet(tail.from, tail.to, vc(tail.from).ready, tail.end);
  }
  this->refill_queues();
}

}  // namespace flitsim::engine::pipelined
