#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "switching/routers/input_buffered.h"

namespace flitsim::engine::deflection {

/// Every flit travels in a `Packet` record of its own. The record of its packet collects the flits
/// at the destination.
struct Features : General {
  struct PacketState {
    // Of a flit.

    /// The least goes first: minus the priority, the time of creation, the message's id, and the
    /// numbers of the packet and of the flit.
    std::tuple<int, Tick, std::uint64_t, std::int64_t, std::int64_t> rank;
    PacketId whole = kNone;
    /// The link that it came by, or its injection port.
    LinkId came_by = kNone;
    /// Whether it has skipped the switch latency, so as to leave by an ejection port.
    bool early = false;

    // Of a packet, at its destination.

    Count ejected = 0;
    /// Over its flits, the payload times the links crossed.
    double word_hops = 0;
    Tick last_end;
  };
};

/// A router works in slots of one flit time. At the start of each it gives an output to every flit
/// that it has, and then lets its node inject. An input brings one flit in a slot, and there are as
/// many outputs as inputs, so no flit is left over.
///
/// Its only buffers are the source queues.
class Deflection final : public InputBufferedRouter<Deflection, Features> {
  using Flit = Packet<Features>;

 public:
  struct Switch {
    Tick slot_end;
    Tick alarm;
    /// The flits for the next slot, by rank and chained by `Packet::next`.
    PacketId first = kNone;
    bool woken = false;
  };
  struct Shared {
    /// By vertex.
    std::vector<Switch> switches;
  };

  Deflection(const PartitionSetup<Features>& given, Shared& shared);

  void receive_head(const HeadArrival<Features>& arrival);
  void inject(VcId queue);
  /// Wakes the router that the VC leads to.
  void wake(VcId id);
  void step();
  RouterActivity activity() const { return activity_; }
  std::int64_t flit_visits() const { return activity_.crossbar_traversals; }

 private:
  void run_slot(Vertex at);
  void inject_flit(Vertex at, LinkId port);
  PacketId make_flit(VcId queue);
  bool place(Vertex at, PacketId id);
  LinkId free_ejection_port(Vertex at) const;
  LinkId random_free_link(Vertex at, const Flit& flit);
  Tick occupy(Vertex at, LinkId link, Flit& flit);
  void send(Vertex at, LinkId link, PacketId id);
  void eject(Vertex at, LinkId port, PacketId id);

  bool is_free(LinkId link) const { return output(link).busy_until <= now(); }
  /// It adds nothing to a buffer.
  HeadArrival<Features> arrival_of(PacketId id) const {
    return {{.vc = vc_of(packet(id).came_by, 0), .count = 0}, id};
  }
  static std::int64_t number_of(const Flit& flit) { return std::get<4>(flit.rank); }
  auto rank_at(VcId queue) const {
    const Message& message = front_message(queue);
    return std::tuple(-priority_of(queue).level, message.created, message.id,
                      front(queue).trail.number, front(queue).flits - vc(queue).remaining);
  }

