#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/random.h"
#include "switching/kernel/events.h"
#include "switching/kernel/layout.h"

namespace flitsim::engine::single_stage {

/// Whether packets are long enough, and share links flit by flit, for periods to be worth seeking.
inline bool seeks_periods(const NetworkSetup& setup, const Layout& layout) {
  constexpr std::int64_t kShortestPeriodic = 1024;
  return setup.fast_forward.periods && layout.longest >= kShortestPeriodic && !layout.holds_link &&
         !layout.awaits && !setup.multicast;
}

/// The requests with no head or tail among them that are worth a search for a period, which starts
/// with a pass over all the VCs.
inline std::int64_t least_patience(const Layout& layout) {
  return 1024 + static_cast<std::int64_t>(layout.vc_slots() / 8);
}

/// All that decides what a VC with a packet does next, while no head or tail moves. Times are
/// relative, and 0 if they have passed. Its credits follow from this and from what is in flight.
struct VcPhase {
  std::int64_t buffered = 0;
  Tick trailing_edge;
  Tick input_free;
  Tick wire_free;
  LinkId last_winner = 0;
  std::uint16_t next_vc = 0;
  std::uint8_t stage = 0;
  bool has_sent = false;
  bool waits = false;
  int misses = 0;
  Tick missed_until;

  friend bool operator==(const VcPhase&, const VcPhase&) = default;
};

/// A flit or a credit on its way: its relative time, its VC and its hold, or -1 for a credit.
using InFlight = std::tuple<std::int64_t, VcId, std::int64_t>;

/// Long packets that share a link, or that outrun their buffers, do not move at equal intervals, so
/// they form no trains. But while no head or tail moves, the network soon repeats itself. Once its
/// whole state is seen twice, every later period must be the same, and they are skipped in one
/// step: up to the first tail, or the first event from outside the pattern.
///
/// The search is Brent's: keep one snapshot, compare each later tick with it, and take a new one
/// after twice as much work. Work is counted in requests. It needs the whole network in one
/// partition.
template <class Router, class F>
class Periods {
 public:
  explicit Periods(Router& router)
      : router_(router),
        enabled_(seeks_periods(router.setup(), router.layout()) && router.is_only_partition()) {}

  /// No train may run meanwhile.
  bool is_searching() const { return searching_; }
  std::int64_t flits_moved() const { return flits_moved_; }

  void note_work(std::size_t requests) { work_ += static_cast<std::int64_t>(requests); }
  /// A head or a tail has moved, so what was seen before says nothing of what follows.
  void note_change() {
    last_change_ = router_.now();
    end_search();
  }
  void between_instants(Tick until) {
    if (!enabled_ || router_.reports_flits()) return;
    if (router_.next_event() > router_.now() && router_.next_event() < until)
      look_for_period(until);
  }

 private:
  void look_for_period(Tick until);
  void begin_search();
  void end_search() {
    searching_ = false;
    work_ = 0;
  }
  VcPhase phase_of(VcId id) const;
  std::vector<InFlight> list_in_flight();
  void take_snapshot();
  bool state_repeats();
  Tick next_interruption();
  void skip_periods(Tick until);
  void postpone_pattern(Tick resumed);

  Router& router_;
  bool enabled_;
  bool searching_ = false;
  std::int64_t flits_moved_ = 0;
  /// The work since a head or a tail last moved or the last search ended, and when one last moved.
  std::int64_t work_ = 0;
  Tick last_change_;
  /// How much work starts a search, and how much ends it. It doubles after each that fails, so that
  /// searching never takes more than a fixed share of a run.
  std::int64_t patience_ = 0;

