#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/event_heap.h"
#include "switching/kernel/kernel.h"
#include "switching/routers/output_queued/refunds.h"
#include "switching/routers/output_queued/state.h"

namespace flitsim::engine::output_queued {

/// Moves the packets of a message that nothing disturbs without an event for each.
///
/// A *stream* is the packets that will join a router's queues at equal intervals, from a link or
/// from a source queue. Each gets a record of its own when its time comes. If one of them then
/// leaves at once, by an output that nobody else wants, the rest follow it as a *convoy*, which is
/// a stream to the next router. A rival or a lack of credits cuts the convoy short, and a signal
/// says so before the first missing packet is due. A message's last packet is never in a convoy.
///
/// The sender takes for granted that each packet of a convoy is stored as it joins, and so gets its
/// credits back without an event. A receiver that lacks the room withdraws them with a count below
/// 0.
template <class Router>
class Convoys {
  using F = Features;
  using Series = Refunds::Series;

 public:
  explicit Convoys(Router& router) : router_(router), flits_(router.layout().longest) {}

  /// The entry's packet has just left without waiting, and nothing is queued behind it.
  void lead(const Entry& leader);
  /// Another packet is about to join the link's queues.
  void preempt(LinkId link) {
    settle(link);
    if (const StreamId id = sender(link).stream; id != kNone) end_convoy(id);
  }
  /// Brings the link's counts and credits up to date. The link must have had a convoy.
  void settle(LinkId link);
  void settle_all() {
    for (const Sender& each : senders_) settle(each.link);
  }
  Tick next_refund(LinkId link) { return sender(link).refunds.next(); }

  void receive(const ConvoySignal& signal);
  void on_credits_withdrawn(LinkId link) {
    if (const StreamId id = sender(link).stream; id != kNone) set_timer(id, now());
  }
  /// Hands the router the packets of streams that join now.
  void step();
  Tick next_event() const { return timers_.next(); }

  /// After `settle_all`: the packets that have been sent, and have yet to join.
  void list_arriving(std::vector<Arriving>& out) const;
  std::int64_t flits_moved() const { return moved_ * flits_; }

 private:
  /// Fewer would not repay the bookkeeping.
  static constexpr std::int64_t kFewestFollowers = 3;
  /// A timer cannot be withdrawn, so those of convoys that are cut must not lie far ahead.
  static constexpr std::int64_t kFirstReview = 4096;
  static constexpr std::int64_t kReviewGrowth = 16;
  static constexpr std::int64_t kLongestPause = 255;

  struct Stream {
    /// A copy of the packet before the first.
    PacketId like = kNone;
    PacketSeries packets;
    /// From a packet's joining to the arrival of its trailing edge.
    Tick trailing;
    /// How many have joined.
    std::int64_t joined = 0;
    /// The link on which it goes on as a convoy, if it does.
    LinkId link = kNone;
    Tick timer = kNever;
  };
  struct Sender {
    LinkId link = kNone;
    /// Of the present convoy, if there is one.
    StreamId stream = kNone;
    PacketSeries convoy;
    std::int64_t sent = 0;
    /// From a packet's start to its end, to its trailing edge's arrival, and to its credits'
    /// return.
    Tick hold;
    Tick clear;
    Tick credit_loop;
    Refunds refunds;
    /// After a convoy that was cut early, the chances to start one that are let go by.
    std::int64_t pause = 0;
    std::int64_t pause_left = 0;
  };

  Tick now() const { return router_.now(); }
  /// Packets that join before this have done so.
  Tick horizon() const { return now() + Tick{router_.instant().round > 0 ? 1 : 0}; }
  /// Credits that are due before this have come.
  Tick credit_horizon() const { return now() + Tick{router_.instant().round >= 0 ? 1 : 0}; }
  Sender& sender(LinkId link) { return senders_[router_.output(link).sender]; }
  Sender& make_sender(LinkId link);
  bool is_source(const Stream& stream) const {
    return router_.is_terminal(router_.link_of(stream.packets.vc));
  }
  PacketId copy_of(PacketId original);
  VcId vc_at(const PacketSeries& packets, std::int64_t number) const;
  /// Those of a convoy's packets `first` to `last` that take the same VC as the first.
  Series on_one_vc(const PacketSeries& packets, std::int64_t first, std::int64_t last) const {
    const std::int64_t vcs = std::popcount(packets.vcs);
    return {vc_at(packets, first), packets.time_of(first), packets.period * vcs,
            (last - first) / vcs + 1};
  }

