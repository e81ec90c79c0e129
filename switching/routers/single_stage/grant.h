#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "switching/routers/single_stage/router.h"

// Each output grants its best request, and a head that wins takes its VC.

namespace flitsim::engine::single_stage {

/// What only some flits need is put off to loops of its own, which spares a branch for each flit.
template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::grant_requests() {
  const std::size_t most = head_requests_.size() + body_requests_.size();
  fast_forward_.add_tails(tails_);
  const std::size_t unrequested = tails_.size();
  // A short tail is offered twice, and `put_if` writes even what it does not keep.
  resumes_.first_lane().reserve(most + 1);
  if (!losers_.empty()) drop_losers();
  waiting_heads().admit([&](VcId id) { return std::pair(rank_of(link_of(id)), id); });
  if (!queued_or_listed_.empty()) leave_queues();
  if (most == 0 && tails_.empty()) return;

  Agenda<F>& events = this->agenda();
  events.heads.first_lane().reserve(head_requests_.size());
  events.bodies.first_lane().reserve(body_requests_.size());
  events.credits.first_lane().reserve(most);
  tails_.reserve(most);
  this->count_visits(static_cast<std::int64_t>(head_requests_.size() + body_requests_.size()));

  grant<true>(head_requests_.pop_all());
  grant<false>(body_requests_.pop_all());
  if (!kGeneral && this->flit_words() > Words{1}) {
    for (const SwitchRequest tail : tails_.items().subspan(unrequested)) shorten_tail(tail);
  }
  fast_forward_.after_grant();
  if (!tails_.empty()) end_packets(tails_.pop_all());
}

/// An input that has lost is no longer free.
template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::leave_queues() {
  for (const auto [from, to] : queued_or_listed_.pop_all()) {
    if (input(link_of(from)).free_at <= now()) this->leave_routes(from, to);
  }
}

/// Leaves only the winners in the lists, by filling each loser's place from the end.
template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::drop_losers() {
  const std::array lists{&body_requests_, &head_requests_};
  const auto position = [](RequestPlace place) { return place % (1U << kPlaceBits) / 2; };
  const std::span<const RequestPlace> places = losers_.pop_all();
  for (const RequestPlace place : places) {
    SwitchRequest& lost = (*lists[place % 2])[position(place)];
    if (place % 2 == 1) waiting_heads().note_failure(lost.from);
    defer(lost);
    lost.from = kNone;
  }
  for (const RequestPlace place : places) {
    Fifo<SwitchRequest>& list = *lists[place % 2];
    while (!list.empty() && list.items().back().from == kNone) list.drop_back();
    if (position(place) < list.size()) list[position(place)] = list.drop_back();
  }
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::defer(SwitchRequest lost) {
  Input<F>& in = input(link_of(lost.from));
  in.free_at =
      now() + this->tw_between(lost.from, lost.to) * this->front_words(vc(lost.from)).count;
  in.sending = false;
  resume_when_free(link_of(lost.from), true);
  fast_forward_.on_refusal(lost);
}

/// The caller has reserved room in the first lane.
template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::resume_when_free(LinkId id, bool wanted) {
  Input<F>& in = input(id);
  in.scheduled = wanted;
  resumes_.put_if(wanted, now(), in.free_at - now(), id);
}

/// What not every network needs has a pass of its own, so that a plain network's passes make no
/// call and keep their state in registers.
template <class F, template <class, class> class Shortcut>
template <bool kHead>
[[gnu::noinline]] void SingleStage<F, Shortcut>::grant(std::span<const SwitchRequest> winners) {
  for (std::size_t done = 0; done < winners.size(); done += kPiece) {
    std::span<const SwitchRequest> piece =
        winners.subspan(done, std::min(kPiece, winners.size() - done));
    if (this->is_long_list(winners.size())) {
      for (const SwitchRequest winner : piece) {
        this->prefetch(winner.from);
        this->prefetch(winner.to);
      }
      for (std::size_t i = 0; kHead && i < piece.size(); ++i) fetch_early(front(piece[i].from));
    }
    if constexpr (kHead) take_vcs(piece);
    if (this->reports_flits()) [[unlikely]] {
      report_winners(piece);
    } else {
      piece = fast_forward_.template before_send<kHead>(piece);
    }
    send_all<kHead>(piece);
    if (kGeneral || this->is_only_partition()) continue;
    for (const SwitchRequest& winner : piece) send_to_other_partitions<kHead>(winner, 1);
  }
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::take_vcs(std::span<const SwitchRequest> heads) {
  this->count_allocations(heads.size());
  for (std::size_t i = 0; !missed_links_.empty() && i < heads.size(); ++i) {
    if (MissedLinks::Count* count = missed_links_.find(heads[i].from)) *count = {};
  }
  for (const auto [from, to] : heads) {
    this->hold_vc(from, to);
    const Packet<F>& head = front(from);
    this->note_hop(from, now(), now() - head.arrived - header_delay_ * !is_terminal(link_of(to)));
    if (F::kAnyMode && layout().holds_path) circuits_.extend({from, to});
    if constexpr (kGeneral) {
      if (layout().holds_link) input(link_of(from)).general.allowed = bit(index_of(from));
    }
    this->set_flight(to, head, setup().timing.switch_latency);
  }
}

template <class F, template <class, class> class Shortcut>
[[gnu::noinline]] void SingleStage<F, Shortcut>::end_packets(std::span<const SwitchRequest> tails) {
  this->reserve_tails(tails.size());
  const auto fetch = [&](const SwitchRequest& tail) {
    this->prefetch(tail.from);
    this->prefetch(tail.to);
  };
  this->visit(tails, fetch, [&](const SwitchRequest& tail) { finish_packet(tail); });
  this->refill_queues();
}

template <class F, template <class, class> class Shortcut>
[[gnu::always_inline]] inline void SingleStage<F, Shortcut>::finish_packet(SwitchRequest tail) {
  const Tick end = input(link_of(tail.from)).free_at;
  const PacketId ended = vc(tail.from).front;
  constexpr bool kMayBeLate = Shortcut<SingleStage, F>::kStreams;
  this->template end_packet<kMayBeLate>(tail.from, tail.to, end, end);
  if (kMayBeLate && this->packet(ended).destination == kStaysBehind) {
    this->free_packet(ended);
  }
}

/// What sending a tail by itself would have done.
template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::close_train(VcId from) {
  if constexpr (kGeneral) input(link_of(from)).general.allowed = ~VcMask{0};
}

template <class F, template <class, class> class Shortcut>
inline void SingleStage<F, Shortcut>::after_train_tail(VcId from) {
  close_train(from);
  Input<F>& in = input(link_of(from));
  in.awake &= static_cast<Mask>(~bit(index_of(from)));
  resumes_.first_lane().reserve(1);
  resume_when_free(link_of(from), in.awake != 0);
}

template <class F, template <class, class> class Shortcut>
void SingleStage<F, Shortcut>::end_convoy(VcId from) {
  close_train(from);
  const SwitchRequest tail{from, vc(from).out};
  clear_since_ = input(link_of(from)).free_at;
  end_packets({&tail, 1});
  clear_since_ = kNever;
}

}  // namespace flitsim::engine::single_stage
