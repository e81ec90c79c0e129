#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "switching/routers/output_queued/router.h"

// An output gives its VCs to the fronts of its queues, and sends for the packets that hold them.

namespace flitsim::engine::output_queued {

inline void OutputQueued::wake(VcId id) {
  wake_output(link_of(id));
  if (is_terminal(link_of(id))) wake_port(link_of(id));
}

inline void OutputQueued::wake_output(LinkId link) {
  woken_outputs_.reserve(1);
  woken_outputs_.put_if(!std::exchange(output(link).alarm.woken, true), link);
}

/// A packet that holds a VC has a flit for it.
inline void OutputQueued::note_flit(const Entry& entry) {
  output(entry.link).loaded |= bit(index_of(entry.to));
  wake_output(entry.link);
}

inline void OutputQueued::wake_port(LinkId port) {
  if (!std::exchange(input(port).alarm.woken, true)) woken_ports_.push_back(port);
}

inline void OutputQueued::set_alarm(Alarm& alarm, LinkId link, Tick time) {
  if (std::exchange(alarm.set_for, time) != time) wake_at(time, vc_of(link, 0));
}

inline void OutputQueued::step() {
  if (spread_.next() == now()) {
    for (const SpreadFlits& flits : spread_.pop()) report_flits(flits);
  }
  if (storing_.next() == now()) {
    for (const EntryId id : storing_.pop()) add_newcomer(id);
  }
  for (const LinkId port : woken_ports_) feed(port);
  woken_ports_.clear();
  convoys_.step();
  if (!newcomers_.empty()) join_newcomers();
  whole_ ? serve_woken_outputs<true>() : serve_woken_outputs<false>();
}

template <bool kWhole>
[[gnu::noinline]] void OutputQueued::serve_woken_outputs() {
  const std::span<const LinkId> links = woken_outputs_.pop_all();
  heads_.reserve(links.size());
  bodies_.reserve(links.size());
  tails_.reserve(links.size());
  busy_outputs_.reserve(links.size());
  for (const LinkId link : links) serve<kWhole>(link);
  // Passes of their own spare branches that could not be predicted.
  for (Entry* entry : heads_.pop_all()) send<true, kWhole>(*entry);
  if constexpr (!kWhole) {
    agenda().bodies.first_lane().reserve(bodies_.size());
    for (Entry* entry : bodies_.pop_all()) send<false, false>(*entry);
  }
  for (const LinkId link : busy_outputs_.pop_all()) {
    set_alarm(output(link).alarm, link, output(link).busy_until);
  }
  ejection().reserve(tails_.size());
  for (Entry* entry : tails_.pop_all()) finish_packet(*entry, output(entry->link).busy_until);
}

template <bool kWhole>
inline void OutputQueued::serve(LinkId link) {
  Output<Features>& out = output(link);
  out.alarm.woken = false;
  if (out.busy_until > now()) {
    if (out.backlog > 0) set_alarm(out.alarm, link, out.busy_until);
    return;
  }
  if (out.waiting > 0) allocate_vcs(link);
  const auto rank = [&](std::uint32_t index) {
    return entries_[vc(vc_of(link, index)).holder].priority;
  };
  for (Mask ready = out.loaded; ready != 0;) {
    const std::uint32_t winner = next_in_turn(out.alarm, ready, rank);
    ready ^= bit(winner);
    Vc<Features>& to = vc(vc_of(link, winner));
    if (to.credits <= 0) [[unlikely]] {
      to.credit_waiter = vc_of(link, winner);
      continue;
    }
    out.alarm.next_turn = static_cast<std::uint16_t>(winner + 1);
    Entry& entry = entries_[to.holder];
    // A flit that has yet to arrive wakes the output itself.
    out.loaded ^= static_cast<Mask>(kWhole || entry.flits_here() == 1) << winner;
    busy_outputs_.put_if((out.waiting > 0) | (ready != 0) | ((out.loaded & bit(winner)) != 0),
                         link);
    const bool is_head = kWhole || entry.to_leave == entry.flits;
    heads_.put_if(is_head, &entry);
    if constexpr (!kWhole) bodies_.put_if(!is_head, &entry);
    return;
  }
}

/// The VC of `ready` with the highest rank, and of those the next in round-robin order.
template <class PriorityOf>
inline std::uint32_t OutputQueued::next_in_turn(const Alarm& alarm, Mask ready,
                                                const PriorityOf& rank) const {
  std::uint32_t best = first_from(ready, alarm.next_turn);
  for (Mask left = ranked_ ? ready & ~bit(best) : 0; left != 0;) {
    const std::uint32_t other = first_from(left, alarm.next_turn);
    if (rank(other) > rank(best)) best = other;
    left &= ~bit(other);
  }
  return best;
}

/// A head that finds no room keeps its VCs from later ones, or short packets could starve it. It
/// has no such claim to extra room, which a flow control asks for so that others go first.
[[gnu::noinline]] inline void OutputQueued::allocate_vcs(LinkId link) {
  Output<Features>& out = output(link);
  if (out.sender != kNone) convoys_.settle(link);
  Mask claimed = 0;
  const Entry* passed = nullptr;
  while (out.waiting > 0 && (whole_ ? out.held == 0 : (out.free_vcs & ~claimed) != 0)) {
    Queue* queue = next_queue(link, passed);
    if (queue == nullptr) {
      const Tick refund = out.sender == kNone ? kNever : convoys_.next_refund(link);
      if (refund != kNever) set_alarm(out.alarm, link, refund);
      return;
    }
    const Entry& head = entries_[queue->front];
    if (const VcId to = open_vc(link, queue->vcs & ~claimed, head.room); to != kNone) {
      --out.waiting;
      give_vc(std::exchange(queue->front, head.next), to);
    } else {
      passed = &head;
      if (queue->extra_room == 0) claimed |= queue->vcs;
    }
  }
}

/// The queue whose front goes first, of those whose fronts go after `after`. Null if there is none.
inline Queue* OutputQueued::next_queue(LinkId link, const Entry* after) {
  Queue* best = nullptr;
  for (Queue& queue : output(link).queues) {
    if (queue.front == kNone) continue;
    const Entry& head = entries_[queue.front];
    if (after != nullptr && !after->goes_before(head)) continue;
    if (best == nullptr || head.goes_before(entries_[best->front])) best = &queue;
  }
  return best;
}

/// The first free VC with room, in round-robin order. The credits of any that lack it wake the
/// link.
inline VcId OutputQueued::open_vc(LinkId link, Mask allowed, Count room) {
  const Output<Features>& out = output(link);
  for (Mask left = out.free_vcs & allowed; left != 0;) {
    const std::uint32_t index = first_from(left, out.next_vc);
    const VcId to = vc_of(link, index);
    if (vc(to).credits >= room) return to;
    vc(to).credit_waiter = to;
    left &= ~bit(index);
  }
  return kNone;
}

inline void OutputQueued::give_vc(EntryId id, VcId to) {
  Entry& entry = entries_[id];
  Output<Features>& out = output(entry.link);
  out.free_vcs &= ~bit(index_of(to));
  out.held |= bit(index_of(to));
  out.loaded |= bit(index_of(to));
  out.next_vc = static_cast<std::uint16_t>(index_of(to) + 1);
  entry.to = to;
  vc(to).holder = id;
  vc(to).credits -= routes().padding(entry.link, entry.flits);
  ++activity_.allocations;
}

template <bool kHead, bool kWhole>
[[gnu::always_inline]] inline void OutputQueued::send(Entry& entry) {
  Output<Features>& out = output(entry.link);
  const bool is_newest = kWhole || entry.flits_here() == 1;
  const Count flits = kWhole ? entry.flits : 1;
  const Count slots = flits + (kHead ? padding_held(entry) : 0);
  entry.to_leave -= flits;
  const Words words = words_of_move(entry, entry.to_leave, kWhole);
  // On a faster link nothing can end before it has all arrived.
  const Tick end =
      std::max(now() + entry.tw * words.count, is_newest ? entry.trailing_edge : Tick{0});
  out.busy_until = end;
  out.carried += words;
  out.backlog -= flits;
  if constexpr (kWhole) {
    out.last_start = now();
    out.last_words = words;
  }
  const bool crosses = !is_terminal(entry.link);
  count_activity(flits, !at_source(entry), crosses);
  if constexpr (kHead) start_packet(entry);
  tails_.put_if(entry.to_leave == 0, &entry);

  if (!entry.stored && !at_source(entry)) [[unlikely]] {
    // The flits behind a whole packet must not come in faster than it leaves.
    const Tick lag = kWhole ? end - now() - timing(link_of(entry.from)).tw * words.count : Tick{0};
    vc(entry.from).buffered -= slots;
    send_credits(entry.from, slots, std::max(lag, Tick{0}) + entry.credit_delay);
  }
  Vc<Features>& to = vc(entry.to);
  to.credits -= flits * crosses;
  if (latency_ > Tick{0}) to.sent.clear_at = end + entry.flight;
  if (reporting_ && crosses) [[unlikely]] {
    const TransferId slot = packet(entry.packet).transfer;
    report_flits(
        {{transfer(slot).message.id, Channel{entry.link}, static_cast<int>(index_of(entry.to)),
          kHead, entry.to_leave == 0, now(), end, now() + entry.flight, slot},
         words});
  }
  const FlitArrival<Features> flit{.vc = entry.to, .extended = {.hold = end - now()}};
  if constexpr (kHead) {
    send_across(entry.to, entry.flight, HeadArrival<Features>{flit, entry.packet});
  } else {
    agenda().bodies.put_if(out.reach.local, now(), entry.flight, flit);
    if (out.reach.remote()) send_remotely(entry.to, entry.flight, flit);
  }
}

inline void OutputQueued::start_packet(Entry& entry) {
  Packet<Features>& head = packet(entry.packet);
  entry.start = now();
  count_hop(head, entry.to, now() - head.arrived);
  if (latency_ == Tick{0}) return;
  set_flight(entry.to, head, latency_);
  entry.flight = vc(entry.to).sent.flight;
}

inline void OutputQueued::finish_packet(Entry& entry, Tick end) {
  Output<Features>& out = output(entry.link);
  out.free_vcs |= bit(index_of(entry.to));
  out.held &= ~bit(index_of(entry.to));
  if (setup().report_hops) {
    observer().forwarded(thread(), {transfer(packet(entry.packet).transfer).message,
                                    input(link_of(entry.from)).vertex, channel_of(entry.from),
                                    channel_of(entry.to), entry.ready, entry.start, end});
  }
  if (entry.stored) {
    room_at(entry) += entry.flits;
  } else if (at_source(entry)) {
    leave_source(entry.from, end);
  }
  ejection().eject_if(is_terminal(entry.link), entry.packet, end);
  if (entry.may_lead && out.waiting == 0 && entry.stored && entry.ready == now() && !reporting_) {
    convoys_.lead(entry);
  }
  entry.packet = kNone;
  entries_.give_back(vc(entry.to).holder);
}

inline void OutputQueued::count_convoy(VcId from, VcId to, const Packet<Features>& like,
                                       std::int64_t packets, Tick first_start, Tick last_start,
                                       Tick hold) {
  Output<Features>& out = output(link_of(to));
  out.last_start = last_start;
  out.busy_until = last_start + hold;
  out.carried += out.last_words * packets;
  out.next_vc = out.alarm.next_turn = static_cast<std::uint16_t>(index_of(to) + 1);
  count_activity(like.flits * packets, !is_terminal(link_of(from)), !is_terminal(link_of(to)));
  activity_.allocations += packets;
  if (!setup().report_hops) return;
  observer().forwarded(
      thread(), {transfer(like.transfer).message, input(link_of(from)).vertex, channel_of(from),
                 channel_of(to), first_start, first_start, out.busy_until});
}

/// The flits of a packet that moves in one piece are spread evenly over its time on the link.
[[gnu::noinline]] inline void OutputQueued::report_flits(SpreadFlits flits) {
  if (!reporting_) return;
  const Crossing& whole = flits.whole;
  Crossing flit = whole;
  flit.head = whole.head && flits.next == Words{0};
  flits.next = std::min(flits.words, flits.next + flit_words());
  flit.tail = whole.tail && flits.next == flits.words;
  flit.start = now();
  flit.end = whole.start + share_of(whole.end - whole.start, flits.next, flits.words);
  flit.arrival = now() + (whole.arrival - whole.start);
  reporting_ = observer().crossed(thread(), flit);
  if (flits.next < flits.words) spread_.push_at(flit.end, flits);
}

/// Leaves out the flits of a whole packet that have not started yet.
inline Words OutputQueued::carried(LinkId link) {
  const Output<Features>& out = output(link);
  if (out.sender != kNone) convoys_.settle(link);
  if (out.busy_until <= now()) return out.carried;
  const __int128_t flit_span =
      __int128_t{(out.busy_until - out.last_start).count} * flit_words().count;
  const __int128_t passed = __int128_t{(now() - out.last_start).count} * out.last_words.count;
  const auto flits = static_cast<std::int64_t>((passed + flit_span - 1) / flit_span);
  return out.carried - std::max(Words{0}, out.last_words - flit_words() * flits);
}

}  // namespace flitsim::engine::output_queued