  std::int64_t followers_of(const Entry& leader);
  bool flights_are_equal(const Entry& leader) const;
  StreamId stream_from_source(const Entry& leader, std::int64_t followers);
  void announce(const Entry& leader, Sender& from);
  void count_sent(Sender& from, std::int64_t last);
  std::int64_t last_assured(const Sender& from) const;
  void shorten(Sender& from, std::int64_t packets);
  void review(StreamId id);
  void end_convoy(StreamId id);
  void go_on(StreamId id);
  void resume_source(const Stream& stream);
  void set_timer(StreamId id, Tick time) {
    if (std::exchange(streams_[id].timer, time) != time) timers_.push_at(time, id);
  }

  Router& router_;
  std::int64_t flits_;
  std::int64_t moved_ = 0;
  Slots<Stream> streams_;
  std::vector<Sender> senders_;
  EventHeap<StreamId> timers_;
};

template <class Router>
auto Convoys<Router>::make_sender(LinkId link) -> Sender& {
  std::uint32_t& position = router_.output(link).sender;
  if (position == kNone) {
    position = static_cast<std::uint32_t>(senders_.size());
    senders_.push_back({.link = link});
  }
  return senders_[position];
}

template <class Router>
PacketId Convoys<Router>::copy_of(PacketId original) {
  const PacketId copy = router_.copy_packet(original);
  router_.packet(copy).first = false;
  return copy;
}

template <class Router>
VcId Convoys<Router>::vc_at(const PacketSeries& packets, std::int64_t number) const {
  std::uint32_t index = router_.index_of(packets.vc);
  for (std::int64_t steps = number % std::popcount(packets.vcs); steps > 0; --steps) {
    index = router_.first_from(packets.vcs, index + 1);
  }
  return router_.vc_of(router_.link_of(packets.vc), index);
}

template <class Router>
std::int64_t Convoys<Router>::followers_of(const Entry& leader) {
  const Tick hold = router_.output(leader.link).busy_until - now();
  if (leader.stream != kNone) {
    const Stream& stream = streams_[leader.stream];
    return hold <= stream.packets.period ? stream.packets.count - stream.joined : 0;
  }
  const NetworkSetup& setup = router_.setup();
  const Words unsent = router_.injection().source(leader.from).unsent;
  if (unsent <= *setup.framing.packet * kFewestFollowers) return 0;
  const Message& message = router_.transfer(router_.packet(leader.packet).transfer).message;
  if (setup.routing->starts(message.source, message.destination) > 1) return 0;
  return std::min((unsent - Words{1}) / *setup.framing.packet, (kLastTick - now()) / hold / 2);
}

/// A packet that ends at the next router flies longer if it would overtake one that passes through.
template <class Router>
bool Convoys<Router>::flights_are_equal(const Entry& leader) const {
  const Tick least = flight_time(router_.setup().timing, router_.timing(leader.link));
  if (least == Tick{0} || router_.timing(leader.link).credit_delay == Tick{0}) return false;
  if (!router_.ends_at(router_.packet(leader.packet), leader.link)) return true;
  for (F::Mask left = leader.vcs & ~router_.bit(router_.index_of(leader.to)); left != 0;
       left &= left - 1) {
    const VcId other = router_.vc_of(leader.link, router_.first_from(left, 0));
    if (router_.vc(other).sent.clear_at > now() + least) return false;
  }
  return leader.flight == least;
}

template <class Router>
[[gnu::noinline]] void Convoys<Router>::lead(const Entry& leader) {
  const std::int64_t followers = followers_of(leader);
  const bool crosses = !router_.is_terminal(leader.link);
  if (followers < kFewestFollowers || (crosses && !flights_are_equal(leader))) return;
  Sender& from = make_sender(leader.link);
  if (from.pause_left > 0) {
    --from.pause_left;
    return;
  }
  from.stream = leader.stream != kNone ? leader.stream : stream_from_source(leader, followers);
  Stream& stream = streams_[from.stream];
  stream.link = leader.link;
  from.convoy = {leader.to, leader.vcs, now(), stream.packets.period, followers};
  from.sent = 0;
  from.hold = router_.output(leader.link).busy_until - now();
  if (crosses) announce(leader, from);
  set_timer(from.stream, from.convoy.time_of(last_assured(from) + 1));
}

/// The source queue makes no packets until the convoy has ended.
template <class Router>
StreamId Convoys<Router>::stream_from_source(const Entry& leader, std::int64_t followers) {
  const StreamId id = streams_.take();
  const Tick period = router_.output(leader.link).busy_until - now();
  streams_[id] = {.like = copy_of(leader.packet),
                  .packets = {leader.from, router_.bit(0), now(), period, followers}};
  router_.injection().source(leader.from).free_at = kNever;
  return id;
}

/// A link's signals all take its least flight time, and so keep their order.
template <class Router>
void Convoys<Router>::announce(const Entry& leader, Sender& from) {
  const LinkTiming& link = router_.timing(leader.link);
  const Tick storing = router_.ends_at(router_.packet(leader.packet), leader.link)
                           ? Tick{0}
                           : router_.storing_time(leader, from.hold);
  from.clear = leader.flight + from.hold;
  from.credit_loop = leader.flight + storing + link.credit_delay;
  ConvoySignal signal{copy_of(leader.packet), from.convoy, from.hold - storing};
  signal.packets.start += leader.flight + storing;
  router_.send_signal(leader.link, false, flight_time(router_.setup().timing, link), signal);
}

template <class Router>
void Convoys<Router>::receive(const ConvoySignal& signal) {
  StreamId& id = router_.input(router_.link_of(signal.packets.vc)).stream;
  if (signal.like != kNone) {
    id = streams_.take();
    streams_[id] = {signal.like, signal.packets, signal.trailing};
    set_timer(id, signal.packets.time_of(1));
    return;
  }
  Stream& stream = streams_[id];
  const std::int64_t dropped =
      std::exchange(stream.packets.count, signal.packets.count) - signal.packets.count;
  if (stream.link == kNone) return;
  Sender& from = sender(stream.link);
  shorten(from, from.convoy.count - dropped);
  set_timer(id, std::min(stream.timer, from.convoy.time_of(from.convoy.count + 1)));
}

template <class Router>
void Convoys<Router>::shorten(Sender& from, std::int64_t packets) {
  if (std::exchange(from.convoy.count, packets) == packets || router_.is_terminal(from.link))
    return;
  router_.send_signal(from.link, false,
                      flight_time(router_.setup().timing, router_.timing(from.link)),
                      {.packets = from.convoy});
}

template <class Router>
[[gnu::noinline]] void Convoys<Router>::settle(LinkId link) {
  Sender& from = sender(link);
  if (from.stream != kNone) {
    const PacketSeries& convoy = from.convoy;
    const Tick elapsed = std::max(horizon() - Tick{1} - convoy.start, Tick{0});
    const std::int64_t last = std::min(convoy.count, elapsed / convoy.period);
    if (last > from.sent) count_sent(from, last);
  }
  from.refunds.collect(credit_horizon(), [&](VcId to, std::int64_t packets) {
    router_.vc(to).credits += packets * flits_;
  });
}

/// Does what sending each packet up to `last` would have done.
template <class Router>
void Convoys<Router>::count_sent(Sender& from, std::int64_t last) {
  const std::int64_t first = std::exchange(from.sent, last) + 1;
  const std::int64_t packets = last - first + 1;
  const PacketSeries& convoy = from.convoy;
  Stream& stream = streams_[from.stream];
  stream.joined += packets;
  moved_ += packets;
  router_.count_convoy(stream.packets.vc, vc_at(convoy, last), router_.packet(stream.like), packets,
                       convoy.time_of(first), convoy.time_of(last), from.hold);
  if (is_source(stream)) {
    router_.injection().skip_packets(stream.packets.vc, packets);
    router_.vc(stream.packets.vc).buffered = 0;
  }
  if (router_.is_terminal(from.link)) {
    router_.ejection().take_in(router_.packet(stream.like), packets);
    return;
  }
  const std::int64_t end = std::min(last + 1, first + std::popcount(convoy.vcs));
  for (std::int64_t number = first; number < end; ++number) {
    Series series = on_one_vc(convoy, number, last);
    Vc<F>& to = router_.vc(series.vc);
    to.credits -= series.packets * flits_;
    to.sent.clear_at = series.due + series.period * (series.packets - 1) + from.clear;
    series.due += from.credit_loop;
    from.refunds.expect(series);
  }
}

/// The last packet of a settled convoy that may go without another review. It counts no credit that
/// has yet to come as an event. A VC with enough for one trip round the credit loop has enough for
/// ever.
template <class Router>
std::int64_t Convoys<Router>::last_assured(const Sender& from) const {
  const PacketSeries& convoy = from.convoy;
  std::int64_t last = std::min(convoy.count, kFirstReview + kReviewGrowth * from.sent);
  if (router_.is_terminal(from.link)) return last;
  const std::int64_t vcs = std::popcount(convoy.vcs);
  for (std::int64_t number = from.sent + 1; number <= std::min(from.sent + vcs, last); ++number) {
    const Series wanted = on_one_vc(convoy, number, convoy.count);
    const std::int64_t credits = router_.vc(wanted.vc).credits;
    const std::int64_t covered = credits < 0 ? 0 : from.refunds.cover(wanted, credits / flits_);
    if (wanted.period * covered < from.credit_loop)
      last = std::min(last, number - 1 + covered * vcs);
  }
  return last;
}

template <class Router>
inline void Convoys<Router>::step() {
  while (timers_.next() == now()) {
    for (const StreamId id : timers_.pop()) {
      if (streams_[id].timer != now()) continue;
      streams_[id].timer = kNever;
      streams_[id].link == kNone ? go_on(id) : review(id);
    }
  }
}

/// Lets the stream's convoy go on for as long as it is sure of credits.
template <class Router>
void Convoys<Router>::review(StreamId id) {
  settle(streams_[id].link);
  const Sender& from = sender(streams_[id].link);
  const Tick until = from.convoy.time_of(last_assured(from) + 1);
  until > now() ? set_timer(id, until) : end_convoy(id);
}

template <class Router>
[[gnu::noinline]] void Convoys<Router>::end_convoy(StreamId id) {
  Sender& from = sender(std::exchange(streams_[id].link, kNone));
  shorten(from, from.sent);
  from.stream = kNone;
  from.pause = from.sent < kFewestFollowers ? std::min(2 * from.pause + 1, kLongestPause) : 0;
  from.pause_left = from.pause;
  go_on(id);
}

/// Gives the stream's next packet a record if its time has come, and ends a stream that has no
/// more.
template <class Router>
void Convoys<Router>::go_on(StreamId id) {
  Stream& stream = streams_[id];
  const PacketSeries& packets = stream.packets;
  if (is_source(stream) || stream.joined == packets.count) {
    if (is_source(stream)) resume_source(stream);
    router_.free_packet(stream.like);
    stream.timer = kNever;
    streams_.give_back(id);
    return;
  }
  if (packets.time_of(stream.joined + 1) == now()) {
    const PacketId made = copy_of(stream.like);
    Packet<F>& head = router_.packet(made);
    head.trail.number += ++stream.joined;
    head.random_bits =
        router_.injection().random_bits(router_.transfer(head.transfer).message, head.trail.number);
    router_.add_from_stream(vc_at(packets, stream.joined), made, id, now() + stream.trailing);
  }
  set_timer(id, packets.time_of(stream.joined + 1));
}

template <class Router>
void Convoys<Router>::resume_source(const Stream& stream) {
  const VcId queue = stream.packets.vc;
  const Tick next = stream.packets.time_of(stream.joined + 1);
  Input<F>& port = router_.input(router_.link_of(queue));
  router_.injection().source(queue).free_at = port.busy_until = next;
  if (next > now()) {
    router_.injection().call_source(port.vertex, next);
  } else {
    router_.vc(queue).front = router_.injection().fill(queue);
    router_.add_from_source(queue);
  }
}

template <class Router>
void Convoys<Router>::list_arriving(std::vector<Arriving>& out) const {
  for (const Sender& from : senders_) {
    const Tick joined = now() + router_.timing(from.link).credit_delay;
    for (const Series& series : from.refunds.all()) {
      out.push_back({series.vc, (series.packets - series.before(joined)) * flits_});
    }
  }
}

}  // namespace flitsim::engine::output_queued