  std::vector<VcId> occupied_;
  /// The snapshot, if `taken_` is not `kNever`. The first two go with `occupied_`.
  Tick taken_ = kNever;
  std::vector<VcPhase> phases_;
  std::vector<std::int64_t> remaining_;
  std::vector<InFlight> in_flight_;
  /// The work at which to take the next snapshot, and before which not to list events again.
  std::int64_t retake_at_ = 0;
  std::int64_t list_at_ = 0;
  /// The VC that differed last time, and so probably will again.
  std::size_t suspect_ = 0;
};

/// Called between ticks.
template <class Router, class F>
[[gnu::noinline]] void Periods<Router, F>::look_for_period(Tick until) {
  const std::int64_t least = least_patience(router_.layout());
  patience_ = std::max(patience_, least);

  if (!searching_) {
    if (work_ >= patience_) begin_search();
  } else if (taken_ != kNever && state_repeats()) {
    skip_periods(until);
    patience_ = least;
    end_search();
  } else if (work_ > 4 * patience_) {
    patience_ *= 2;
    end_search();
  } else if (work_ >= retake_at_) {
    take_snapshot();
  }
}

/// Trains are stopped, so that the state is only counts and events.
template <class Router, class F>
void Periods<Router, F>::begin_search() {
  searching_ = true;
  work_ = 0;
  taken_ = kNever;
  retake_at_ = 1;
  suspect_ = 0;
  occupied_.clear();
  for (VcId id = 0; id < router_.fabric().vcs.size(); ++id) {
    if (router_.vc(id).front == kNone) continue;
    occupied_.push_back(id);
    if (router_.input(router_.link_of(id)).free_at == kNever)
      router_.agenda().timers.push_at(router_.next_event(), {id});
  }
}

template <class Router, class F>
VcPhase Periods<Router, F>::phase_of(VcId id) const {
  const auto ahead = [&](Tick time) { return std::max(time - router_.next_event(), Tick{0}); };
  const Vc<F>& vc = router_.vc(id);
  const Input<F>& in = router_.input(router_.link_of(id));
  VcPhase phase{.buffered = router_.is_terminal(router_.link_of(id)) ? 0 : vc.buffered,
                .input_free = ahead(in.free_at),
                .next_vc = in.next_vc,
                .stage = static_cast<std::uint8_t>(vc.stage),
                .has_sent = vc.remaining < router_.front(id).flits,
                .waits = vc.stage != Stage::active && router_.front(id).waiting};
  if constexpr (F::kGeneral) phase.trailing_edge = ahead(vc.extended.trailing_edge);
  if (const auto* count = router_.missed_links().find(id); count && count->flit == vc.remaining) {
    phase.misses = count->misses;
    phase.missed_until = ahead(count->seen_until);
  }
  if (vc.stage == Stage::active) {
    phase.wire_free = ahead(router_.wire(router_.link_of(vc.out)).busy_until);
    phase.last_winner = router_.wire(router_.link_of(vc.out)).last;
  }
  return phase;
}

template <class Router, class F>
std::vector<InFlight> Periods<Router, F>::list_in_flight() {
  std::vector<InFlight> list;
  router_.agenda().bodies.for_each([&](Tick due, const FlitArrival<F>& flit) {
    Tick hold{0};
    if constexpr (F::kGeneral) hold = flit.extended.hold;
    list.emplace_back((due - router_.next_event()).count, flit.vc, hold.count);
  });
  router_.agenda().credits.for_each([&](Tick due, CreditArrival credit) {
    list.emplace_back((due - router_.next_event()).count, credit.vc, -1);
  });
  std::ranges::sort(list);
  return list;
}

template <class Router, class F>
void Periods<Router, F>::take_snapshot() {
  retake_at_ = 2 * work_;
  // The last tail must have left its link, for a head may be waiting for that.
  const Tick slowest = std::ranges::max(router_.fabric().timings, {}, &LinkTiming::tw).tw;
  if (router_.next_event() <
      last_change_ + slowest * router_.flit_words().count + router_.setup().timing.header_delay)
    return;
  const auto in_train = [&](VcId id) {
    return router_.input(router_.link_of(id)).free_at == kNever;
  };
  if (router_.agenda().signals.next() != kNever || std::ranges::any_of(occupied_, in_train)) return;

  taken_ = router_.next_event();
  phases_.clear();
  remaining_.clear();
  for (const VcId id : occupied_) {
    phases_.push_back(phase_of(id));
    remaining_.push_back(router_.vc(id).remaining);
  }
  in_flight_ = list_in_flight();
  list_at_ = 0;
}

template <class Router, class F>
bool Periods<Router, F>::state_repeats() {
  if (work_ < list_at_) return false;
  for (std::size_t checked = 0; checked < occupied_.size(); ++checked) {
    if (phase_of(occupied_[suspect_]) != phases_[suspect_]) return false;
    suspect_ = (suspect_ + 1) % occupied_.size();
  }
  // Listing is dear, so some ticks are passed over. A fixed number could fall in with the period,
  // and pass over the one tick that repeats every time.
  const std::uint64_t random_bits =
      scramble(static_cast<std::uint64_t>(router_.next_event().count));
  list_at_ = work_ + static_cast<std::int64_t>(scale_below(random_bits, in_flight_.size() / 2 + 1));
  return list_in_flight() == in_flight_;
}

/// The first event that is no part of any pattern.
template <class Router, class F>
Tick Periods<Router, F>::next_interruption() {
  Tick first = std::min({router_.agenda().heads.next(), router_.ejection().next_event(),
                         router_.injection().next_event()});
  router_.agenda().timers.for_each([&](Tick due, Timer timer) {
    if (timer.stage != Stage::idle) first = std::min(first, due);
  });
  return first;
}

template <class Router, class F>
void Periods<Router, F>::skip_periods(Tick until) {
  const Tick period = router_.next_event() - taken_;
  const auto sent_in_period = [&](std::size_t i) {
    return remaining_[i] - router_.vc(occupied_[i]).remaining;
  };
  std::int64_t periods =
      (std::min({until, kLastTick, next_interruption()}) - router_.next_event()) / period;
  for (std::size_t i = 0; i < occupied_.size(); ++i) {
    if (sent_in_period(i) == 0) continue;
    // A tail may be short, so it must not even make a request in a period that is skipped.
    periods = std::min(periods, (router_.vc(occupied_[i]).remaining - 2) / sent_in_period(i));
  }
  if (periods <= 0) return;

  const Tick resumed = router_.next_event() + period * periods;
  for (std::size_t i = 0; i < occupied_.size(); ++i) {
    const VcId id = occupied_[i];
    const VcPhase& phase = phases_[i];
    const auto sent = static_cast<F::Count>(sent_in_period(i) * periods);
    Vc<F>& vc = router_.vc(id);
    vc.remaining -= sent;
    if (auto* count = router_.missed_links().find(id)) {
      *count = {vc.remaining, resumed + phase.missed_until, phase.misses};
    }
    if (router_.is_terminal(router_.link_of(id))) vc.buffered -= sent;
    router_.count_visits(sent);
    flits_moved_ += sent;
    router_.input(router_.link_of(id)).free_at = resumed + phase.input_free;
    if constexpr (F::kGeneral) vc.extended.trailing_edge = resumed + phase.trailing_edge;
    if (vc.stage != Stage::active) continue;
    router_.output(router_.link_of(vc.out)).carried += router_.flit_words() * sent;
    router_.wire(router_.link_of(vc.out)).busy_until = resumed + phase.wire_free;
  }
  postpone_pattern(resumed);
}

/// Flits and credits move with the clock. Wake-ups are dropped, and every packet is woken instead.
template <class Router, class F>
void Periods<Router, F>::postpone_pattern(Tick resumed) {
  const auto postpone = [&](auto& queue) {
    for (const auto& [due, event] : queue.remove_all()) {
      queue.push_at(resumed + (due - router_.next_event()), event);
    }
  };
  postpone(router_.agenda().bodies);
  postpone(router_.agenda().credits);
  for (const auto& [due, id] : router_.resumes().remove_all()) router_.input(id).scheduled = false;
  for (const auto& [due, timer] : router_.agenda().timers.remove_all()) {
    if (timer.stage != Stage::idle) router_.agenda().timers.push_at(due, timer);
  }
  for (const VcId id : occupied_) router_.agenda().timers.push_at(resumed, {id});
  router_.set_next_event(std::min(router_.agenda().seal(router_.now()), router_.seal()));
}

}  // namespace flitsim::engine::single_stage
