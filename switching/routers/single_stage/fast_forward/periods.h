#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "switching/kernel/pool.h"
#include "switching/routers/single_stage/fast_forward/beat_history.h"
#include "switching/routers/single_stage/fast_forward/period.h"

namespace flitsim::engine::single_stage {

/// A packet with fewer flits to go does not look for a period.
inline constexpr std::int64_t kShortestPeriodic = 512;

/// Whether packets are long enough, and share links flit by flit, for periods to be worth seeking.
inline bool seeks_periods(const NetworkSetup& setup, const Layout& layout) {
  return setup.fast_forward.periods && layout.longest > kShortestPeriodic && !layout.holds_link &&
         !setup.multicast;
}

/// Where each partition finds its own records. It is empty unless periods are sought.
struct PeriodIndex {
  PeriodIndex(const NetworkSetup& setup, const Layout& layout)
      : senders(seeks_periods(setup, layout) ? layout.vc_slots() : 0, kNone),
        at_inputs(senders.empty() ? 0 : layout.links, kNone),
        at_wires(at_inputs),
        first_on_wires(at_inputs) {}

  /// By VC: the record of a long packet that is leaving the buffer.
  std::vector<std::uint32_t> senders;
  /// By link: the `Period` that its input, and its wire, belong to.
  std::vector<std::uint32_t> at_inputs;
  std::vector<std::uint32_t> at_wires;
  /// By link: the first of the buffers that keep to a stream on its wire.
  std::vector<VcId> first_on_wires;
};

/// Long packets that share a link, or that outrun their buffers, do not go back to back, so they
/// form no trains. But each soon repeats a pattern. This skips such periods router by router,
/// whatever moves elsewhere, in two steps.
///
/// 1. A buffer guesses its pattern from its own past, and announces it as a stream. That is always
///    safe: it goes on making requests, and cuts the stream at the first flit that differs.
/// 2. Its neighbours then know their supplies in advance. Buffers that share inputs and outputs
///    are watched for one `Period`, and sleep until that could fail to repeat.
///
/// When they wake, their streams go on for as long as the times still hold. So a disturbance
/// spreads only as far as it changes anything.
template <class Router, class F>
class Periods {
 public:
  Periods(Router& router, Streams<Router, F>& streams, PeriodIndex& index)
      : router_(router), streams_(streams), index_(index) {}

  bool enabled() const { return !index_.senders.empty(); }
  std::int64_t flits_moved() const { return flits_moved_; }
  bool has_stream(VcId id) const {
    return enabled() && index_.senders[id] != kNone && senders_[index_.senders[id]].streams;
  }

  // The rest is as in none.h. But for `seal` and `settle_all`, it is only for when `enabled`.

  std::span<const SwitchRequest> before_send(std::span<const SwitchRequest> bodies);
  /// A request has lost, or could not be made for a busy link, or is that of a head.
  void on_request(SwitchRequest request);
  /// The buffer has sent these flits as a train.
  void on_train(VcId id, const FlitStream& stream);
  void on_signal(const StreamSignal& signal);
  void after_grant();
  void after_step();
  Tick seal() const { return beats_.next(); }

  bool sleeps_at_input(LinkId id) const { return is_asleep(index_.at_inputs[id]); }
  bool sleeps_on_wire(LinkId link) const { return is_asleep(at_wire(link)); }
  bool preempt_input(LinkId id);
  void preempt_wire(LinkId link) { end_period(at_wire(link)); }
  void settle_wire(LinkId link) { flits_moved_ += periods_[at_wire(link)].settle(); }
  void settle_all();

 private:
  static constexpr std::int64_t kLeastPatience = 8;
  static constexpr std::int64_t kMostPatience = 1 << 13;

  struct Sender {
    BeatHistory history;
    FlitStream stream;
    bool streams = false;
    /// The flits of this packet that have made a request of their own.
    std::int64_t work = 0;
    /// The work at which to guess again, and how long to wait for the guess after that.
    std::int64_t guess_at = 0;
    std::int64_t patience = 0;
    /// The same for beginning a period.
    std::int64_t watch_at = 0;
    std::int64_t watch_patience = 0;
    std::uint32_t period = kNone;
    VcId next_on_wire = kNone;
  };

  Sender& sender(VcId id) { return senders_[index_.senders[id]]; }
  std::uint32_t& at_wire(LinkId link) const { return index_.at_wires[router_.wire_of(link)]; }
  LinkId out_of(VcId id) const { return router_.link_of(router_.vc(id).out); }
  VcId& first_on_wire(VcId id) { return index_.first_on_wires[router_.wire_of(out_of(id))]; }
  bool is_asleep(std::uint32_t period) const {
    return period != kNone && periods_[period].is_asleep();
  }

  void add_sender(VcId id);
  bool send_on_beat(SwitchRequest granted);
  void expect_beat(VcId id);
  void start_stream(VcId id);
  void cut_stream(VcId id);
  void gather(VcId id);
  void begin_period(VcId id);
  void mark_members(std::span<const Periodic> members, std::uint32_t period);
  void end_period(std::uint32_t period);