  std::vector<Switch>& switches_;
  const Routing& routing_;
  Tick tw_;
  Tick slot_;
  Tick latency_;
  bool reporting_;
  RouterActivity activity_;
  std::vector<Vertex> woken_;
  Candidates candidates_;
  std::vector<LinkId> free_links_;
};

inline Deflection::Deflection(const PartitionSetup<Features>& given, Shared& shared)
    : InputBufferedRouter(given),
      switches_(shared.switches),
      routing_(*setup().routing),
      tw_(setup().timing.base.tw),
      slot_(tw_ * flit_words().count),
      latency_(router_latency(setup())),
      reporting_(setup().report_flits) {
  agenda().timers.add_lane(slot_);
  for (const LinkTiming& link : setup().timing.links) {
    for (const Tick extra : {latency_, Tick{0}}) agenda().heads.add_lane(link.th + extra);
  }
}

inline void Deflection::receive_head(const HeadArrival<Features>& arrival) {
  Flit& flit = packet(arrival.packet);
  flit.arrived = now();
  PacketId* place = &switches_[input(flit.came_by).vertex.index].first;
  while (*place != kNone && packet(*place).rank < flit.rank) place = &packet(*place).next;
  flit.next = std::exchange(*place, arrival.packet);
  wake(arrival.flit.vc);
}

inline void Deflection::inject(VcId queue) {
  Packet<Features>& whole = packet(vc(queue).front = injection().fill(queue));
  vc(queue).remaining = whole.flits;
  whole.ejected = 0;
  whole.word_hops = 0;
  whole.last_end = Tick{0};
  wake(queue);
}

inline void Deflection::wake(VcId id) {
  const Vertex at = input(link_of(id)).vertex;
  if (!std::exchange(switches_[at.index].woken, true)) woken_.push_back(at);
}

inline void Deflection::step() {
  for (const Vertex at : woken_) {
    Switch& router = switches_[at.index];
    router.woken = false;
    if (router.slot_end <= now()) run_slot(at);
    const VcId first_queue = vc_of(fabric().first_terminal(at), 0);
    bool has_more = router.first != kNone;
    for (LinkId port = link_of(first_queue); port < fabric().end_terminal(at); ++port) {
      for (std::uint32_t index = 0; index < setup().queues; ++index) {
        has_more = has_more || vc(vc_of(port, index)).front != kNone;
      }
    }
    if (has_more && std::exchange(router.alarm, router.slot_end) != router.slot_end) {
      wake_at(router.slot_end, first_queue);
    }
  }
  woken_.clear();
}

inline void Deflection::run_slot(Vertex at) {
  // A flit is left over only where a switch latency that it skipped puts it out of step.
  for (PacketId* first = &switches_[at.index].first; *first != kNone;) {
    const PacketId behind = packet(*first).next;
    if (place(at, *first)) {
      *first = behind;
    } else {
      first = &packet(*first).next;
    }
  }
  for (LinkId port = fabric().first_terminal(at); port < fabric().end_terminal(at); ++port) {
    inject_flit(at, port);
  }
}

inline void Deflection::inject_flit(Vertex at, LinkId port) {
  VcId queue = kNone;
  for (std::uint32_t index = 0; index < setup().queues; ++index) {
    const VcId other = vc_of(port, index);
    if (vc(other).front == kNone) continue;
    if (queue == kNone || rank_at(other) < rank_at(queue)) queue = other;
  }
  if (queue == kNone) return;
  const PacketId id = make_flit(queue);
  const Tick end = now() + tw_ * packet(id).tail_words;
  if (!place(at, id)) {
    free_packet(id);
    return;
  }
  if (--vc(queue).remaining > 0) return;
  vc(queue).front = kNone;
  if (injection().end_packet(queue, end)) injection().call_source(at, end);
}

/// Its `tail_words` are its own words.
inline PacketId Deflection::make_flit(VcId queue) {
  const PacketId id = new_packet();
  Flit& flit = packet(id);
  const Packet<Features>& whole = front(queue);
  flit.rank = rank_at(queue);
  flit.whole = vc(queue).front;
  flit.came_by = link_of(queue);
  flit.early = false;
  flit.state = whole.state;
  flit.random_bits = scramble(whole.random_bits + static_cast<std::uint64_t>(number_of(flit)));
  flit.arrived = whole.arrived;
  flit.waited = flit.source_wait = Tick{0};
  flit.tail_words = front_words(vc(queue)).count;
  flit.destination = whole.destination;
  flit.transfer = whole.transfer;
  flit.hops = 0;
  flit.trail.path.clear();
  return id;
}

/// Sends the flit on. Returns false if no output is free.
inline bool Deflection::place(Vertex at, PacketId id) {
  Flit& flit = packet(id);
  const Header header{at, flit.destination, flit.state};
  if (header.arrived()) {
    if (const LinkId port = free_ejection_port(at); port != kNone) {
      eject(at, port, id);
      return true;
    }
    if (flit.hops == 0) return false;
    // It must pass through the router after all.
    if (std::exchange(flit.early, false) && flit.arrived + latency_ > now()) {
      agenda().heads.push(now(), flit.arrived + latency_ - now(), arrival_of(id));
      return true;
    }
  } else {
    candidates_.clear();
    routing_.route(header, candidates_);
    const LinkId port_zero = input(flit.came_by).port_zero;
    // An escape route need not lead closer, and nothing here can deadlock.
    bool has_other = false;
    for (const Candidate& hop : candidates_.all()) has_other = has_other || !hop.escape;
    for (const Candidate& hop : candidates_.all()) {
      if ((hop.escape && has_other) || !is_free(port_zero + hop.port.index)) continue;
      flit.state = hop.state;
      send(at, port_zero + hop.port.index, id);
      return true;
    }
  }
  const LinkId link = random_free_link(at, flit);
  if (link == kNone) return false;
  // It goes on as if it had set out from there.
  const Vertex next = input(link).vertex;
  flit.state = next == flit.destination ? 0 : routing_.start(next, flit.destination, 0);
  send(at, link, id);
  return true;
}

inline LinkId Deflection::free_ejection_port(Vertex at) const {
  for (LinkId port = fabric().first_terminal(at); port < fabric().end_terminal(at); ++port) {
    if (is_free(port)) return port;
  }
  return kNone;
}

inline LinkId Deflection::random_free_link(Vertex at, const Flit& flit) {
  free_links_.clear();
  for (Port port; port.index < graph().degree(at); ++port.index) {
    const Channel channel = graph().channel(at, port);
    if (is_free(channel.index) && !graph().failed(channel)) free_links_.push_back(channel.index);
  }
  if (free_links_.empty()) return kNone;
  return free_links_[scale_below(RouteComputation<Features>::bits_for_hop(flit),
                                 free_links_.size())];
}

/// Gives the output to the flit for this slot, and returns when the flit ends.
inline Tick Deflection::occupy(Vertex at, LinkId link, Flit& flit) {
  const Tick end = now() + tw_ * flit.tail_words;
  output(link).busy_until = switches_[at.index].slot_end = now() + slot_;
  output(link).carried += Words{flit.tail_words};
  ++activity_.crossbar_traversals;
  if (setup().report_hops) {
    observer().forwarded(
        thread(), {transfer(flit.transfer).message, at, channel_of(vc_of(flit.came_by, 0)),
                   channel_of(vc_of(link, 0)), flit.hops == 0 ? now() : flit.arrived, now(), end});
  }
  count_hop(flit, vc_of(link, 0), now() - flit.arrived);
  return end;
}

inline void Deflection::send(Vertex at, LinkId link, PacketId id) {
  Flit& flit = packet(id);
  const Tick end = occupy(at, link, flit);
  ++activity_.link_traversals;
  flit.came_by = link;
  flit.early = input(link).vertex == flit.destination;
  const Tick flight = timing(link).th + (flit.early ? Tick{0} : latency_);
  if (reporting_) {
    const bool is_tail = number_of(flit) + 1 == packet(flit.whole).flits;
    reporting_ = observer().crossed(
        thread(), {transfer(flit.transfer).message.id, Channel{link}, 0, number_of(flit) == 0,
                   is_tail, now(), end, now() + flight, flit.transfer});
  }
  send_across(vc_of(link, 0), flight, arrival_of(id));
}

/// A packet's path is the shortest that one of its flits took, and its waits are those of its head.
inline void Deflection::eject(Vertex at, LinkId port, PacketId id) {
  Flit& flit = packet(id);
  Packet<Features>& whole = packet(flit.whole);
  whole.last_end = std::max(whole.last_end, occupy(at, port, flit));
  if (number_of(flit) == 0) {
    whole.waited = flit.waited;
    whole.source_wait = flit.source_wait;
  }
  if (whole.ejected == 0 || flit.hops < whole.hops) {
    whole.hops = flit.hops;
    whole.trail.path = flit.trail.path;
  }
  const Count header = setup().framing.header.count;
  const Count up_to_end = flit_words().count * number_of(flit) + flit.tail_words;
  whole.word_hops +=
      static_cast<double>(std::clamp<Count>(up_to_end - header, 0, flit.tail_words)) *
      static_cast<double>(flit.hops);
  if (++whole.ejected == whole.flits) {
    const Count payload = flit_words().count * (whole.flits - 1) + whole.tail_words - header;
    transfer(whole.transfer).extra_word_hops +=
        whole.word_hops - static_cast<double>(payload) * static_cast<double>(whole.hops);
    ejection().reserve(1);
    ejection().eject_if(true, flit.whole, whole.last_end);
  }
  free_packet(id);
}

}  // namespace flitsim::engine::deflection
