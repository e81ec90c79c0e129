#pragma once

#include <algorithm>
#include <new>

#include "switching/routers/pipelined/router.h"

// What `send` comes to for a list of regular flits, which all have the same times.

namespace flitsim::engine::pipelined {

template <class Kind>
inline auto Pipelined<Kind>::departure_of(Grant grant) -> Departure {
  const Tick flit_time = this->tw_between(grant.from, grant.to) * this->flit_words().count;
  const Passage passage = passage_of(grant.from, false);
  const Tick crossed = now() + (vc(grant.from).passes ? cycle_ : flit_time);
  const Tick end = passage.at_link + flit_time;
  return {.crossed = crossed,
          .start = passage.at_link,
          .end = end,
          .arrival = passage.at_link + timing(link_of(grant.to)).th,
          .credit_leaves = is_terminal(link_of(grant.to)) ? end : passage.credit_leaves,
          .ready = std::max(crossed, passage.allocated)};
}

/// Where to append events that are `due` then, or `unsent` if there are to be none. Null if the
/// queue has no lane for them.
template <class Kind>
template <class Event>
inline Fifo<Event>* Pipelined<Kind>::list_for(EventQueue<Event>& queue, Tick due, bool is_sent,
                                              Fifo<Event>& unsent) {
  unsent.clear();
  if (!is_sent) return &unsent;
  EventLane<Event>* lane = queue.add_lane(due - now());
  return lane == nullptr ? nullptr : &lane->events();
}

template <class Kind>
template <bool kHead>
[[gnu::noinline]] void Pipelined<Kind>::send_regular(std::span<const Grant> grants) {
  const Grant first = grants.front();
  const LinkId way_in = link_of(first.from);
  const LinkId way_out = link_of(first.to);
  const bool ejects = is_terminal(way_out);
  const bool passes = vc(first.from).passes;
  const bool allocated = !injects_directly(first.from);
  const Words words = this->flit_words();
  const Departure times = departure_of(first);

  Agenda<F>& events = this->agenda();
  auto* const arrivals = [&] {
    if constexpr (kHead) {
      return list_for(events.heads, times.arrival, !ejects, unsent_heads_);
    } else {
      return list_for(events.bodies, times.arrival, !ejects, unsent_bodies_);
    }
  }();
  auto* const credits = list_for(events.credits, times.credit_leaves + credit_delay(way_in),
                                 !is_terminal(way_in), unsent_credits_);
  auto* const requests = list_for(flits_.later, times.ready, allocated, unlisted_);
  if (arrivals == nullptr || credits == nullptr || requests == nullptr) {
    grants_.irregular(kHead).append(grants);
    return;
  }

  // A flit that won the switch earlier cannot still be on the link, unless it was slower to get
  // there or the switch is faster than the link.
  if (!passes || has_own_speed() || words > Words{1}) {
    grants = keep_regular(grants, times, grants_.irregular(kHead));
    if (grants.empty()) return;
  }
  this->count_visits(std::ssize(grants));
  if (this->reports_flits() && !ejects && is_reported(way_out)) report_regular(grants, times);
  if (looks_ahead() && !ejects) {
    for (const Grant grant : grants) note_credits_in_use(link_of(grant.to), 1);
  }

  Appender sent(*arrivals, grants.size());
  Appender returned(*credits, grants.size());
  Appender next_requests(*requests, grants.size());
  Appender tails(tails_, grants.size());
  const Tick unhindered_arrival = times.start - paid(passes, latency_);
  const auto send_flit = [&](Grant grant) __attribute__((always_inline)) {
    const auto [from, to] = grant;
    Lane& lane = vc(from);
    Output<F>& out = output(link_of(to));
    const Connection way{switch_input(link_of(from), lane.port), out, lane.port};
    move_arbiters(from, way, lane.output, allocated);
    out.free_at = way.in.free_at = times.crossed;
    lane.ready = times.ready;
    out.busy_until = times.end;
    out.carried += words;
    --vc(to).credits;
    const FlitArrival<F> flit{.vc = to};
    if constexpr (kHead) {
      lane.list = Grants::of_bodies(lane.list);
      this->note_hop(from, times.start, unhindered_arrival - front(from).arrived);
      sent.put_if(true, {flit, lane.front});
    } else {
      sent.put_if(true, flit);
    }
    returned.put_if(true, {from});
    const Count remaining = --lane.remaining;
    const Count buffered = --lane.buffered;
    const bool is_tail = remaining == 0;
    const bool goes_on = std::min(remaining, buffered) > 0;
    lane.scheduled = goes_on;
    next_requests.put_if(goes_on, from);
    tails.put_if(is_tail, {from, to, times.end});
  };
  const auto fetch = [&](Grant grant) {
    this->prefetch(grant.from);
    this->prefetch(grant.to);
    if constexpr (kHead) fetch_early(front(grant.from));
  };
  this->visit(grants, fetch, send_flit);
}

/// A flit that is short, or that queues or whose credit does, goes to the irregular ones.
template <class Kind>
[[gnu::noinline]] std::span<const Grant> Pipelined<Kind>::keep_regular(
    std::span<const Grant> grants, Departure times, Fifo<Grant>& irregular) {
  const bool credits_queue = has_own_speed() && !is_terminal(link_of(grants.front().from));
  // This may run twice for a grant, and `queue_credit` changes the link's queue. It is idempotent
  // within a tick: a second call finds the same `earliest`, and so gives and books the same time.
  const auto is_regular = [&](Grant grant) {
    const bool fits = (output(link_of(grant.to)).busy_until <= times.start) &
                      (this->front_words(vc(grant.from)) == this->flit_words());
    if (!credits_queue || !fits) return fits;
    return queue_credit(link_of(grant.from), times.credit_leaves) == times.credit_leaves;
  };
  if (std::ranges::all_of(grants, is_regular)) return grants;
  {
    Appender kept(regular_, grants.size());
    Appender others(irregular, grants.size());
    for (const Grant grant : grants) {
      const bool stays = is_regular(grant);
      kept.put_if(stays, grant);
      others.put_if(!stays, grant);
    }
  }
  return regular_.pop_all();
}

template <class Kind>
[[gnu::noinline]] void Pipelined<Kind>::report_regular(std::span<const Grant> grants,
                                                       Departure times) {
  {
    Appender flits(crossings_, grants.size());
    for (const auto [from, to] : grants) {
      new (&flits.add())
          Crossing(this->crossing_of(from, to, times.start, times.end, times.arrival));
    }
  }
  this->report_flits(crossings_.pop_all());
}

}  // namespace flitsim::engine::pipelined