  Router& router_;
  Streams<Router, F>& streams_;
  PeriodIndex& index_;
  std::int64_t flits_moved_ = 0;
  /// A period points to its members' streams, so these must not move.
  Slots<Sender, std::deque> senders_;
  Slots<Period<Router, F>> periods_;
  /// The periods that are being watched or slept through.
  std::size_t open_periods_ = 0;
  /// Buffers that are awake, at their next beat.
  EventHeap<VcId> beats_;

  // Of one instant.
  Fifo<SwitchRequest> ordinary_;
  /// Buffers that have sent a flit as an event, or on their beat, or that are due to.
  Fifo<VcId> sent_;
  Fifo<VcId> kept_beat_;
  Fifo<VcId> due_;
  /// Members of periods whose phase may have changed.
  Fifo<VcId> changed_;
  std::vector<Periodic> gathered_;
};

template <class Router, class F>
std::span<const SwitchRequest> Periods<Router, F>::before_send(
    std::span<const SwitchRequest> bodies) {
  for (const SwitchRequest granted : bodies) {
    const VcId id = granted.from;
    const std::int64_t remaining = router_.vc(id).remaining;
    if (index_.senders[id] == kNone) {
      if (remaining >= kShortestPeriodic) add_sender(id);
    } else if (sender(id).streams) {
      if (send_on_beat(granted)) continue;
      cut_stream(id);
    }
    on_request(granted);
    ordinary_.push(granted);
    if (index_.senders[id] == kNone) continue;
    if (remaining > 1) {
      sent_.push(id);
    } else {
      senders_.give_back(std::exchange(index_.senders[id], kNone));
    }
  }
  return ordinary_.pop_all();
}

template <class Router, class F>
void Periods<Router, F>::add_sender(VcId id) {
  index_.senders[id] = senders_.take();
  Sender& added = sender(id);
  added.history.clear();
  added.work = 0;
  added.guess_at = added.patience = kLeastPatience;
}

template <class Router, class F>
bool Periods<Router, F>::send_on_beat(SwitchRequest granted) {
  const VcId id = granted.from;
  Sender& own = sender(id);
  FlitStream& stream = own.stream;
  const Tick end = router_.flit_end(granted);
  if (streams_.ordinary_flits(router_.vc(id)) == 0 || stream.next() != router_.instant() ||
      end != router_.now() + stream.hold_of(stream.counted)) {
    return false;
  }
  if (own.period != kNone) periods_[own.period].note_send(id);
  on_request(granted);
  ++own.work;
  ++stream.counted;
  streams_.note_sent(id);
  router_.send_in_stream(granted, end);
  kept_beat_.push(id);
  return true;
}

/// Any other buffer's request spoils the periods at its input and its output.
template <class Router, class F>
inline void Periods<Router, F>::on_request(SwitchRequest request) {
  if (open_periods_ == 0) return;
  if (has_stream(request.from) && sender(request.from).period != kNone) {
    changed_.push(request.from);
    return;
  }
  end_period(index_.at_inputs[router_.link_of(request.from)]);
  end_period(at_wire(router_.link_of(request.to)));
}

template <class Router, class F>
void Periods<Router, F>::on_train(VcId id, const FlitStream& stream) {
  if (index_.senders[id] != kNone) sender(id).history.add(stream, 0);
}

template <class Router, class F>
void Periods<Router, F>::on_signal(const StreamSignal& signal) {
  const LinkId link = router_.link_of(signal.turns.first);
  const std::uint32_t period = signal.credits ? at_wire(link) : index_.at_inputs[link];
  if (period != kNone && !periods_[period].survives_signal(signal.turns.first, signal.credits)) {
    end_period(period);
  }
}

template <class Router, class F>
void Periods<Router, F>::after_grant() {
  for (const VcId id : sent_.pop_all()) {
    Sender& own = sender(id);
    const Tick end = router_.input(router_.link_of(id)).free_at;
    own.history.add(router_.instant(), end - router_.now());
    if (++own.work >= own.guess_at) start_stream(id);
  }
}

/// To watch a pattern takes a request for each beat, so it must not be long beside the work that
/// has been spent on the packet, or the flits that are left.
template <class Router, class F>
[[gnu::noinline]] void Periods<Router, F>::start_stream(VcId id) {
  Sender& own = sender(id);
  own.patience = std::min(own.patience + own.patience / 2, kMostPatience);
  own.guess_at = own.work + own.patience;
  const std::int64_t remaining = router_.vc(id).remaining;
  if (remaining < kShortestPeriodic / 4) return;
  std::optional<FlitStream> guess = own.history.guess(std::min(2 * own.work, remaining / 4));
  if (!guess) return;

  own.stream = std::move(*guess);
  own.streams = true;
  own.watch_at = own.watch_patience = 0;
  own.next_on_wire = std::exchange(first_on_wire(id), id);
  streams_.announce(id, own.stream);
  expect_beat(id);
}

template <class Router, class F>
void Periods<Router, F>::cut_stream(VcId id) {
  Sender& own = sender(id);
  end_period(own.period);
  own.streams = false;
  VcId* place = &first_on_wire(id);
  while (*place != id) place = &sender(*place).next_on_wire;
  *place = own.next_on_wire;

  const std::int64_t beats = own.stream.counted;
  streams_.cut(id, own.stream, beats);
  own.history.add(own.stream, 2 * own.work);
  if (beats > 4 * std::max(own.patience, own.stream.beats_per_cycle())) {
    own.patience = std::max(kLeastPatience, own.patience / 4);
  }
  own.guess_at = own.work + own.patience;
}

template <class Router, class F>
inline void Periods<Router, F>::expect_beat(VcId id) {
  const Tick due = sender(id).stream.next().tick;
  due == router_.now() ? due_.push(id) : beats_.push_at(due, id);
}

template <class Router, class F>
void Periods<Router, F>::after_step() {
  const Instant now = router_.instant();
  if (beats_.next() == now.tick) due_.append(beats_.pop());
  // To cut a stream ends a period only if that is awake, which adds nothing to the list.
  for (const VcId id : due_.pop_all()) {
    if (!has_stream(id) || is_asleep(sender(id).period)) continue;
    const Instant beat = sender(id).stream.next();
    if (beat <= now) {
      cut_stream(id);
    } else if (beat.tick == now.tick) {
      beats_.push_at(now.tick, id);
    }
  }
  for (const VcId id : changed_.pop_all()) {
    const std::uint32_t period = has_stream(id) ? sender(id).period : kNone;
    if (period == kNone || is_asleep(period) || !periods_[period].record()) continue;
    if (!periods_[period].sleep()) end_period(period);
  }
  for (const VcId id : kept_beat_.pop_all()) {
    const Sender& own = sender(id);
    if (own.period == kNone && own.work >= own.watch_at) begin_period(id);
    if (!is_asleep(own.period)) expect_beat(id);
  }
}

/// Lists the buffers with streams that are joined to this one by inputs and wires.
template <class Router, class F>
void Periods<Router, F>::gather(VcId id) {
  const auto add = [&](VcId other) {
    if (has_stream(other) &&
        std::ranges::find(gathered_, other, &Periodic::vc) == gathered_.end()) {
      gathered_.push_back({other, &sender(other).stream});
    }
  };
  gathered_.clear();
  add(id);
  for (std::size_t done = 0; done < gathered_.size();) {
    const VcId own = gathered_[done++].vc;
    for (VcId other = router_.vc_of(router_.link_of(own), 0); other <= router_.last_vc_beside(own);
         ++other) {
      add(other);
    }
    for (VcId other = first_on_wire(own); other != kNone; other = sender(other).next_on_wire) {
      add(other);
    }
  }
}

template <class Router, class F>
[[gnu::noinline]] void Periods<Router, F>::begin_period(VcId id) {
  gather(id);
  for (const Periodic& member : gathered_) {
    Sender& own = sender(member.vc);
    own.watch_patience = std::min(own.watch_patience + own.watch_patience / 2 + 2, kMostPatience);
    own.watch_at = own.work + own.watch_patience;
  }
  const std::uint32_t period = periods_.take();
  if (periods_[period].begin(router_, streams_, gathered_)) {
    mark_members(gathered_, period);
    ++open_periods_;
  } else {
    periods_.give_back(period);
  }
}

template <class Router, class F>
void Periods<Router, F>::mark_members(std::span<const Periodic> members, std::uint32_t period) {
  for (const Periodic& member : members) {
    sender(member.vc).period = period;
    index_.at_inputs[router_.link_of(member.vc)] = at_wire(out_of(member.vc)) = period;
  }
}

template <class Router, class F>
void Periods<Router, F>::end_period(std::uint32_t period) {
  if (period == kNone) return;
  Period<Router, F>& ended = periods_[period];
  if (ended.is_asleep()) {
    flits_moved_ += ended.settle();
    ended.wake();
    for (const Periodic& member : ended.members()) {
      Sender& own = sender(member.vc);
      own.watch_patience /= 4;
      own.watch_at = own.work + own.watch_patience;
      expect_beat(member.vc);
    }
  }
  mark_members(ended.members(), kNone);
  periods_.give_back(period);
  --open_periods_;
}

template <class Router, class F>
bool Periods<Router, F>::preempt_input(LinkId id) {
  const std::uint32_t period = index_.at_inputs[id];
  VcMask rivals = router_.input(id).awake;
  for (const Periodic& member : periods_[period].members()) {
    if (router_.link_of(member.vc) == id) rivals &= ~(VcMask{1} << router_.index_of(member.vc));
  }
  flits_moved_ += periods_[period].settle();
  if (rivals == 0 && periods_[period].sleeps_on()) return false;
  end_period(period);
  return true;
}

template <class Router, class F>
void Periods<Router, F>::settle_all() {
  for (std::uint32_t period = 0; period < periods_.size(); ++period) {
    if (is_asleep(period)) flits_moved_ += periods_[period].settle();
  }
}

}  // namespace flitsim::engine::single_stage
