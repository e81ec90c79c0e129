#pragma once

#include <algorithm>

#include "core/random.h"
#include "switching/engine/partition.h"

// Long packets that share a link, or that outrun their buffers, do not move at equal intervals, so
// they form no trains. But while no head or tail moves, the network soon repeats itself. Once its
// whole state is seen twice, every later period must be the same, and they are skipped in one step:
// up to the first tail, or the first event from outside the pattern.

namespace flitsim::engine {

/// A head or a tail has moved, so what was seen before says nothing of what follows.
template <class F>
inline void Partition<F>::note_change() {
  search_.work = 0;
  search_.last_change = now_.tick;
  if (search_.running) [[unlikely]] {
    end_search();
  }
}

template <class F>
[[gnu::noinline]] void Partition<F>::end_search() {
  search_.running = false;
  search_.work = 0;
  makes_trains_ = true;
}

/// Called between ticks.
template <class F>
[[gnu::noinline]] void Partition<F>::look_for_period(Tick until) {
  PeriodSearch& search = search_;
  const std::int64_t least = fabric_.layout.least_patience();
  search.patience = std::max(search.patience, least);

  if (!search.running) {
    if (search.work >= search.patience) begin_search();
  } else if (search.taken != kNever && state_repeats()) {
    skip_periods(until);
    search.patience = least;
    end_search();
  } else if (search.work > 4 * search.patience) {
    search.patience *= 2;
    end_search();
  } else if (search.work >= search.retake_at) {
    take_snapshot();
  }
}

/// Trains are stopped, so that the state is only counts and events.
template <class F>
void Partition<F>::begin_search() {
  search_.running = true;
  search_.work = 0;
  search_.taken = kNever;
  search_.retake_at = 1;
  search_.suspect = 0;
  makes_trains_ = false;
  search_.occupied.clear();
  for (VcId id = 0; id < fabric_.vcs.size(); ++id) {
    if (vcs_[id].front == kNone) continue;
    search_.occupied.push_back(id);
    if (input(link_of(id)).free_at == kNever) agenda_.timers.push_at(next_event_, {id});
  }
}

template <class F>
VcPhase Partition<F>::phase_of(VcId id) {
  const auto ahead = [&](Tick time) { return std::max(time - next_event_, Tick{0}); };
  const Vc<F>& vc = vcs_[id];
  const Input<F>& in = input(link_of(id));
  VcPhase phase{.buffered = is_terminal(link_of(id)) ? 0 : vc.buffered,
                .input_free = ahead(in.free_at),
                .next_vc = in.next_vc,
                .stage = static_cast<std::uint8_t>(vc.stage),
                .has_sent = vc.remaining < packet(vc.front).flits};
  if constexpr (kGeneral) phase.trailing_edge = ahead(vc.rare.trailing_edge);
  if (vc.stage == Stage::active) {
    phase.wire_free = ahead(wire(link_of(vc.out)).busy_until);
    phase.last_winner = wire(link_of(vc.out)).last;
  }
  return phase;
}

template <class F>
std::vector<InFlight> Partition<F>::list_in_flight() {
  std::vector<InFlight> list;
  agenda_.bodies.for_each([&](Tick due, const FlitArrival<F>& flit) {
    Tick hold{0};
    if constexpr (kGeneral) hold = flit.rare.hold;
    list.emplace_back((due - next_event_).count, flit.vc, hold.count);
  });
  agenda_.credits.for_each([&](Tick due, CreditArrival credit) {
    list.emplace_back((due - next_event_).count, credit.vc, -1);
  });
  std::ranges::sort(list);
  return list;
}

template <class F>
void Partition<F>::take_snapshot() {
  PeriodSearch& search = search_;
  search.retake_at = 2 * search.work;
  // The last tail must have left its link, for a head may be waiting for that.
  const Tick slowest = std::ranges::max(fabric_.timings, {}, &LinkTiming::tw).tw;
  if (next_event_ < search.last_change + slowest * flit_.count + header_delay_) return;
  const auto in_train = [&](VcId id) { return input(link_of(id)).free_at == kNever; };
  if (agenda_.signals.next() != kNever || std::ranges::any_of(search.occupied, in_train)) return;

  search.taken = next_event_;
  search.phases.clear();
  search.remaining.clear();
  for (const VcId id : search.occupied) {
    search.phases.push_back(phase_of(id));
    search.remaining.push_back(vcs_[id].remaining);
  }
  search.in_flight = list_in_flight();
  search.list_at = 0;
}

template <class F>
bool Partition<F>::state_repeats() {
  PeriodSearch& search = search_;
  if (search.work < search.list_at) return false;
  for (std::size_t checked = 0; checked < search.occupied.size(); ++checked) {
    if (phase_of(search.occupied[search.suspect]) != search.phases[search.suspect]) return false;
    search.suspect = (search.suspect + 1) % search.occupied.size();
  }
  // Listing is dear, so some ticks are passed over. A fixed number could fall in with the period,
  // and pass over the one tick that repeats every time.
  const std::uint64_t dice = scramble(static_cast<std::uint64_t>(next_event_.count));
  search.list_at =
      search.work + static_cast<std::int64_t>(scale_below(dice, search.in_flight.size() / 2 + 1));
  return list_in_flight() == search.in_flight;
}

/// The first event that is no part of any pattern.
template <class F>
Tick Partition<F>::next_interruption() {
  Tick first = std::min({agenda_.heads.next(), agenda_.ejections.next(), agenda_.sources.next(),
                         agenda_.departures.next(), agenda_.alarms.next()});
  agenda_.timers.for_each([&](Tick due, Timer timer) {
    if (timer.stage != Stage::idle) first = std::min(first, due);
  });
  return first;
}

template <class F>
void Partition<F>::skip_periods(Tick until) {
  const PeriodSearch& search = search_;
  const Tick period = next_event_ - search.taken;
  const auto sent_in_period = [&](std::size_t i) {
    return search.remaining[i] - vcs_[search.occupied[i]].remaining;
  };
  std::int64_t periods = (std::min({until, kLastTick, next_interruption()}) - next_event_) / period;
  for (std::size_t i = 0; i < search.occupied.size(); ++i) {
    if (sent_in_period(i) == 0) continue;
    // A tail may be short, so it must not even bid in a period that is skipped.
    periods = std::min(periods, (vcs_[search.occupied[i]].remaining - 2) / sent_in_period(i));
  }
  if (periods <= 0) return;

  const Tick resumed = next_event_ + period * periods;
  for (std::size_t i = 0; i < search.occupied.size(); ++i) {
    const VcId id = search.occupied[i];
    const VcPhase& phase = search.phases[i];
    const auto sent = static_cast<Count>(sent_in_period(i) * periods);
    Vc<F>& vc = vcs_[id];
    vc.remaining -= sent;
    if (is_terminal(link_of(id))) vc.buffered -= sent;
    flit_visits_ += sent;
    input(link_of(id)).free_at = resumed + phase.input_free;
    if constexpr (kGeneral) vc.rare.trailing_edge = resumed + phase.trailing_edge;
    if (vc.stage != Stage::active) continue;
    output(link_of(vc.out)).carried += flit_ * sent;
    wire(link_of(vc.out)).busy_until = resumed + phase.wire_free;
  }
  postpone_pattern(resumed);
}

/// Flits and credits move with the clock. Wake-ups are dropped, and every packet is roused instead.
template <class F>
void Partition<F>::postpone_pattern(Tick resumed) {
  const auto postpone = [&](auto& queue) {
    for (const auto& [due, event] : queue.remove_all()) {
      queue.push_at(resumed + (due - next_event_), event);
    }
  };
  postpone(agenda_.bodies);
  postpone(agenda_.credits);
  for (const auto& [due, id] : agenda_.resumes.remove_all()) input(id).scheduled = false;
  for (const auto& [due, timer] : agenda_.timers.remove_all()) {
    if (timer.stage != Stage::idle) agenda_.timers.push_at(due, timer);
  }
  for (const VcId id : search_.occupied) agenda_.timers.push_at(resumed, {id});
  next_event_ = agenda_.seal(now_.tick);
}

}  // namespace flitsim::engine
