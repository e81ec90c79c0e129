#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "switching/routers/single_stage/fast_forward/streams.h"

namespace flitsim::engine::single_stage {

/// A shorter run of flits that a rival could cut is cheaper as single events.
inline constexpr std::int64_t kShortestTrain = 12;

/// The flits that an input sends at equal intervals, as a stream and without requests.
///
/// A *whole* train starts with a head and is announced up to a tail. An *open* one starts after any
/// other flit, and is cut before the tail.
struct Train {
  bool is_whole() const { return stream.has_tail(); }
  bool is_convoy() const { return stream.flits > 0; }

  FlitStream stream;
  /// The buffer that it started from and the VC that it took. A convoy may take others in turn.
  Turns in;
  Turns out;
  /// The wake-up that is pending for the first beat that is not yet sure.
  Tick alarm;
  /// The buffer that it sends from, as of when it was last settled.
  VcId vc = kNone;
  /// Its place among the trains that are running.
  std::uint32_t position = 0;
  /// How many more convoys must be sure of a follower to start, since the last one took none along.
  int doubts = 0;
  /// Whether a convoy keeps followers in other buffers from moving up.
  bool holds_followers = false;
  /// The followers that the input's last convoy took along.
  std::int64_t packets_passed = 0;
};

/// Says which trains are worth starting, and proves for some beats ahead that each is exactly when,
/// and as long as, its flit would have gone by itself. The train has no rival, and is settled.
template <class Router, class F>
class TrainProof {
 public:
  TrainProof(Router& router, Streams<Router, F>& streams) : router_(router), streams_(streams) {}

  /// The buffer has just sent a flit. Guesses that the next will follow at the pace of whichever
  /// supply has run out, or else back to back, and returns whether a train is likely to last.
  bool plan_open(VcId from, bool back_to_back, FlitStream& stream);
  /// The head is about to be sent. Returns whether its packet can follow back to back, as far as
  /// the router has a say. If the packet holds its link, nothing can then stop it.
  bool plan_whole(SwitchRequest head, FlitStream& stream);
  /// Whether all of the head's packet is there or announced, and whether it has room beyond the
  /// link.
  bool is_promised(VcId id) const {
    const Vc<F>& buffer = router_.vc(id);
    if (buffer.buffered >= buffer.remaining) return true;
    const FlitStream& coming = streams_.last_announced(id);
    return buffer.flit_stream && coming.has_tail() &&
           buffer.buffered + coming.left() >= buffer.remaining;
  }
  bool has_room_for_all(SwitchRequest head) const {
    const Vc<F>& buffer = router_.vc(head.from);
    return router_.routes().room(buffer) >= buffer.remaining ||
           router_.is_terminal(router_.link_of(head.to));
  }

  /// When the open train must be looked at again, or nothing if it must stop now.
  std::optional<Tick> open_until(const Train& train);
  /// How many of a whole train's beats are sure.
  std::int64_t sure_whole_beats(const Train& train);
  /// The same for a convoy's beats after those of the packet at the front of this buffer.
  std::int64_t sure_follower_beats(const Train& train, VcId from);
  /// A quick test that the packet after the head would find no room in their only VC.
  bool lacks_room_for_follower(SwitchRequest head) {
    const Vc<F>& buffer = router_.vc(head.from);
    const Supply room = streams_.credits(head.to);
    return room.coming == nullptr && std::has_single_bit(router_.routes().allowed(buffer)) &&
           room.at_hand - buffer.remaining < router_.routes().room(buffer);
  }

 private:
  /// A train with less in hand and nothing announced seldom lasts.
  static constexpr std::int64_t kGoodSupply = 4;

  /// Small buffers that cannot cover their credit loop would cut every train short.
  bool covers_credit_loop(SwitchRequest way, Tick interval) const {
    const LinkTiming& link = router_.pace(way.from, way.to);
    const std::int64_t slots = router_.buffer_slots(router_.link_of(way.to));
    return slots >= kShortestTrain || (link.th + link.credit_delay) / interval <= slots;
  }
  bool arrives_in_time(SwitchRequest head, const FlitStream& stream);
  std::int64_t sure_open_beats(const Train& train, const Supply& coming, const Supply& room);

