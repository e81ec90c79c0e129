#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "routing/routing.h"
#include "switching/kernel/fabric.h"
#include "switching/routers/single_stage/fast_forward/followers.h"
#include "switching/routers/single_stage/fast_forward/train.h"
#include "switching/routers/single_stage/missed_links.h"

namespace flitsim::engine::single_stage {

/// Whether a message's packets can follow each other at equal intervals.
inline bool forms_convoys(const NetworkSetup& setup, const Layout& layout) {
  const Framing& framing = setup.framing;
  return setup.fast_forward.convoys && framing.packets(setup.largest_message) > 2 &&
         framing.first_packet(setup.largest_message) >= framing.flit &&
         layout.longest <= std::numeric_limits<std::int32_t>::max() && !layout.holds_path &&
         !setup.multicast && !setup.endpoint_queues && !setup.report_every_packet &&
         (!layout.uniform || layout.varied || setup.routing->deterministic());
}

/// A train that takes a message's later packets along is a convoy. This is its sending end.
///
/// The packets leave at equal intervals, and take turns at the VCs of the input and of the output.
/// The router sees one packet, which holds the link for as long as they all take. Whenever the
/// train is settled, that packet is moved to the two VCs whose turn it is.
template <class Router, class F>
class Convoys {
 public:
  Convoys(Router& router, Streams<Router, F>& streams, Followers<Router, F>& followers)
      : router_(router), streams_(streams), followers_(followers) {}

  /// How many packets could follow the front one in its own buffer. They are as long as it is.
  std::int64_t followers(VcId id);
  /// Whether it has some, and they have no rival for their input.
  bool may_lead(VcId id) {
    return followers(id) > 0 &&
           router_.input(router_.link_of(id)).awake == router_.bit(router_.index_of(id));
  }
  /// The head, which may lead, is about to be sent as this train. Makes it a convoy, and returns
  /// whether they can keep to that, given room beyond the link.
  bool plan(SwitchRequest head, Train& train);
  /// The head has left. Its record goes with it, and the buffer keeps a copy.
  void begin(Train& train);
  /// The stream has counted so many more beats. Returns how many followers have begun with them.
  std::int64_t count_sent(Train& train, std::int64_t sent);
  /// The buffers whose followers it holds have nothing to wake for.
  void ignore_wakes(const Train& train) {
    if (!train.holds_followers) return;
    router_.input(router_.link_of(train.vc)).awake &=
        static_cast<F::Mask>(~train.in.vcs | router_.bit(router_.index_of(train.vc)));
  }
  /// No further follower will begin, so those in other buffers go by themselves.
  void release_followers(Train& train);
  /// A tail has left, and ends at `end`, but the router has yet to hear of it. The next packet of
  /// the buffer starts at `next`, without a wait.
  void report_passed(VcId id, Tick end, Tick next) {
    if (!router_.setup().report_hops) return;
    router_.report_hop(id, router_.vc(id).out, end, end);
    router_.fabric().hop_times[id] = {.ready = next, .start = next};
  }

 private:
  bool is_terminal(VcId id) const { return router_.is_terminal(router_.link_of(id)); }
  std::int64_t followers_in_turn(Turns buffers);
  bool flights_are_equal(Turns out) const;
  void move_packet(Train& train, VcId from, VcId to);

