#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "switching/routers/single_stage/fast_forward/streams.h"

namespace flitsim::engine::single_stage {

/// A buffer that keeps to a stream which it has announced.
struct Periodic {
  VcId vc = kNone;
  FlitStream* stream = nullptr;
};

/// Buffers of one router that share inputs and outputs, watched for one period of their streams.
///
/// If their arbiters then stand as they did before, and each supply of flits or credits has either
/// never run low or is a stream of that period too, the next period must be the same. The buffers
/// then sleep: their inputs and wires are busy until `kNever`, and their flits are only counted.
/// They can wake at any instant, since the state at each instant of the period is on record.
template <class Router, class F>
class Period {
 public:
  /// At the end of an instant in which one of the `members` has sent. Returns whether there is any
  /// hope.
  bool begin(Router& router, Streams<Router, F>& streams, const std::vector<Periodic>& members);

  const std::vector<Periodic>& members() const { return members_; }
  bool is_asleep() const { return asleep_; }

  /// The member is about to send.
  void note_send(VcId id);
  /// The stream that brought flits to the VC, or credits for it, has changed. Returns whether the
  /// members can go on as they are.
  bool survives_signal(VcId id, bool credits);
  /// At the end of each instant in which a member has made a request or missed its link. Returns
  /// whether the period is over.
  bool record();
  /// Once it is over: puts the members to sleep if it will repeat, and returns whether it did.
  bool sleep();

  /// Enters the flits before this instant in the counts, and returns how many there were.
  std::int64_t settle();
  /// Whether they may sleep on. If so, one of them is woken before that can change. They are
  /// settled.
  bool sleeps_on();
  /// Gives the arbiters back the state that they had before this instant. They are settled.
  void wake();

 private:
  /// No period has more beats of one buffer.
  static constexpr std::int64_t kMostBeats = 1 << 16;

  /// A member's flits or its credits.
  struct Stock {
    std::int64_t at_start = 0;
    /// Whether there was always one more than it sent.
    bool ample = false;
    /// Whether one stream of the same period has brought just what it sent.
    bool in_step = false;
  };
  /// All that decides what a member does next, but for its stocks.
  struct Phase {
    Tick input_free;
    Tick wire_free;
    Tick missed_until;
    int misses = 0;
    VcId last_winner = kNone;
    std::uint16_t next_vc = 0;
    bool sending = false;

    friend bool operator==(const Phase&, const Phase&) = default;
  };

  Input<F>& input_of(VcId id) const { return router_->input(router_->link_of(id)); }
  Output<F>& wire_of(VcId id) const { return router_->wire(router_->link_of(router_->vc(id).out)); }
  /// Stocks are numbered: each member's flits, and then its credits.
  Supply supply(std::size_t stock) const {
    const VcId id = members_[stock / 2].vc;
    return stock % 2 == 0 ? streams_->flits(id) : streams_->credits(router_->vc(id).out);
  }
  bool lengthen_to_fit(const FlitStream& stream);
  Phase phase_of(VcId id) const;
  Tick lasts_until(std::size_t stock) const;

