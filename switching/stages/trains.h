#pragma once

#include <algorithm>

#include "switching/engine/partition.h"

// While nothing competes, a VC sends its flits as a train: one signal says that they will come at
// equal intervals, and another, sent no later than the first beat that fails, says how many came.
// The signals travel like the flits, and like the credits the other way, so nothing is revoked.
//
// To start or to stop a train is always safe. To let it run is safe while every beat is exactly
// when, and as long as, the flit would have gone by itself. `sustain_train` proves that for some
// beats ahead, and runs again whenever anything that it relied on changes.

namespace flitsim::engine {

/// A flit is about to go. A train is likely to follow it only if the wire's last flit was its VC's
/// too, and it has a pace to keep.
template <class F>
inline void Partition<F>::note_streak(Bid bid) {
  const Output<F>& shared = wire(link_of(bid.to));
  const bool back_to_back = shared.busy_until == now_.tick;
  const bool has_pace = back_to_back | vcs_[bid.from].flit_train | vcs_[bid.to].credit_train;
  streaks_.put_if((shared.last == bid.from) & has_pace, {bid.from, back_to_back});
}

template <class F>
bool Partition<F>::has_rival_vc(VcId id) {
  return (bidders(input(link_of(id))) & ~bit(index_of(id))) != 0;
}

/// Called after a flit has gone. It guesses that the next ones will follow at the pace of whichever
/// supply has run out, or else back to back.
template <class F>
[[gnu::noinline]] void Partition<F>::start_train(const Streak& streak) {
  const Bid bid{streak.vc, vcs_[streak.vc].out};
  if (has_rival_vc(bid.from)) return;
  const LinkId from = link_of(bid.from);
  const Tick end = input(from).free_at;
  Cadence cadence{.first = {end}, .interval = end - now_.tick, .hold = end - now_.tick};
  // A train with little in hand and nothing announced seldom lasts. Yet where the buffer only just
  // covers the credit loop, one end has to start on trust.
  constexpr std::int64_t kGoodSupply = 4;
  constexpr Count kTrustEvery = 32;
  const bool trusting = vcs_[bid.from].remaining % kTrustEvery == 0;
  bool paced = false;
  for (const Supply& supply : {flit_supply(bid.from), credit_supply(bid.to)}) {
    if (supply.coming == nullptr && supply.at_hand < kGoodSupply && !trusting) return;
    if (supply.at_hand > 0 || supply.coming == nullptr) continue;
    const Instant next = supply.coming->next();
    if (next < cadence.first) continue;
    if (next.tick - now_.tick != supply.coming->interval) return;
    cadence.first = next;
    cadence.interval = supply.coming->interval;
    paced = true;
  }
  if (!paced && !streak.back_to_back) return;
  // Small buffers that cannot cover their credit loop would cut every train short.
  const LinkTiming& link = pace(bid);
  if (buffer_ < kShortestTrain && (link.th + link.credit_delay) / cadence.interval > buffer_)
    return;

  fabric_.trains[from] = {.cadence = cadence, .vc = bid.from};
  send_signal({.cadence = cadence, .vc = bid.to, .starts = true});
  send_signal({.cadence = cadence, .vc = bid.from, .credits = true, .starts = true});
  agenda_.resumes.first_lane().reserve(1);
  input(from).awake |= bit(index_of(bid.from));
  if (!input(from).scheduled) resume_when_free(from, true);
  input(from).free_at = wire(link_of(bid.to)).busy_until = kNever;
}

/// Whether the input's train may go on. If so, the input will be roused before that can change.
template <class F>
bool Partition<F>::sustain_train(LinkId id) {
  Train& train = fabric_.trains[id];
  if (has_rival_vc(train.vc) || search_.running) return false;
  settle_train(id);
  const Cadence& cadence = train.cadence;
  const Vc<F>& vc = vcs_[train.vc];
  if (vc.remaining == 1) return false;

  const Supply flits = flit_supply(train.vc);
  const Supply credits = credit_supply(vc.out);
  const Instant beat = cadence.next();
  const Instant earliest =
      std::max({now_, Instant{cadence.last_end()}, flits.available(now_), credits.available(now_)});
  if (earliest < beat) return false;
  vcs_[vc.out].hungry = train.vc;
  if (beat != now_) {
    rouse_at(beat.tick, train.vc);
    return true;
  }
  if (earliest != now_ || flit_end({train.vc, vc.out}) != now_.tick + cadence.hold) return false;

  // With a gap between beats, only a supply that sets the pace keeps a flit from going early.
  const bool gapless = cadence.interval == cadence.hold && cadence.first.round == 0;
  Tick alarm = now_.tick + cadence.hold;
  if (gapless || flits.paces(cadence) || credits.paces(cadence)) {
    alarm = now_.tick + cadence.interval * sure_beats(train, flits, credits);
  }
  if (train.alarm <= now_.tick || alarm < train.alarm) {
    train.alarm = alarm;
    rouse_at(alarm, train.vc);
  }
  return true;
}

/// How many beats, counting the one now, are sure of a flit, a credit and the same hold.
template <class F>
std::int64_t Partition<F>::sure_beats(const Train& train, const Supply& flits,
                                      const Supply& credits) {
  const Cadence& cadence = train.cadence;
  const Vc<F>& vc = vcs_[train.vc];
  // An alarm cannot be withdrawn, so look ahead only in proportion to the train's age: alarms left
  // by trains that were cut short then cannot pile up.
  constexpr std::int64_t kYoungTrain = 256;
  constexpr std::int64_t kGrowth = 64;
  std::int64_t beats = std::min({std::int64_t{vc.remaining} - 1, kLastTick / cadence.interval,
                                 kYoungTrain + kGrowth * cadence.counted});
  Tick lag{0};
  if constexpr (kGeneral) {
    const Tick natural = pace({train.vc, vc.out}).tw * flit_.count;
    if (cadence.hold > natural) {
      // Each flit is stretched to its own trailing edge, so it must leave just as it arrives.
      if (!flits.paces(cadence) || flits.coming->hold != cadence.hold) return 1;
    } else {
      // No flit may leave so soon after arriving that its trailing edge would stretch it.
      if (flits.coming != nullptr) lag = std::max(lag, flits.coming->hold - natural);
      if (flits.at_hand <= beats &&
          vc.rare.trailing_edge > now_.tick + cadence.interval * (flits.at_hand - 1) + natural) {
        beats = flits.at_hand - 1;
      }
    }
  }
  beats = flits.covers(cadence, lag, beats);
  return credits.covers(cadence, Tick{0}, beats);
}

/// Enters the beats before this instant in the counts. A beat of this instant can still be stopped.
template <class F>
void Partition<F>::settle_train(LinkId id) {
  Train& train = fabric_.trains[id];
  const auto sent = static_cast<Count>(train.cadence.count_before(now_));
  Vc<F>& vc = vcs_[train.vc];
  vc.buffered -= sent;
  vc.remaining -= sent;
  vcs_[vc.out].credits -= sent;
  output(link_of(vc.out)).carried += flit_ * sent;
  flit_visits_ += sent;
}

template <class F>
void Partition<F>::stop_train(LinkId id) {
  settle_train(id);
  const Train& train = fabric_.trains[id];
  const VcId to = vcs_[train.vc].out;
  send_signal({.cadence = train.cadence, .vc = to});
  send_signal({.cadence = train.cadence, .vc = train.vc, .credits = true});
  input(id).free_at = wire(link_of(to)).busy_until = train.cadence.last_end();
  rouse(train.vc);
}

/// The input whose train runs on the link's wire, or `kNone`.
template <class F>
inline LinkId Partition<F>::train_on(LinkId link) {
  const Output<F>& shared = wire(link);
  return shared.busy_until == kNever ? link_of(shared.last) : kNone;
}

template <class F>
void Partition<F>::land_signal(const TrainSignal& signal) {
  Vc<F>& vc = vcs_[signal.vc];
  if (signal.credits) {
    Cadence& cadence = fabric_.credit_cadences[signal.vc];
    vc.credit_train = signal.starts;
    if (signal.starts) cadence = signal.cadence;
    vc.credits += static_cast<Count>(cadence.count_to(signal.cadence.counted));
    feed(signal.vc);
    return;
  }
  if constexpr (kGeneral) {
    if (vc.rare.copies != kNone) {
      signal_copies(signal);
      return;
    }
  }
  Cadence& cadence = fabric_.flit_cadences[signal.vc];
  vc.flit_train = signal.starts;
  if (signal.starts) cadence = signal.cadence;
  count_flits(signal.vc, cadence.count_to(signal.cadence.counted));
  if (vc.stage == Stage::active) rouse(signal.vc);
}

template <class F>
inline void Partition<F>::count_flits(VcId id, std::int64_t fresh) {
  vcs_[id].buffered += static_cast<Count>(fresh);
  if constexpr (kGeneral) {
    if (fresh > 0) vcs_[id].rare.trailing_edge = fabric_.flit_cadences[id].last_end();
  }
}

template <class F>
Supply Partition<F>::flit_supply(VcId id) {
  const Vc<F>& vc = vcs_[id];
  if (!vc.flit_train) return {vc.buffered};
  Cadence& cadence = fabric_.flit_cadences[id];
  count_flits(id, cadence.count_through(now_));
  return {vc.buffered, &cadence};
}

template <class F>
Supply Partition<F>::credit_supply(VcId id) {
  Vc<F>& vc = vcs_[id];
  if (!vc.credit_train) return {vc.credits};
  Cadence& cadence = fabric_.credit_cadences[id];
  vc.credits += static_cast<Count>(cadence.count_through(now_));
  return {vc.credits, &cadence};
}

}  // namespace flitsim::engine
