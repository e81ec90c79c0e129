#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/event_queue.h"
#include "switching/kernel/features.h"
#include "switching/kernel/state.h"

namespace flitsim::engine {

/// `send_flit` fills it in only if `Layout::flit_details`.
struct FlitDetail {
  /// How long it holds the link.
  Tick hold;
  /// Its packet, if either flag is set.
  PacketId packet = kNone;
  bool tail = false;
  /// Whether it is the last of the flits that its head awaits.
  bool awaited = false;
};

/// A flit's leading edge reaches a buffer.
template <class F>
struct FlitArrival {
  VcId vc = kNone;
  /// A router may send several flits in one event, and take some back with a count below 0.
  std::int32_t count = 1;
  [[no_unique_address]] IfGeneral<F, FlitDetail> extended;
};

struct CreditArrival {
  VcId vc = kNone;
  /// As `FlitArrival::count`.
  std::int32_t count = 1;
};

template <class F>
struct HeadArrival {
  FlitArrival<F> flit;
  PacketId packet = kNone;
};

/// A buffer's timer. It wakes the VC, after moving it to `stage` unless that is `idle`.
struct Timer {
  VcId vc = kNone;
  Stage stage = Stage::idle;
};

/// A correction to `Vc::buffered`.
struct Arriving {
  VcId vc = kNone;
  std::int64_t flits = 0;
};

/// What one partition hands to another at the end of a window.
template <class F>
struct alignas(64) Mail {
  std::vector<Timed<HeadArrival<F>>> heads;
  std::vector<Timed<FlitArrival<F>>> bodies;
  std::vector<Timed<CreditArrival>> credits;
  std::vector<Timed<typename F::Signal>> signals;
  std::vector<PacketId> spent_packets;
  std::vector<TransferId> spent_transfers;
  bool used = false;
};

/// One partition's mail of one window.
template <class F>
struct Outbox {
  Mail<F>& to(std::uint32_t receiver) {
    if (!std::exchange(mail[receiver].used, true)) receivers.push_back(receiver);
    return mail[receiver];
  }

  /// For another window. Mail that has not been collected stays.
  void reopen() {
    std::erase_if(receivers, [&](std::uint32_t receiver) { return !mail[receiver].used; });
    first_due = kNever;
  }

  /// By receiver, and the receivers that have any.
  std::vector<Mail<F>> mail;
  std::vector<std::uint32_t> receivers;
  Tick first_due = kNever;
};

/// A partition's pending events, with a queue for each type so that handlers run in tight loops.
template <class F>
struct Agenda {
  EventQueue<HeadArrival<F>> heads;
  EventQueue<FlitArrival<F>> bodies;
  EventQueue<CreditArrival> credits;
  EventQueue<Timer> timers;
  EventQueue<typename F::Signal> signals;

  /// Ends the instant at `now`, and returns the time of the next event.
  Tick seal(Tick now) {
    return std::min({heads.seal(now), bodies.seal(now), credits.seal(now), timers.seal(now),
                     signals.seal(now)});
  }
};

}  // namespace flitsim::engine