  Router& router_;
  Streams<Router, F>& streams_;
  Followers<Router, F>& followers_;
};

template <class Router, class F>
inline std::int64_t Convoys<Router, F>::followers(VcId id) {
  if (F::kVaried && router_.front(id).has_choice) return 0;
  if (!is_terminal(id)) {
    const auto* series = followers_.next_in(id);
    return series == nullptr || series->behind_stranger ? 0 : series->packets;
  }
  const NetworkSetup& setup = router_.setup();
  const Words unsent = router_.injection().source(id).unsent;
  if (unsent < *setup.framing.packet) return 0;
  const Message& message = router_.front_message(id);
  if (setup.routing->starts(message.source, message.destination) > 1) return 0;
  // No count of a VC may overflow.
  const std::int64_t most =
      std::numeric_limits<typename F::Count>::max() / 4 / router_.front(id).flits;
  return std::min(unsent / *setup.framing.packet, most);
}

/// Followers that arrive no sooner than they could leave keep their interval, provided that the
/// head has not waited: they would otherwise catch up with it, or from another buffer be its
/// rivals. Followers that come faster queue in one buffer, and leave one header delay apart.
template <class Router, class F>
bool Convoys<Router, F>::plan(SwitchRequest head, Train& train) {
  const auto [from, to] = head;
  FlitStream& stream = train.stream;
  const std::int64_t flits = router_.layout().longest;
  const Tick delay = is_terminal(to) ? Tick{0} : router_.setup().timing.header_delay;
  const Tick least_period = stream.interval * (flits - 1) + stream.tail_hold + delay;
  Tick period = least_period;
  train.in = {from, 1, router_.bit(router_.index_of(from))};
  const VcMask allowed = router_.routes().allowed(router_.vc(from));
  train.out = {to, std::popcount(allowed), allowed};
  std::int64_t packets = followers(from);
  if (!is_terminal(from)) {
    const auto& series = *followers_.next_in(from);
    train.in = series.turns;
    period = Tick{series.period.count / train.in.count};
    const bool has_waited = router_.now() != router_.front(from).arrived + delay;
    if (train.in.count > 1) {
      if (has_waited || period < least_period) return false;
      packets = followers_in_turn(train.in);
    }
    if (has_waited && period > least_period) return false;
    period = std::max(period, least_period);
  }
  // A flow control may ask for more room of a packet that changes its VCs.
  const VcMask common = train.in.vcs & train.out.vcs;
  if (common != 0 && common != train.in.vcs && router_.setup().flow_control->adds_room()) {
    return false;
  }
  const bool is_even = period == stream.interval * flits && train.out.count == 1;
  if (!is_even && !flights_are_equal(train.out)) return false;

  // The event for a tail cannot be withdrawn, so those of convoys that are cut must not pile up.
  constexpr std::int64_t kFirstFollowers = 4096;
  constexpr std::int64_t kGrowth = 64;
  packets =
      std::min({packets, kFirstFollowers + kGrowth * train.packets_passed, kLastTick / period});
  if (packets < std::max(train.in.count, train.out.count)) return false;
  stream.period = period;
  stream.flits = static_cast<std::int32_t>(flits);
  stream.skipped = 1;
  stream.limit += flits * packets;
  return true;
}

/// The head is on time, so none of its followers has moved up. 0 if other packets are among them.
template <class Router, class F>
std::int64_t Convoys<Router, F>::followers_in_turn(Turns buffers) {
  std::int64_t packets = 0;
  bool are_alone = true;
  for_each_turn(router_, buffers, [&](int turn, VcId id) {
    are_alone = are_alone && (turn == 0 || router_.vc(id).front == kNone);
    if (are_alone) packets += followers_.next_in(id)->packets;
  });
  return are_alone ? packets : 0;
}

/// A packet that ends at the next router skips its latency. It could overtake the signals of a
/// convoy that does not, unless one VC is busy all the time.
template <class Router, class F>
bool Convoys<Router, F>::flights_are_equal(Turns out) const {
  bool equal = true;
  if constexpr (F::kFlights) {
    const Timing& timing = router_.setup().timing;
    const LinkId link = router_.link_of(out.first);
    if (timing.switch_latency == Tick{0} || router_.is_terminal(link)) return true;
    if (router_.graph().target(Channel{link}).index >= router_.graph().nodes()) return true;
    const Tick flight = flight_time(timing, router_.timing(link));
    equal = router_.flight(out.first) == flight;
    for_each_turn(router_, out, [&](int /*turn*/, VcId id) {
      equal = equal && router_.vc(id).sent.clear_at <= router_.now() + flight;
    });
  }
  return equal;
}

template <class Router, class F>
void Convoys<Router, F>::begin(Train& train) {
  train.holds_followers = train.in.count > 1;
  for_each_turn(router_, train.in, [&](int turn, VcId id) {
    if (turn > 0) followers_.hold(id);
  });
  if constexpr (F::kFlights) {
    for_each_turn(router_, train.out, [&](int /*turn*/, VcId id) {
      router_.vc(id).sent.flight = router_.flight(train.out.first);
    });
  }
  Vc<F>& buffer = router_.vc(train.in.first);
  if (is_terminal(buffer.out)) return;
  const PacketId copy = router_.copy_packet(buffer.front);
  router_.packet(copy).destination = kStaysBehind;
  if (buffer.back == buffer.front) buffer.back = copy;
  buffer.front = copy;
}

template <class Router, class F>
std::int64_t Convoys<Router, F>::count_sent(Train& train, std::int64_t sent) {
  const FlitStream& stream = train.stream;
  const std::int64_t flits = stream.flits;
  const std::int64_t before = stream.counted - sent;
  const std::int64_t packet = stream.counted / flits;
  const std::int64_t begun = packet - before / flits;
  VcId from = train.vc;
  VcId to = router_.vc(from).out;
  const Packet<F>& front = router_.front(from);
  const std::int64_t tails = (stream.counted + 1) / flits - (before + 1) / flits;
  router_.output(router_.link_of(to)).carried -=
      (router_.flit_words() - Words{front.tail_words}) * tails;
  if (begun > 0) {
    // After a gap, the last of those that have passed is a hop of its own.
    const Tick packet_time = stream.interval * (flits - 1) + stream.tail_hold;
    const bool splits = begun > 1 && stream.period > packet_time;
    for (std::int64_t next = splits ? packet - 1 : packet; next <= packet; ++next) {
      report_passed(from, stream.beat(next * flits - 2).tick + stream.tail_hold,
                    stream.beat(next * flits - 1).tick);
    }
    router_.count_allocations(static_cast<std::size_t>(begun));
    if (is_terminal(from)) router_.injection().skip_packets(from, begun);
    if (is_terminal(to)) router_.ejection().take_in(front, begun);
  }

  const Shares left_before(before, flits, train.in.count);
  const Shares left(stream.counted, flits, train.in.count);
  for_each_turn(router_, train.in, [&, present = packet % train.in.count](int turn, VcId id) {
    router_.vc(id).buffered -= static_cast<F::Count>(left.beats(turn) - left_before.beats(turn));
    if (turn == present) from = id;
    const std::int64_t heads = left.heads(turn) - left_before.heads(turn);
    if (heads == 0 || is_terminal(id)) return;
    followers_.count_off(id, heads);
    followers_.drop_if_spent(id);
    if (MissedLinks::Count* missed = router_.missed_links().find(id)) *missed = {};
  });
  const Shares entered_before(before, flits, train.out.count);
  const Shares entered(stream.counted, flits, train.out.count);
  for_each_turn(router_, train.out, [&, present = packet % train.out.count](int turn, VcId id) {
    streams_.count_entered(id, entered.beats(turn) - entered_before.beats(turn));
    if (is_terminal(id)) router_.vc(id).credits = Fabric<F>::kEndlessCredits;
    if (turn == present) to = id;
  });
  move_packet(train, from, to);
  train.packets_passed = packet;
  router_.vc(from).remaining = static_cast<F::Count>(flits - 1 - stream.counted % flits);
  return begun;
}

template <class Router, class F>
void Convoys<Router, F>::move_packet(Train& train, VcId from, VcId to) {
  const VcId left = std::exchange(train.vc, from);
  Vc<F>& old = router_.vc(left);
  if (from == left && to == old.out) return;
  router_.free_vc(old.out, router_.now());
  Vc<F>& buffer = router_.vc(from);
  buffer.front = std::exchange(old.front, kNone);
  router_.hold_vc(from, to);
  if (from == left) return;

  router_.packet(buffer.front).next = buffer.back;
  if (buffer.back == kNone) buffer.back = buffer.front;
  if (old.back == buffer.front) old.back = kNone;
  old.stage = Stage::idle;
  followers_.drop_if_spent(left);
  buffer.vc_class = old.vc_class;
  Input<F>& in = router_.input(router_.link_of(from));
  if constexpr (F::kGeneral) {
    buffer.extended.awaited_at = old.extended.awaited_at;
    buffer.extended.allowed = old.extended.allowed;
    buffer.extended.room = old.extended.room;
    if (router_.layout().holds_link) in.general.allowed = router_.bit(router_.index_of(from));
  }
  in.awake |= router_.bit(router_.index_of(from));
  router_.move_input_arbiter(from);
  router_.set_last_winner(router_.wire(router_.link_of(to)), from);
  if (router_.setup().report_hops) {
    router_.fabric().hop_times[from] = std::exchange(router_.fabric().hop_times[left], {});
  }
}

template <class Router, class F>
void Convoys<Router, F>::release_followers(Train& train) {
  ignore_wakes(train);
  if (!std::exchange(train.holds_followers, false)) return;
  for_each_turn(router_, train.in, [&](int /*turn*/, VcId id) { followers_.release(id); });
}

}  // namespace flitsim::engine::single_stage
