#pragma once

#include <algorithm>
#include <cstdint>

#include "switching/kernel/pool.h"
#include "switching/routers/single_stage/fast_forward/streams.h"

namespace flitsim::engine::single_stage {

/// The receiving end of a convoy. Only its first packet has a record. In each buffer, one more
/// record stands for all that follow. If they go on as a convoy, they are counted off that record.
/// If not, each is given a record of its own when it reaches the front, and is a packet like any
/// other.
///
/// A buffer whose next follower has yet to come is empty, and has their record as its `back`.
template <class Router, class F>
class Followers {
 public:
  /// What a record of several packets stands for. They arrive at equal intervals, the first of them
  /// at the record's `arrived`.
  struct Series {
    std::int64_t packets = 0;
    Tick period;
    /// The VCs that the convoy takes, from this one on.
    Turns turns;
    /// When the first is to move up in its empty buffer.
    Tick due = kNever;
    /// Whether the packet ahead of them in the buffer is not of their convoy.
    bool behind_stranger = false;
  };

  Followers(Router& router, Streams<Router, F>& streams) : router_(router), streams_(streams) {}

  /// The head of a train has arrived, and is not yet routed. Puts any followers in the other
  /// buffers, and returns the record of those for its own.
  PacketId on_leader(VcId id, PacketId head);
  /// The head has arrived with all of its packet behind it, back to back.
  void note_whole_packet(VcId id, Packet<F>& head) const;
  /// So many of the last followers will not come.
  void withdraw(VcId id, std::int64_t packets);
  /// `next` is the first record in the buffer. Returns the packet that is now at the front, or
  /// `kNone` if none has arrived.
  PacketId first_packet(VcId id, PacketId next);
  /// Moves up the followers that have reached an empty buffer.
  void receive();
  Tick seal() const { return arrivals_.next(); }

  // For a convoy that takes them on.

  /// The followers that are next in the buffer, or null. If it is empty, it must have had some.
  Series* next_in(VcId id);
  /// So many of those have begun to leave.
  void count_off(VcId id, std::int64_t packets) { count_off(record_in(id), packets); }
  /// Frees an empty buffer's record if it stands for no packets.
  void drop_if_spent(VcId id);
  /// Followers in an empty buffer stay out of the router's sight from `hold` until `release`.
  void hold(VcId id) { next_in(id)->due = kNever; }
  void release(VcId id);

 private:
  Packet<F>& record_in(VcId id) {
    const Vc<F>& buffer = router_.vc(id);
    return router_.packet(buffer.front == kNone ? buffer.back : router_.front(id).next);
  }
  /// Only a message's first packet has a wait at the source, so that field is free for this.
  static std::uint32_t slot_of(const Packet<F>& record) {
    return static_cast<std::uint32_t>(record.source_wait.count);
  }
  Series& series_of(const Packet<F>& record) { return series_[slot_of(record)]; }
  void count_off(Packet<F>& record, std::int64_t packets);
  void free(PacketId record);
  Tick flits_are_in(VcId id, const Packet<F>& head, std::int64_t flits) const;
  std::int64_t awaited(VcId id, const Packet<F>& head) const;