  Router* router_ = nullptr;
  Streams<Router, F>* streams_ = nullptr;
  std::vector<Periodic> members_;
  std::vector<Stock> stocks_;
  Tick length_;
  /// The instants at which anything changed, and each member's phase at the end of each.
  std::vector<Instant> moments_;
  std::vector<Phase> phases_;
  bool asleep_ = false;
  Tick alarm_;
  /// How many more alarms it is worth sleeping through. A new period may then do better.
  std::size_t alarms_left_ = 0;
};

template <class Router, class F>
bool Period<Router, F>::begin(Router& router, Streams<Router, F>& streams,
                              const std::vector<Periodic>& members) {
  router_ = &router;
  streams_ = &streams;
  members_ = members;
  asleep_ = false;
  length_ = members.front().stream->interval;
  for (const auto [id, stream] : members) {
    const bool has_train = input_of(id).free_at == kNever || wire_of(id).busy_until == kNever;
    if (has_train || !lengthen_to_fit(*stream)) return false;
  }
  stocks_.clear();
  for (std::size_t stock = 0; stock < 2 * members.size(); ++stock) {
    const auto [at_hand, coming] = supply(stock);
    const std::int64_t own = members[stock / 2].stream->beats_per_cycle();
    if (coming != nullptr && at_hand < own + coming->beats_per_cycle() + 2) {
      lengthen_to_fit(*coming);
    }
    if (at_hand < 1 && coming == nullptr) return false;
    stocks_.push_back({at_hand, at_hand >= 1, coming != nullptr});
  }
  moments_.clear();
  phases_.clear();
  record();
  return true;
}

template <class Router, class F>
bool Period<Router, F>::lengthen_to_fit(const FlitStream& stream) {
  const std::int64_t times = stream.cycle().count / std::gcd(length_.count, stream.cycle().count);
  const FlitStream& own = *members_.front().stream;
  const std::int64_t beats = length_ / own.interval * own.beats_per_cycle();
  if (times > kMostBeats / beats || times > kLastTick / length_) return false;
  length_ = length_ * times;
  return true;
}

template <class Router, class F>
void Period<Router, F>::note_send(VcId id) {
  const auto member =
      static_cast<std::size_t>(std::ranges::find(members_, id, &Periodic::vc) - members_.begin());
  for (const std::size_t stock : {2 * member, 2 * member + 1}) {
    stocks_[stock].ample = stocks_[stock].ample && supply(stock).at_hand >= 2;
  }
}

template <class Router, class F>
bool Period<Router, F>::survives_signal(VcId id, bool credits) {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    const VcId own = members_[member].vc;
    if ((credits ? router_->vc(own).out : own) != id) continue;
    Stock& stock = stocks_[2 * member + (credits ? 1 : 0)];
    stock.in_step = false;
    if (asleep_) router_->wake(own);
    return stock.ample;
  }
  return true;
}

/// Times count from now, and are 0 if they have passed.
template <class Router, class F>
auto Period<Router, F>::phase_of(VcId id) const -> Phase {
  const auto ahead = [&](Tick time) { return std::max(time - router_->now(), Tick{0}); };
  const Input<F>& in = input_of(id);
  Phase phase{.input_free = ahead(in.free_at),
              .wire_free = ahead(wire_of(id).busy_until),
              .last_winner = wire_of(id).last,
              .next_vc = in.next_vc,
              .sending = in.sending};
  const auto* count = router_->missed_links().find(id);
  if (count != nullptr && count->flit == router_->vc(id).remaining) {
    phase.misses = count->misses;
    phase.missed_until = ahead(count->seen_until);
  }
  return phase;
}

template <class Router, class F>
bool Period<Router, F>::record() {
  const Instant now = router_->instant();
  if (!moments_.empty()) {
    if (now == moments_.back()) return false;
    if (now >= Instant{moments_.front().tick + length_, moments_.front().round}) return true;
  }
  moments_.push_back(now);
  for (const Periodic& member : members_) phases_.push_back(phase_of(member.vc));
  return false;
}

template <class Router, class F>
bool Period<Router, F>::sleep() {
  for (std::size_t member = 0; member < members_.size(); ++member) {
    if (phase_of(members_[member].vc) != phases_[member]) return false;
  }
  for (std::size_t number = 0; number < stocks_.size(); ++number) {
    Stock& stock = stocks_[number];
    const auto [at_hand, coming] = supply(number);
    stock.in_step = stock.in_step && coming != nullptr && at_hand == stock.at_start &&
                    length_.count % coming->cycle().count == 0;
  }
  constexpr std::size_t kLeastAlarms = 32;
  alarms_left_ = kLeastAlarms + moments_.size();
  alarm_ = router_->now();
  if (!sleeps_on()) return false;
  for (const Periodic& member : members_) {
    input_of(member.vc).free_at = wire_of(member.vc).busy_until = kNever;
  }
  asleep_ = true;
  return true;
}

