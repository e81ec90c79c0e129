#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// Flits, credits and train signals cross a link, perhaps to another partition. The plain router has
// reserved room in its lanes.

namespace flitsim::engine {

template <class Arrival, class Holder>
auto& place_for(Holder& holder) {
  if constexpr (requires(Arrival arrival) { arrival.packet; }) {
    return holder.heads;
  } else {
    return holder.bodies;
  }
}

template <class F>
template <class Arrival>
inline void Partition<F>::send_across(VcId to, const Arrival& arrival) {
  EventQueue<Arrival>& queue = place_for<Arrival>(agenda_);
  const Output<F>& out = output(link_of(to));
  if constexpr (kGeneral) {
    if (out.reach.local) queue.push(now_.tick, flight(to), arrival);
    if (out.reach.remote()) post_across(to, arrival);
  } else {
    queue.first_lane().put_if(out.reach.local, arrival);
  }
}

template <class F>
inline void Partition<F>::send_credit(CreditArrival credit) {
  const LinkId link = link_of(credit.vc);
  const Input<F>& in = input(link);
  if constexpr (kGeneral) {
    if (in.reach.local) agenda_.credits.push(now_.tick, timing(link).credit_delay, credit);
    if (in.reach.remote()) post_credit(credit);
  } else {
    agenda_.credits.first_lane().put_if(in.reach.local, credit);
  }
}

/// What the plain router's `send_across` and `send_credit` leave undone.
template <class F>
template <bool kHead>
inline void Partition<F>::post_remote(Bid bid, Count flits) {
  const auto count = static_cast<std::int32_t>(flits);
  if (input(link_of(bid.from)).reach.remote()) post_credit({bid.from, count});
  if (!output(link_of(bid.to)).reach.remote()) return;
  if constexpr (kHead) {
    post_across(bid.to, HeadArrival<F>{{bid.to, count}, vcs_[bid.from].front});
  } else {
    post_across(bid.to, FlitArrival<F>{bid.to, count});
  }
}

template <class F>
template <class Arrival>
[[gnu::noinline]] void Partition<F>::post_across(VcId to, Arrival arrival) {
  post(place_for<Arrival>(mail_to_receiver(link_of(to))), flight(to), arrival);
}

template <class F>
[[gnu::noinline]] void Partition<F>::post_credit(CreditArrival credit) {
  const LinkId link = link_of(credit.vc);
  post(mail_to_sender(link).credits, timing(link).credit_delay, credit);
}

/// `signal.cadence` is as this router sees it.
template <class F>
void Partition<F>::send_signal(TrainSignal signal) {
  const LinkId link = link_of(signal.vc);
  if (is_terminal(link)) return;
  const Tick delay = signal.credits ? timing(link).credit_delay : flight(signal.vc);
  signal.cadence = signal.cadence.delayed(delay);
  if ((signal.credits ? input(link).reach : output(link).reach).local) {
    agenda_.signals.push_at(now_.tick + delay, signal);
  } else {
    post((signal.credits ? mail_to_sender(link) : mail_to_receiver(link)).signals, delay, signal);
  }
}

template <class F>
inline Tick Partition<F>::flight(VcId id) const {
  if constexpr (kGeneral) return vcs_[id].rare.flight;
  return flight_time(setup().timing, base_);
}

/// The switch latency is a pipeline in front of the buffer. A packet that ends at that router skips
/// it, unless it would then overtake flits of its own VC.
template <class F>
void Partition<F>::set_flight(VcId to, const Packet<F>& head) {
  if constexpr (kGeneral) {
    auto& sender = vcs_[to].rare;
    sender.flight = flight_time(setup().timing, timing(link_of(to)));
    if (setup().timing.switch_latency == Tick{0}) return;
    const Header there{fabric_.graph.target(Channel{link_of(to)}), head.destination, head.state};
    if (!there.arrived() || now_.tick + sender.flight < sender.clear_at) {
      sender.flight += setup().timing.switch_latency;
    }
  }
}

/// What the general router notes of a flit that has just started, and tells the far end.
template <class F>
inline FlitDetail Partition<F>::record_flit(Bid bid, Tick end) {
  FlitDetail detail{.hold = end - now_.tick};
  if constexpr (kGeneral) {
    const LinkId to = link_of(bid.to);
    if (is_terminal(to)) return detail;
    const Vc<F>& vc = vcs_[bid.from];
    if (vc.remaining == 0) {
      detail.ends = vc.front;
      vcs_[bid.to].rare.clear_at = end + flight(bid.to);
      Tick& slowest = packet(vc.front).rare.slowest_tw;
      slowest = std::max(slowest, timing(to).tw);
    }
    if (setup().trace_flits) {
      const Packet<F>& front = packet(vc.front);
      observer_.crossed({.message = transfer(front.transfer).message.id,
                         .channel = Channel{to},
                         .vc = static_cast<int>(index_of(bid.to)),
                         .head = vc.remaining == front.flits - 1,
                         .tail = vc.remaining == 0,
                         .start = now_.tick,
                         .end = end,
                         .arrival = now_.tick + flight(bid.to)});
    }
  }
  return detail;
}

template <class F>
template <class Event>
inline void Partition<F>::post(std::vector<Timed<Event>>& box, Tick delay, const Event& event) {
  box.push_back({now_.tick + delay, event});
  outbox_->first_due = std::min(outbox_->first_due, now_.tick + delay);
}

template <class F>
Mail<F>& Partition<F>::mail_to_receiver(LinkId link) {
  return outbox_->to(static_cast<std::uint32_t>(output(link).reach.far));
}

template <class F>
Mail<F>& Partition<F>::mail_to_sender(LinkId link) {
  return outbox_->to(static_cast<std::uint32_t>(input(link).reach.far));
}

template <class F>
void Partition<F>::collect(Mail<F>& mail) {
  const auto enter = [&](auto& box, auto& queue) {
    for (const auto& [due, event] : box) {
      queue.push_at(due, event);
      next_event_ = std::min(next_event_, due);
    }
    box.clear();
  };
  enter(mail.heads, agenda_.heads);
  enter(mail.bodies, agenda_.bodies);
  enter(mail.credits, agenda_.credits);
  enter(mail.signals, agenda_.signals);
  for (const PacketId id : mail.spent_packets) packets_.give_back(id);
  visit<TransferId>(
      mail.spent_transfers, [&](TransferId id) { fetch_early(transfer(id)); },
      [&](TransferId id) { retire(id); });
  mail.spent_packets.clear();
  mail.spent_transfers.clear();
  mail.used = false;
}

}  // namespace flitsim::engine
