#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "routing/routing.h"
#include "switching/routers/single_stage/fast_forward/streams.h"

namespace flitsim::engine::single_stage {

/// Whether a message's packets can follow each other without a gap.
inline bool forms_convoys(const NetworkSetup& setup, const Layout& layout) {
  const Framing& framing = setup.framing;
  return setup.fast_forward.convoys && framing.packets(setup.largest_message) > 2 &&
         framing.first_packet(setup.largest_message).count % framing.flit.count == 0 &&
         setup.timing.header_delay == Tick{0} && !layout.holds_path && !setup.multicast &&
         !setup.endpoint_queues && !setup.report_every_packet &&
         (!layout.uniform || layout.varied || setup.routing->deterministic());
}

/// A train that takes a message's later packets along is a convoy. This keeps their records.
///
/// Only the first packet has one. In each buffer, one more record behind it stands for all that
/// follow. If they go on as a convoy, they are counted off that record. If not, each is given a
/// record of its own when it reaches the front, and is a packet like any other.
template <class Router, class F>
class Convoys {
 public:
  explicit Convoys(Router& router) : router_(router) {}

  // The sender, whose buffer `id` holds a VC.

  /// How many packets could follow the front one. They are as long as it is.
  std::int64_t followers(VcId id) const;
  /// The head has left with followers. Its record goes with it, and the buffer keeps a copy.
  void begin(VcId id);
  /// So many followers have begun to leave, the last of them at `start`.
  void count_begun(VcId id, std::int64_t packets, Tick start);
  /// The front packet's tail has left, and ends at `end`, but the router has yet to hear of it.
  void report_passed(VcId id, Tick end) {
    if (!router_.setup().report_hops) return;
    router_.report_hop(id, router_.vc(id).out, end, end);
    router_.fabric().hop_times[id].start = end;
  }

  // The receiver.

  /// The head has arrived, and is not yet routed. Returns the record of its followers.
  PacketId make_followers(VcId id, PacketId head, std::int64_t packets);
  /// The buffer's stream of flits has been cut from one limit to another.
  void drop_followers(VcId id, std::int64_t before, std::int64_t after);
  /// `next` is the first record in the buffer. Returns the packet that is now at the front, or
  /// `kNone` if none has arrived.
  PacketId first_packet(VcId id, PacketId next);
  /// Moves up the followers that have reached an empty buffer.
  void receive_followers();
  Tick seal() const { return arrivals_.next(); }

  /// The head has arrived with all of its packet behind it, back to back.
  void note_whole_packet(VcId id, Packet<F>& head) const;

 private:
  struct Arrival {
    VcId vc = kNone;
    PacketId followers = kNone;
  };

  bool is_source(VcId id) const { return router_.is_terminal(router_.link_of(id)); }
  Tick flit_time(VcId id) const {
    return router_.tw_of(router_.link_of(id)) * router_.flit_words().count;
  }
  PacketId copy_of(PacketId original) {
    const PacketId copy = router_.new_packet();
    router_.packet(copy) = router_.packet(original);
    return copy;
  }
  /// How many packets a record of several stands for. Only a message's first packet has a wait at
  /// the source, so that field is free for it.
  static std::int64_t& packets_in(Packet<F>& record) { return record.source_wait.count; }
  void count_off(VcId id, Packet<F>& record, std::int64_t packets) const {
    packets_in(record) -= packets;
    if constexpr (F::kVaried) record.trail.number += packets;
    record.arrived += flit_time(id) * (record.flits * packets);
  }
  void rotate_ejection_vc(VcId id, std::int64_t packets);

