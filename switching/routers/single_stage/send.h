#pragma once

#include "switching/routers/single_stage/router.h"

// A flit that has been granted starts to leave.

namespace flitsim::engine::single_stage {

/// Outside a general network every flit is sent as a whole one, and `shorten_tail` then puts that
/// right.
template <class F, template <class, class> class Shortcut>
template <bool kHead>
[[gnu::noinline]] void SingleStage<F, Shortcut>::send_all(std::span<const SwitchRequest> winners) {
  if constexpr (kGeneral) {
    for (const SwitchRequest& winner : winners) {
      if (kHead && layout().acknowledges && front(winner.from).probing) {
        circuits_.send_probe(winner);
        continue;
      }
      const Tick end = flit_end(winner);
      this->template send_flit<kHead>(winner.from, winner.to, now(), end, flight(winner.to));
      move_output_arbiter(winner);
      leave_input(winner, 1, end);
      plan_next_request<true>(winner);
    }
  } else {
    const Words words = this->flit_words();
    const Tick end = now() + this->tw_of(0) * words.count;
    for (const SwitchRequest& winner : winners) enter_link<kHead>(winner, 1, words, end);
    if (Shortcut<SingleStage, F>::kStreams || words > Words{1}) {
      for (const SwitchRequest& winner : winners) {
        leave_input(winner, 1, end);
        plan_next_request<true>(winner);
      }
    } else {
      for (const SwitchRequest& winner : winners) {
        leave_input(winner, 1, end);
        plan_next_request<false>(winner);
      }
    }
  }
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::report_winners(
    std::span<const SwitchRequest> winners) {
  for (const SwitchRequest winner : winners) {
    if constexpr (kGeneral) {
      if (front(winner.from).probing) continue;
    }
    this->report_flit(winner.from, winner.to, now(), flit_end(winner), now() + flight(winner.to));
  }
}

/// A VC that lacks its next flit goes to sleep now, and so spares a request. Long packets often
/// lack a credit instead. Without `kAnyPacket`, flits are one word and come as events.
template <class F, template <class, class> class Shortcut>
template <bool kAnyPacket>
inline void SingleStage<F, Shortcut>::plan_next_request(const SwitchRequest& granted) {
  const Vc<F>& buffer = vc(granted.from);
  const LinkId link = link_of(granted.from);
  Input<F>& in = input(link);
  const bool tail = buffer.remaining == 0;
  tails_.put_if(tail, granted);
  bool goes_on = ((buffer.buffered | Count{kAnyPacket && buffer.flit_stream}) != 0) > tail;
  if constexpr (kAnyPacket) {
    Vc<F>& to = vc(granted.to);
    const bool has_credit = (to.credits | Count{to.credit_stream}) != 0;
    to.credit_waiter = granted.from | (VcId{goes_on > has_credit} - 1);
    goes_on &= has_credit;
  }
  in.awake ^= static_cast<Mask>(VcMask{!goes_on} << index_of(granted.from));
  if constexpr (kGeneral) {
    in.general.allowed |= ~VcMask{0} * VcMask{tail};
    resume_when_free(link, requesters(in) != 0);
  } else {
    const bool is_whole = !(kAnyPacket & tail & (this->flit_words() > Words{1}));
    in.scheduled = (in.awake != 0) & is_whole;
    resumes_.first_lane().put_if(in.scheduled, link);
  }
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::send_packet(SwitchRequest head, Words words, Tick end) {
  const auto [from, to] = head;
  const auto flits = static_cast<std::int32_t>(vc(from).remaining);
  output(link_of(to)).carried += words;
  wire(link_of(to)).busy_until = end;
  vc(to).credits -= flits;
  move_output_arbiter(head);
  this->send_across(to, flight(to), HeadArrival<F>{{to, flits}, vc(from).front});
  occupy_input(from, flits, end);
  this->send_credit({from, -flits}, timing(link_of(from)).credit_delay);
  after_train_tail(from);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::send_head_of_train(SwitchRequest head) {
  const Tick end = flit_end(head);
  if constexpr (kGeneral) {
    if (!layout().equal_speeds && !is_terminal(link_of(head.to))) {
      Tick& slowest = front(head.from).extended.slowest_tw;
      slowest = std::max(slowest, timing(link_of(head.to)).tw);
    }
    this->template send_flit<true>(head.from, head.to, now(), end, flight(head.to));
    move_output_arbiter(head);
  } else {
    enter_link<true>(head, 1, this->flit_words(), end);
    if (!this->is_only_partition()) send_to_other_partitions<true>(head, 1);
  }
  leave_input(head, 1, end);
  input(link_of(head.from)).scheduled = false;
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::send_in_stream(SwitchRequest granted, Tick end) {
  output(link_of(granted.to)).carried += this->flit_words();
  wire(link_of(granted.to)).busy_until = end;
  --vc(granted.to).credits;
  move_output_arbiter(granted);
  occupy_input(granted.from, 1, end);
  plan_next_request<true>(granted);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::occupy_input(VcId from, Count flits, Tick end) {
  Input<F>& in = input(link_of(from));
  in.free_at = end;
  in.sending = true;
  move_input_arbiter(from);
  vc(from).remaining -= flits;
  vc(from).buffered -= flits;
}

template <class F, template <class, class> class Shortcut>
[[gnu::always_inline]] inline void SingleStage<F, Shortcut>::leave_input(SwitchRequest granted,
                                                                         Count flits, Tick end) {
  occupy_input(granted.from, flits, end);
  const CreditArrival credit{granted.from, static_cast<std::int32_t>(flits)};
  if constexpr (F::kVaried) {
    this->send_credit(credit, timing(link_of(granted.from)).credit_delay);
  } else {
    this->send_credit_locally(credit);
  }
}

template <class F, template <class, class> class Shortcut>
template <bool kHead>
inline void SingleStage<F, Shortcut>::enter_link(SwitchRequest granted, Count flits, Words words,
                                                 Tick end) {
  Output<F>& out = output(link_of(granted.to));
  out.carried += words;
  out.busy_until = end;
  move_output_arbiter(granted);
  vc(granted.to).credits -= flits;
  const FlitArrival<F> flit{granted.to, static_cast<std::int32_t>(flits)};
  const auto send = [&](const auto& arrival) __attribute__((always_inline)) {
    if constexpr (F::kVaried) {
      this->send_across(granted.to, flight(granted.to), arrival);
    } else {
      this->send_locally(granted.to, arrival);
    }
  };
  if constexpr (kHead) {
    send(HeadArrival<F>{flit, vc(granted.from).front});
  } else {
    send(flit);
  }
}

template <class F, template <class, class> class Shortcut>
template <bool kHead>
inline void SingleStage<F, Shortcut>::send_to_other_partitions(SwitchRequest granted, Count flits) {
  if (F::kVaried) return;
  const auto [from, to] = granted;
  const auto count = static_cast<std::int32_t>(flits);
  if (input(link_of(from)).reach.remote()) {
    this->send_credit_remotely({from, count}, timing(link_of(from)).credit_delay);
  }
  if (!output(link_of(to)).reach.remote()) return;
  if constexpr (kHead) {
    this->send_remotely(to, flight(to), HeadArrival<F>{{to, count}, vc(from).front});
  } else {
    this->send_remotely(to, flight(to), FlitArrival<F>{to, count});
  }
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::shorten_tail(SwitchRequest granted) {
  end_sooner(granted, this->flit_words() - Words{front(granted.from).tail_words});
  resume_when_free(link_of(granted.from), input(link_of(granted.from)).awake != 0);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::end_sooner(SwitchRequest granted, Words unsent) {
  Output<F>& out = output(link_of(granted.to));
  out.carried -= unsent;
  out.busy_until = input(link_of(granted.from)).free_at -=
      this->tw_of(link_of(granted.to)) * unsent.count;
}

template <class F, template <class, class> class Shortcut>
inline Tick SingleStage<F, Shortcut>::flight(VcId to) const {
  if constexpr (F::kFlights) return vc(to).sent.flight;
  return timing(link_of(to)).th - header_delay_;
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::move_input_arbiter(VcId from) {
  input(link_of(from)).next_vc = static_cast<std::uint16_t>(index_of(from) + 1);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::move_output_arbiter(SwitchRequest granted) {
  Output<F>& out = wire(link_of(granted.to));
  out.best_claim = kNoClaim;
  set_last_winner(out, granted.from);
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::set_last_winner(Output<F>& out, VcId from) const {
  out.last = from;
  if constexpr (kGeneral) out.general.last_rank = rank_of(link_of(from));
}

}  // namespace flitsim::engine::single_stage