  Router& router_;
  Streams<Router, F>& streams_;
  Slots<Series> series_;
  EventHeap<std::uint32_t> arrivals_;
};

template <class Router, class F>
inline PacketId Followers<Router, F>::on_leader(VcId id, PacketId head) {
  if (streams_.last_announced(id).flits == 0) return kNone;
  const Turns turns = streams_.last_turns(id);
  PacketId own = kNone;
  for_each_turn(router_, turns, [&](int turn, VcId each) {
    const FlitStream& stream = streams_.last_announced(each);
    const std::int64_t packets = stream.heads_among(stream.limit);
    if (packets == 0) return;
    const PacketId made = router_.copy_packet(head);
    const std::uint32_t slot = series_.take();
    series_[slot] = {packets, stream.time_of(stream.flits), {each, turns.count, turns.vcs}};
    Packet<F>& record = router_.packet(made);
    record.first = false;
    record.several = true;
    record.source_wait = Tick{slot};
    record.arrived = turn == 0 ? router_.now() + series_[slot].period : stream.first.tick;
    if constexpr (F::kVaried) record.trail.number += turn == 0 ? turns.count : turn;
    if (turn == 0) {
      own = made;
    } else if (router_.vc(each).front != kNone) {
      series_[slot].behind_stranger = true;
      router_.enqueue(each, made);
    } else {
      router_.vc(each).back = made;
      release(each);
    }
  });
  return own;
}

/// When so many of the flits that follow the head back to back have wholly arrived.
template <class Router, class F>
inline Tick Followers<Router, F>::flits_are_in(VcId id, const Packet<F>& head,
                                               std::int64_t flits) const {
  const Words last = flits == head.flits ? Words{head.tail_words} : router_.flit_words();
  const Words words = router_.flit_words() * (flits - 1) + last;
  return head.arrived + router_.tw_of(router_.link_of(id)) * words.count;
}

/// The flits that must be in before the head goes on.
template <class Router, class F>
inline std::int64_t Followers<Router, F>::awaited(VcId id, const Packet<F>& head) const {
  const Vertex at = router_.input(router_.link_of(id)).vertex;
  if (!router_.layout().awaits || Header{at, head.destination, head.state}.arrived()) return 0;
  if constexpr (F::kGeneral) return head.extended.awaited;
  return head.flits;
}

template <class Router, class F>
inline void Followers<Router, F>::note_whole_packet(VcId id, Packet<F>& head) const {
  if (!router_.layout().awaits && router_.layout().equal_speeds) return;
  if constexpr (F::kGeneral) head.extended.tail_in = flits_are_in(id, head, head.flits);
  const std::int64_t flits = awaited(id, head);
  if (flits == 0) return;
  if constexpr (F::kGeneral) head.extended.stored = true;
  head.arrived = flits_are_in(id, head, flits);
}

/// What is withdrawn has not arrived, so its record is the buffer's last.
template <class Router, class F>
void Followers<Router, F>::withdraw(VcId id, std::int64_t packets) {
  if (packets == 0) return;
  series_of(router_.packet(router_.vc(id).back)).packets -= packets;
  drop_if_spent(id);
}

template <class Router, class F>
void Followers<Router, F>::drop_if_spent(VcId id) {
  Vc<F>& buffer = router_.vc(id);
  if (buffer.front != kNone || buffer.back == kNone || next_in(id)->packets > 0) return;
  free(std::exchange(buffer.back, kNone));
}

template <class Router, class F>
inline void Followers<Router, F>::free(PacketId record) {
  series_of(router_.packet(record)).due = kNever;
  series_.give_back(slot_of(router_.packet(record)));
  router_.free_packet(record);
}

template <class Router, class F>
inline auto Followers<Router, F>::next_in(VcId id) -> Series* {
  const Vc<F>& buffer = router_.vc(id);
  if (buffer.back == buffer.front) return nullptr;
  const Packet<F>& record = record_in(id);
  return record.several ? &series_of(record) : nullptr;
}

template <class Router, class F>
inline void Followers<Router, F>::count_off(Packet<F>& record, std::int64_t packets) {
  Series& series = series_of(record);
  series.packets -= packets;
  record.arrived += series.period * packets;
  if constexpr (F::kVaried) record.trail.number += packets * series.turns.count;
}

/// A head that awaits its flits moves up only just before they are in. The packet ahead of it, in
/// another buffer, can then still take it along.
template <class Router, class F>
PacketId Followers<Router, F>::first_packet(VcId id, PacketId next) {
  while (router_.packet(next).several && series_of(router_.packet(next)).packets == 0) {
    const PacketId spent = std::exchange(next, router_.packet(next).next);
    free(spent);
    if (spent == router_.vc(id).back) return kNone;
  }
  Packet<F>& record = router_.packet(next);
  if (!record.several) return next;
  series_of(record).behind_stranger = false;
  const std::int64_t flits = awaited(id, record);
  const Tick due = flits == 0 ? record.arrived : flits_are_in(id, record, flits) - Tick{1};
  if (due > router_.now()) {
    series_of(record).due = due;
    arrivals_.push_at(due, slot_of(record));
    return kNone;
  }
  const PacketId own = router_.copy_packet(next);
  Packet<F>& head = router_.packet(own);
  head.several = false;
  head.next = next;
  if constexpr (F::kVaried) {
    const Message& message = router_.transfer(head.transfer).message;
    head.random_bits = router_.injection().random_bits(message, head.trail.number);
  }
  note_whole_packet(id, head);
  count_off(record, 1);
  return own;
}

template <class Router, class F>
void Followers<Router, F>::release(VcId id) {
  const Vc<F>& buffer = router_.vc(id);
  if (buffer.front != kNone || buffer.back == kNone) return;
  router_.move_up_late(id, buffer.back);
}

template <class Router, class F>
inline void Followers<Router, F>::receive() {
  if (arrivals_.next() != router_.now()) return;
  for (const std::uint32_t slot : arrivals_.pop()) {
    if (series_[slot].due != router_.now()) continue;
    series_[slot].due = kNever;
    release(series_[slot].turns.first);
  }
}

}  // namespace flitsim::engine::single_stage