  Router& router_;
  EventHeap<Arrival> arrivals_;
};

template <class Router, class F>
inline std::int64_t Convoys<Router, F>::followers(VcId id) const {
  const Vc<F>& buffer = router_.vc(id);
  const Packet<F>& head = router_.front(id);
  if (F::kVaried && head.has_choice) return 0;
  if (!is_source(id)) {
    if (buffer.back == buffer.front) return 0;
    Packet<F>& behind = router_.packet(head.next);
    return behind.several ? packets_in(behind) : 0;
  }
  const NetworkSetup& setup = router_.setup();
  const Words unsent = router_.injection().source(id).unsent;
  if (unsent < *setup.framing.packet) return 0;
  const Message& message = router_.front_message(id);
  if (setup.routing->starts(message.source, message.destination) > 1) return 0;
  // No count of a VC may overflow.
  const std::int64_t most = std::numeric_limits<typename F::Count>::max() / 4 / head.flits;
  return std::min(unsent / *setup.framing.packet, most);
}

template <class Router, class F>
void Convoys<Router, F>::begin(VcId id) {
  Vc<F>& buffer = router_.vc(id);
  if (router_.is_terminal(router_.link_of(buffer.out))) return;
  const PacketId copy = copy_of(buffer.front);
  router_.packet(copy).destination = kStaysBehind;
  if (buffer.back == buffer.front) buffer.back = copy;
  buffer.front = copy;
}

template <class Router, class F>
void Convoys<Router, F>::count_begun(VcId id, std::int64_t packets, Tick start) {
  Vc<F>& buffer = router_.vc(id);
  const Packet<F>& front = router_.front(id);
  report_passed(id, start);
  buffer.remaining += static_cast<F::Count>(packets * front.flits);
  router_.count_allocations(static_cast<std::size_t>(packets));
  if (is_source(id)) {
    router_.injection().skip_packets(id, packets);
  } else {
    count_off(id, router_.packet(front.next), packets);
  }
  if (!router_.is_terminal(router_.link_of(buffer.out))) return;
  router_.ejection().take_in(front, packets);
  rotate_ejection_vc(id, packets);
}

/// Each packet has taken the next of its class's VCs, which were all free.
template <class Router, class F>
void Convoys<Router, F>::rotate_ejection_vc(VcId id, std::int64_t packets) {
  const Vc<F>& buffer = router_.vc(id);
  const LinkId port = router_.link_of(buffer.out);
  const typename F::Mask allowed = router_.routes().allowed(buffer);
  for (std::int64_t step = packets % std::popcount(allowed); step > 0; --step) {
    router_.free_vc(buffer.out, router_.now());
    router_.hold_vc(id,
                    router_.vc_of(port, router_.first_from(allowed, router_.output(port).next_vc)));
  }
}

template <class Router, class F>
PacketId Convoys<Router, F>::make_followers(VcId id, PacketId head, std::int64_t packets) {
  const PacketId made = copy_of(head);
  Packet<F>& record = router_.packet(made);
  record.first = false;
  record.several = true;
  packets_in(record) = packets + 1;
  count_off(id, record, 1);
  return made;
}

/// What is withdrawn has not arrived, so its record is the buffer's last.
template <class Router, class F>
void Convoys<Router, F>::drop_followers(VcId id, std::int64_t before, std::int64_t after) {
  const std::int64_t flits = router_.layout().longest;
  const std::int64_t dropped = before / flits - after / flits;
  if (dropped > 0) packets_in(router_.packet(router_.vc(id).back)) -= dropped;
}

template <class Router, class F>
PacketId Convoys<Router, F>::first_packet(VcId id, PacketId next) {
  while (router_.packet(next).several && packets_in(router_.packet(next)) == 0) {
    const PacketId spent = std::exchange(next, router_.packet(next).next);
    router_.free_packet(spent);
    if (spent == router_.vc(id).back) return kNone;
  }
  Packet<F>& record = router_.packet(next);
  if (!record.several) return next;
  if (record.arrived > router_.now()) {
    arrivals_.push_at(record.arrived, {id, next});
    return kNone;
  }
  const PacketId own = copy_of(next);
  Packet<F>& head = router_.packet(own);
  head.several = false;
  head.next = next;
  if constexpr (F::kVaried) {
    const Message& message = router_.transfer(head.transfer).message;
    head.random_bits = router_.injection().random_bits(message, head.trail.number);
  }
  note_whole_packet(id, head);
  count_off(id, record, 1);
  return own;
}

/// If they have been withdrawn, another packet may have come in their place.
template <class Router, class F>
inline void Convoys<Router, F>::receive_followers() {
  if (arrivals_.next() != router_.now()) return;
  for (const auto [id, record] : arrivals_.pop()) {
    if (packets_in(router_.packet(record)) > 0) {
      router_.promote(id, first_packet(id, record));
    } else {
      router_.free_packet(record);
    }
  }
}

template <class Router, class F>
inline void Convoys<Router, F>::note_whole_packet(VcId id, Packet<F>& head) const {
  const Layout& layout = router_.layout();
  if (!layout.awaits && layout.equal_speeds) return;
  const Tick tw = router_.tw_of(router_.link_of(id));
  Tick awaited_in = head.arrived + flit_time(id) * (head.flits - 1) + tw * head.tail_words;
  if constexpr (F::kGeneral) head.extended.tail_in = awaited_in;
  const Vertex at = router_.input(router_.link_of(id)).vertex;
  if (!layout.awaits || Header{at, head.destination, head.state}.arrived()) return;
  if constexpr (F::kGeneral) {
    if (head.extended.awaited == 0) return;
    head.extended.stored = true;
    awaited_in = std::min(awaited_in, head.arrived + flit_time(id) * head.extended.awaited);
  }
  head.arrived = awaited_in;
}

}  // namespace flitsim::engine::single_stage