template <class Router, class F>
std::int64_t Period<Router, F>::settle() {
  std::int64_t total = 0;
  for (const auto [id, stream] : members_) {
    const std::int64_t sent = stream->count_before(router_->instant());
    streams_->count_sent(id, sent);
    total += sent;
  }
  return total;
}

/// The time of the first beat for which the stock may not be as it was on record.
template <class Router, class F>
Tick Period<Router, F>::lasts_until(std::size_t stock) const {
  const Tick now = router_->now();
  const FlitStream& own = *members_[stock / 2].stream;
  const auto [at_hand, coming] = supply(stock);
  const auto last_beat = [](const FlitStream& stream, std::int64_t beats) {
    return stream.beat(stream.counted + std::min(beats, stream.reach()) - 1).tick;
  };
  const Tick stream_ends = coming == nullptr ? now : last_beat(*coming, coming->left());
  if (stocks_[stock].in_step && stream_ends > now) return stream_ends;
  if (!stocks_[stock].ample || at_hand < 1) return now;

  const Tick unaided = last_beat(own, at_hand);
  if (coming == nullptr) return unaided;
  // Each stream is within one cycle of its mean rate.
  const std::int64_t spare = at_hand - own.beats_per_cycle() - coming->beats_per_cycle() - 2;
  if (spare < 0) return unaided;
  const __int128 loss = __int128{own.beats_per_cycle()} * coming->cycle().count -
                        __int128{coming->beats_per_cycle()} * own.interval.count;
  if (loss <= 0) return std::max(unaided, stream_ends);
  // Doubles may round up, and the half makes sure that they do not matter.
  const double span = 0.5 * static_cast<double>(spare) * static_cast<double>(own.interval.count) *
                      static_cast<double>(coming->cycle().count) / static_cast<double>(loss);
  const double most = static_cast<double>((stream_ends - now).count) / 2;
  return std::max(unaided, now + Tick{static_cast<std::int64_t>(std::min(span, most))});
}

template <class Router, class F>
bool Period<Router, F>::sleeps_on() {
  const Tick now = router_->now();
  Tick until = kNever;
  for (const auto [id, stream] : members_) {
    // A tail may be short, so it must not even make a request while they sleep.
    const std::int64_t beats = stream->look_ahead(streams_->ordinary_flits(router_->vc(id)));
    if (beats == 0) return false;
    until = std::min(until, stream->beat(stream->counted + beats - 1).tick);
  }
  for (std::size_t stock = 0; stock < stocks_.size(); ++stock) {
    until = std::min(until, lasts_until(stock));
  }
  if (until <= now || (alarm_ <= now && alarms_left_-- == 0)) return false;
  if (alarm_ <= now || until < alarm_) {
    alarm_ = until;
    router_->wake_at(until, members_.front().vc);
  }
  return true;
}

template <class Router, class F>
void Period<Router, F>::wake() {
  const Instant now = router_->instant();
  const Instant start = moments_.front();
  Tick shift = length_ * ((now.tick - start.tick) / length_);
  if (Instant{now.tick - shift, now.round} <= start) shift -= length_;
  const auto moment = std::ranges::lower_bound(moments_, Instant{now.tick - shift, now.round}) - 1;
  const Tick then = moment->tick + shift;
  auto phase = phases_.begin() + (moment - moments_.begin()) * std::ssize(members_);
  for (const Periodic& member : members_) {
    Input<F>& in = input_of(member.vc);
    in.free_at = then + phase->input_free;
    in.next_vc = phase->next_vc;
    in.sending = phase->sending;
    wire_of(member.vc).busy_until = then + phase->wire_free;
    router_->set_last_winner(wire_of(member.vc), phase->last_winner);
    if (auto* count = router_->missed_links().find(member.vc)) {
      *count = {router_->vc(member.vc).remaining, then + phase->missed_until, phase->misses};
    }
    router_->wake(member.vc);
    ++phase;
  }
  asleep_ = false;
}

}  // namespace flitsim::engine::single_stage
