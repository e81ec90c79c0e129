#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "core/event_queue.h"
#include "switching/engine/cadence.h"
#include "switching/engine/features.h"
#include "switching/engine/state.h"

namespace flitsim::engine {

struct FlitDetail {
  /// How long it holds the link: 0 for a probe.
  Tick hold;
  /// The packet that it ends, if it is a tail.
  PacketId ends = kNone;
};

/// A flit's leading edge reaches a buffer.
template <class F>
struct FlitArrival {
  VcId vc = kNone;
  /// More than 1 for a burst, and less than 0 for the flits that a burst did not send after all.
  std::int32_t count = 1;
  [[no_unique_address]] IfGeneral<F, FlitDetail> rare;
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

/// The start or the end of a train, travelling like the flits or the credits that it stands for.
struct TrainSignal {
  /// At the end, `counted` is the number of beats that there were.
  Cadence cadence;
  VcId vc = kNone;
  bool credits = false;
  bool starts = false;
};

/// A buffer's timer. It rouses the VC, after moving it to `stage` unless that is `idle`.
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
  std::vector<Timed<TrainSignal>> signals;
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
  /// Inputs that become free to bid.
  EventQueue<LinkId> resumes;
  EventQueue<Timer> timers;
  /// Buffers whose burst reaches its tail, unless it has been cut.
  EventQueue<VcId> burst_tails;
  /// Packets whose trailing edge passes the ejection port.
  EventQueue<PacketId> ejections;
  EventHeap<TrainSignal> signals;
  /// Nodes to ask for a message.
  EventHeap<Node> sources;
  /// For closed-loop workloads: messages whose last word leaves, and the workload's own alarms.
  EventHeap<Message> departures;
  EventHeap<Tick> alarms;

  /// Ends the instant at `now`, and returns the time of the next event.
  Tick seal(Tick now) {
    return std::min({heads.seal(now), bodies.seal(now), credits.seal(now), resumes.seal(now),
                     timers.seal(now), burst_tails.seal(now), ejections.seal(now), signals.next(),
                     sources.next(), departures.next(), alarms.next()});
  }
};

}  // namespace flitsim::engine
