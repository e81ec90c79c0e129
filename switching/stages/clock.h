#pragma once

#include <algorithm>

#include "core/clock.h"
#include "switching/engine/partition.h"

// The phases of an instant, and how an input is woken.

namespace flitsim::engine {

/// About what a core's own cache can keep of the routers.
inline constexpr std::size_t kCacheBytes = std::size_t{1} << 19U;

template <class F>
Partition<F>::Partition(Fabric<F>& fabric, std::uint32_t index, Workload& workload,
                        Observer& observer)
    : links_(fabric.links.data()),
      vcs_(fabric.vcs.data()),
      vc_bits_(fabric.layout.vc_bits),
      vc_index_mask_((1U << vc_bits_) - 1),
      channels_(fabric.graph.channels()),
      base_(fabric.setup.timing.base),
      header_delay_(fabric.setup.timing.header_delay),
      flit_(fabric.setup.framing.flit),
      buffer_(static_cast<Count>(fabric.setup.buffer)),
      short_flit_at_(flit_ > Words{1} ? 1 : 0),
      makes_trains_(fabric.layout.trains),
      makes_bursts_(fabric.layout.bursts),
      outgrows_cache_(fabric.links.size() * sizeof(Link<F>) + fabric.vcs.size() * sizeof(Vc<F>) >
                      kCacheBytes),
      in_cache_(fabric.parts.count > 1 ? 0 : kLongList),
      routing_(*fabric.setup.routing),
      choice_(routing_.choice()),
      has_escape_(routing_.has_escape()),
      closed_loop_(workload.closed_loop()),
      skips_periods_(fabric.layout.periods && fabric.parts.count == 1),
      fabric_(fabric),
      workload_(workload),
      observer_(observer),
      index_(index),
      thread_(fabric.parts.thread_of(index)),
      packets_(fabric.packets, index),
      transfers_(fabric.transfers, index) {
  if constexpr (F::kPipelined) pipeline_.emplace(*this, fabric);
  add_lanes();
}

/// The plain router has one timing, so it knows that each queue's first lane is the one it needs.
template <class F>
void Partition<F>::add_lanes() {
  agenda_.timers.add_lane(header_delay_);
  if (makes_bursts_) agenda_.burst_tails.add_lane(base_.tw * (fabric_.layout.longest - 1));
  for (const LinkTiming& link : fabric_.timings) {
    const Tick flit_time = link.tw * flit_.count;
    for (const Tick extra : {Tick{0}, setup().timing.switch_latency}) {
      agenda_.heads.add_lane(flight_time(setup().timing, link) + extra);
      agenda_.bodies.add_lane(flight_time(setup().timing, link) + extra);
    }
    agenda_.credits.add_lane(link.credit_delay);
    agenda_.resumes.add_lane(flit_time);
    agenda_.ejections.add_lane(flit_time);
    agenda_.timers.add_lane(flit_time);
    agenda_.timers.add_lane(flit_time + header_delay_);
  }
}

template <class F>
void Partition<F>::run_until(Tick time) {
  while (next_event_ < time) {
    if (next_event_ > kLastTick) throw_time_overflow();
    now_ = next_event_ == now_.tick ? now_.after(Tick{0}) : Instant{next_event_};
    run_instant();
    next_event_ = agenda_.seal(now_.tick);
    if (skips_periods_ && next_event_ > now_.tick && next_event_ < time) look_for_period(time);
  }
  // Trains have gone on until then. The round makes an event at `time` itself land in round 0.
  if (time > now_.tick && time <= kLastTick) now_ = {time, -1};
}

template <class F>
void Partition<F>::run_instant() {
  const Tick now = now_.tick;
  // Before the flits, so that a train has ended when the tail that follows it lands.
  if (agenda_.signals.next() == now) {
    for (const TrainSignal& signal : agenda_.signals.pop()) land_signal(signal);
  }
  agenda_.timers.drain(now, [&](std::span<const Timer> timers) {
    roused_.reserve(timers.size());
    visit(
        timers, [&](Timer timer) { prefetch(timer.vc); }, [&](Timer timer) { land_timer(timer); });
  });
  agenda_.credits.drain(now,
                        [&](std::span<const CreditArrival> credits) { land_credits(credits); });
  agenda_.heads.drain(now, [&](std::span<const HeadArrival<F>> heads) { land_heads(heads); });
  agenda_.bodies.drain(now, [&](std::span<const FlitArrival<F>> flits) { land_bodies(flits); });
  if (!kGeneral && !overdrawn_.empty()) cut_overdrawn();
  agenda_.ejections.drain(now, [&](std::span<const PacketId> packets) {
    note_change();
    visit(
        packets, [&](PacketId id) { fetch_early(transfer(packet(id).transfer)); },
        [&](PacketId id) { land_ejection(id); });
  });
  if (fabric_.parts.count == 1) report_to_workload();
  serve_sources();

  if constexpr (F::kPipelined) {
    pipeline_->run();
  } else {
    collect_bids();
    if (!kGeneral && agenda_.burst_tails.next() == now) list_burst_tails();
    grant_bids();
  }
}

/// Handles each item, having asked for its state a while before if that is likely to be in memory.
template <class F>
template <class Item, class Fetch, class Handle>
inline void Partition<F>::visit(std::span<const Item> items, const Fetch& fetch,
                                const Handle& handle) {
  constexpr std::size_t kAhead = 24;
  if (items.size() <= in_cache_) {
    for (const Item& item : items) handle(item);
    return;
  }
  for (const Item& item : items.first(std::min(kAhead, items.size()))) fetch(item);
  for (std::size_t i = 0; i < items.size(); ++i) {
    fetch(items[std::min(i + kAhead, items.size() - 1)]);
    handle(items[i]);
  }
}

template <class F>
inline void Partition<F>::prefetch(VcId id) {
  fetch_early(vcs_[id]);
  fetch_early(links_[link_of(id)]);
}

/// Makes the input look at this VC when it next can bid.
template <class F>
inline void Partition<F>::rouse(VcId id) {
  roused_.reserve(1);
  rouse_if(true, id);
}

/// Has no branch. The caller has reserved room in `roused_`.
template <class F>
inline void Partition<F>::rouse_if(bool wanted, VcId id) {
  if constexpr (F::kPipelined) {
    pipeline_->rouse(id);
    return;
  }
  const LinkId link = link_of(id);
  Input<F>& in = input(link);
  const bool was_scheduled = in.scheduled;
  in.awake |= static_cast<Mask>(VcMask{wanted} << index_of(id));
  in.scheduled = was_scheduled | wanted;
  roused_.put_if(wanted > was_scheduled, link);
}

/// A time that is now means the next round.
template <class F>
inline void Partition<F>::rouse_at(Tick time, VcId id, Stage stage) {
  agenda_.timers.push(now_.tick, time - now_.tick, {id, stage});
}

}  // namespace flitsim::engine