  Router& router_;
  Streams<Router, F>& streams_;
};

template <class Router, class F>
bool TrainProof<Router, F>::plan_open(VcId from, bool back_to_back, FlitStream& stream) {
  const VcId to = router_.vc(from).out;
  const Tick now = router_.now();
  const Tick end = router_.input(router_.link_of(from)).free_at;
  stream = {.first = {end}, .interval = end - now, .hold = end - now};
  // Where the buffer only just covers the credit loop, one end has to start on trust.
  constexpr typename F::Count kTrustEvery = 32;
  const bool trusting = router_.vc(from).remaining % kTrustEvery == 0;
  bool paced = false;
  for (const Supply& supply : {streams_.flits(from), streams_.credits(to)}) {
    if (supply.has_pattern()) return false;
    if (supply.coming == nullptr && supply.at_hand < kGoodSupply && !trusting) return false;
    if (supply.at_hand > 0 || supply.coming == nullptr) continue;
    const Instant next = supply.coming->next();
    if (next < stream.first) continue;
    if (next.tick - now != supply.coming->interval) return false;
    stream.first = next;
    stream.interval = supply.coming->interval;
    paced = true;
  }
  return (paced || back_to_back) && covers_credit_loop({from, to}, stream.interval);
}

template <class Router, class F>
inline bool TrainProof<Router, F>::plan_whole(SwitchRequest head, FlitStream& stream) {
  const Layout& layout = router_.layout();
  const Vc<F>& buffer = router_.vc(head.from);
  const Tick tw = router_.tw_between(head.from, head.to);
  const Tick flit_time = tw * router_.flit_words().count;
  stream.first = {router_.now() + flit_time};
  stream.interval = stream.hold = flit_time;
  stream.counted = 0;
  stream.limit = buffer.remaining - 1;
  stream.tail_hold = tw * router_.front(head.from).tail_words;
  stream.flits = 0;
  stream.period = Tick{0};

  if (layout.holds_link) {
    return is_promised(head.from) && has_room_for_all(head) &&
           (layout.equal_speeds || arrives_in_time(head, stream));
  }
  const typename F::Mask untaken =
      router_.output(router_.link_of(head.to)).free_vcs | router_.bit(router_.index_of(head.to));
  if (!is_promised(head.from) || untaken != router_.fabric().class_vcs[kAnyVc]) return false;
  const Supply room = streams_.credits(head.to);
  return (room.at_hand > kGoodSupply || (room.coming != nullptr && !room.has_pattern())) &&
         covers_credit_loop(head, flit_time);
}

/// Both streams are even, so if neither the head nor the tail is held up by the link before, no
/// flit is.
template <class Router, class F>
bool TrainProof<Router, F>::arrives_in_time(SwitchRequest head, const FlitStream& stream) {
  if constexpr (F::kGeneral) {
    if (router_.flit_end(head) != stream.first.tick) return false;
    const Tick tail_starts = stream.beat(stream.limit - 1).tick;
    const auto [at_hand, coming] = streams_.flits(head.from);
    const std::int64_t tail_is = stream.limit - at_hand;
    if (tail_is >= 0 && coming->beat(coming->counted + tail_is).tick > tail_starts) return false;
    const auto& tail = router_.front(head.from).extended;
    const Tick delay = tail.slowest_tw > router_.tw_between(head.from, head.to)
                           ? router_.setup().timing.header_delay
                           : Tick{0};
    return tail.tail_in + delay <= tail_starts + stream.tail_hold;
  }
  return true;
}

template <class Router, class F>
std::optional<Tick> TrainProof<Router, F>::open_until(const Train& train) {
  const FlitStream& stream = train.stream;
  const Vc<F>& buffer = router_.vc(train.vc);
  if (streams_.ordinary_flits(buffer) == 0) return std::nullopt;

  const Instant now = router_.instant();
  const Supply coming = streams_.flits(train.vc);
  const Supply room = streams_.credits(buffer.out);
  const Instant beat = stream.next();
  const Instant earliest =
      std::max({now, Instant{stream.last_end()}, coming.available(now), room.available(now)});
  if (earliest < beat || coming.has_pattern() || room.has_pattern()) return std::nullopt;
  router_.vc(buffer.out).credit_waiter = train.vc;
  if (beat != now) return beat.tick;
  if (earliest != now || router_.flit_end({train.vc, buffer.out}) != now.tick + stream.hold) {
    return std::nullopt;
  }

  // With a gap between beats, only a supply that sets the pace keeps a flit from going early.
  const bool gapless = stream.interval == stream.hold && stream.first.round == 0;
  if (!gapless && !coming.paces(stream) && !room.paces(stream)) return now.tick + stream.hold;
  return now.tick + stream.interval * sure_open_beats(train, coming, room);
}

/// How many beats, counting the one now, are sure of a flit, a credit and the same hold.
template <class Router, class F>
std::int64_t TrainProof<Router, F>::sure_open_beats(const Train& train, const Supply& coming,
                                                    const Supply& room) {
  const FlitStream& stream = train.stream;
  const Vc<F>& buffer = router_.vc(train.vc);
  std::int64_t beats = stream.look_ahead(streams_.ordinary_flits(buffer));
  Tick lag{0};
  if constexpr (F::kGeneral) {
    const Tick natural = router_.tw_between(train.vc, buffer.out) * router_.flit_words().count;
    if (stream.hold > natural) {
      // Each flit is stretched to its own trailing edge, so it must leave just as it arrives.
      if (!coming.paces(stream) || coming.coming->hold != stream.hold) return 1;
    } else if (!router_.layout().equal_speeds) {
      // No flit may leave so soon after arriving that its trailing edge would stretch it.
      if (coming.coming != nullptr) lag = std::max(lag, coming.coming->hold - natural);
      if (coming.at_hand <= beats &&
          buffer.extended.trailing_edge >
              router_.now() + stream.interval * (coming.at_hand - 1) + natural) {
        beats = coming.at_hand - 1;
      }
    }
  }
  beats = coming.covers(stream, lag, beats);
  return room.covers(stream, Tick{0}, beats);
}

template <class Router, class F>
std::int64_t TrainProof<Router, F>::sure_whole_beats(const Train& train) {
  const FlitStream& stream = train.stream;
  const Vc<F>& buffer = router_.vc(train.vc);
  const std::int64_t own = buffer.remaining;
  if (!router_.layout().holds_link) {
    const bool is_source = router_.is_terminal(router_.link_of(train.vc));
    std::int64_t beats = is_source ? own : streams_.flits(train.vc).covers(stream, Tick{0}, own);
    beats = streams_.credits(buffer.out).covers(stream, Tick{0}, beats);
    if (beats < own) return beats;
  }
  return stream.left() > own ? own + sure_follower_beats(train, train.vc) : own;
}

/// A packet that holds its link needs all its room when its head leaves. Any other is asked at
/// every beat for the room that a head needs.
template <class Router, class F>
std::int64_t TrainProof<Router, F>::sure_follower_beats(const Train& train, VcId from) {
  const Vc<F>& buffer = router_.vc(from);
  const bool holds_link = router_.layout().holds_link;
  FlitStream rest = train.stream;
  rest.counted += rest.flits - 1 - rest.counted % rest.flits;
  std::int64_t sure = rest.left();
  const auto require = [&](Turns turns, VcId present, const auto& supply_of) {
    FlitStream own = rest;
    for_each_share(router_, turns, own, [&](int turn, VcId id) {
      Supply supply = supply_of(id);
      if (id == present) supply.at_hand -= buffer.remaining;
      const std::int64_t covered = supply.covers(own, Tick{0}, own.left());
      if (covered == own.left()) return;
      const std::int64_t unsure =
          Shares::number_of(own.counted + covered, own.flits, turn, turns.count);
      sure = std::min(sure, unsure - rest.counted);
    });
  };

  // Followers in one buffer are counted by their record, and only a wormhole packet can stop short.
  if (train.in.count > 1 || (!holds_link && !router_.is_terminal(router_.link_of(from)))) {
    require(train.in, from, [&](VcId id) { return streams_.flits(id); });
  }
  if (!router_.is_terminal(router_.link_of(buffer.out))) {
    if (holds_link) rest.first.tick -= std::exchange(rest.interval, Tick{0});
    require(train.out, buffer.out, [&](VcId id) {
      Supply room = streams_.credits(id);
      room.at_hand -= router_.routes().room(buffer) - (holds_link ? rest.flits : 1);
      return room;
    });
  }
  return holds_link ? sure - sure % rest.flits : sure;
}

}  // namespace flitsim::engine::single_stage
