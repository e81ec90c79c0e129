#pragma once

#include <algorithm>
#include <vector>

#include "switching/routers/single_stage/fast_forward/convoys.h"
#include "switching/routers/single_stage/fast_forward/none.h"
#include "switching/routers/single_stage/fast_forward/packet_bursts.h"
#include "switching/routers/single_stage/fast_forward/periods.h"
#include "switching/routers/single_stage/fast_forward/train.h"

namespace flitsim::engine::single_stage {

/// Whether a head may take its packet along as a train. Signals must take time, and the far end
/// can be told when a tail will be in only if that cannot change, or does not matter.
inline bool has_whole_trains(const NetworkSetup& setup, const Layout& layout) {
  return setup.fast_forward.trains && links_take_time(setup.timing) && !setup.multicast &&
         !layout.acknowledges && (layout.holds_link || (layout.equal_speeds && !layout.awaits));
}

struct TrainState {
  TrainState(const NetworkSetup& setup, const Layout& layout) : periods(setup, layout) {
    resize(layout.links, layout.vc_slots());
  }
  static std::uint64_t bytes_needed(const Layout& layout) {
    return layout.links * (sizeof(Train) + 3 * sizeof(VcId)) +
           layout.vc_slots() * (2 * sizeof(StreamEnd) + sizeof(VcId));
  }
  void resize(std::size_t links, std::size_t vcs) {
    trains.grow_to(links);
    streams.resize(vcs);
  }

  /// By link.
  SparseArray<Train> trains;
  StreamEnds streams;
  PeriodIndex periods;
};

/// The shortcuts that send flits as `Streams`: a `Train` where a buffer has no rival, and `Periods`
/// where it has. An input and a wire that either has taken over are busy until `kNever`.
///
/// To start or to stop a train is always safe. To let it run is safe for as long as `TrainProof`
/// says, and `sustain` asks again whenever anything that it relied on changes.
template <class Router, class F>
class Trains : public NoFastForward<Router, F> {
  using Base = NoFastForward<Router, F>;
  using Base::router_;

 public:
  static constexpr bool kStreams = true;
  using Shared = TrainState;

  Trains(Router& router, Shared& shared);
  void add_lanes();

  template <bool kHead>
  std::span<const SwitchRequest> before_send(std::span<const SwitchRequest> winners);
  void add_tails(Fifo<SwitchRequest>& out);
  void after_grant();
  void on_refusal(SwitchRequest request) {
    if (periods_.enabled()) periods_.on_request(request);
  }
  void after_step() {
    if (periods_.enabled()) periods_.after_step();
  }

  bool preempt_input(LinkId id);
  void preempt_wire(LinkId link);
  void preempt_routes(VcId id);

  Supply flits(VcId id) { return streams_.flits(id); }
  Supply credits(VcId id) { return streams_.credits(id); }
  void settle_wire(LinkId link);
  void settle_all();
  void list_arriving(std::vector<Arriving>& out) {
    if (router_.partition() == 0) streams_.list_arriving(out);
    bursts_.list_arriving(out);
  }
  std::int64_t visits_ahead() { return bursts_.visits_ahead(); }
  std::int64_t flits_ahead(VcId id) { return has_bursts_ ? bursts_.flits_ahead(id) : 0; }
  std::int64_t flits_ahead_on(LinkId link) {
    return has_bursts_ ? bursts_.flits_ahead_on(link) : 0;
  }
  Words words_ahead(LinkId link) { return has_bursts_ ? bursts_.words_ahead(link) : Words{0}; }
  void add_to(FastForwarded& total) {
    total.bursts += bursts_.flits_moved();
    total.trains += flits_moved_;
    total.convoys += followers_moved_ * router_.layout().longest;
    total.periods += periods_.flits_moved();
  }

  void receive(const StreamSignal& signal) {
    signal.turns.count == 0 ? receive_on_vc(signal) : receive_convoy(signal);
  }
  void on_credit(CreditArrival credit) {
    if (credit.count < 0) bursts_.receive_credits(credit);
  }
  PacketId on_head_arrival(const HeadArrival<F>& arrival);
  PacketId first_packet(VcId id, PacketId next) {
    return has_convoys_ ? followers_.first_packet(id, next) : next;
  }
  void after_arrivals() { followers_.receive(); }
  void on_added_input() {
    shared_.resize(router_.fabric().links.size(), router_.fabric().vcs.size());
  }
  Tick seal() {
    return std::min(
        {tails_.seal(router_.now()), bursts_.seal(), followers_.seal(), periods_.seal()});
  }

 private:
  /// A flit that followed its own VC's last one through the input and the output.
  struct Streak {
    VcId vc = kNone;
    bool back_to_back = false;
  };

  void note_streaks(std::span<const SwitchRequest> bodies);
  bool has_rival_vc(VcId id) const;
  void start_open(const Streak& streak);
  std::int64_t shortest_whole() const { return router_.layout().holds_link ? 1 : kShortestTrain; }
  bool take_packet(SwitchRequest head);
  bool start_whole(SwitchRequest head, bool as_convoy);
  void start(VcId from);
  bool sustain(LinkId id);
  void set_alarm(Train& train, Tick time);
  void expect_tail(LinkId id);
  void shorten(LinkId id, std::int64_t left);
  void drop_followers(LinkId id);
  void settle(LinkId id);
  void count_sent(Train& train, std::int64_t sent);
  void stop(LinkId id);
  void release(LinkId id);
  LinkId train_on(LinkId link) const;
  void receive_convoy(StreamSignal signal);
  void receive_on_vc(const StreamSignal& signal);
  void receive_for_copies(const StreamSignal& signal);

  Shared& shared_;
  bool has_bursts_;
  bool has_open_;
  bool has_whole_;
  bool has_convoys_;
  /// Whether a convoy can take several VCs of a link.
  bool takes_turns_;
  std::int64_t flits_moved_ = 0;
  std::int64_t followers_moved_ = 0;
  Streams<Router, F> streams_;
  PacketBursts<Router, F> bursts_;
  TrainProof<Router, F> proof_;
  Followers<Router, F> followers_;
  Convoys<Router, F> convoys_;
  Periods<Router, F> periods_;
  Fifo<Streak> streaks_;
  Fifo<SwitchRequest> lone_heads_;
  /// The inputs that have a train.
  std::vector<LinkId> running_;
  /// The inputs whose whole train reaches its tail, unless it has been cut; and those whose does so
  /// in this instant.
  EventQueue<LinkId> tails_;
  Fifo<LinkId> ending_;
};

template <class Router, class F>
Trains<Router, F>::Trains(Router& router, Shared& shared)
    : Base(router),
      shared_(shared),
      has_bursts_(has_packet_bursts(router.setup(), router.layout())),
      has_open_(router.setup().fast_forward.trains && router.layout().longest > kShortestTrain),
      has_whole_(has_whole_trains(router.setup(), router.layout())),
      has_convoys_(has_whole_ && forms_convoys(router.setup(), router.layout())),
      takes_turns_(has_convoys_ && router.setup().vcs > 1),
      streams_(router, shared.streams),
      bursts_(router, streams_),
      proof_(router, streams_),
      followers_(router, streams_),
      convoys_(router, streams_, followers_),
      periods_(router, streams_, shared.periods) {}

template <class Router, class F>
void Trains<Router, F>::add_lanes() {
  Router& router = router_;
  const std::int64_t flits = router.layout().longest;
  Agenda<F>& agenda = router.agenda();
  for (const LinkTiming& link : router.setup().timing.links) {
    const Tick flit_time = link.tw * router.flit_words().count;
    if (flits > kLastTick / flit_time) continue;
    tails_.add_lane(flit_time * (flits - 1));
    if (has_bursts_) {
      router.resumes().add_lane(flit_time * flits);
    }
    if (router.layout().awaits) agenda.timers.add_lane(flit_time * flits);
    // A multicast passes signals on as it receives them, which a lane does not allow. And signals
    // with and without a switch latency may be due together, and must then keep their order.
    if (router.setup().multicast || router.setup().timing.switch_latency > Tick{0}) continue;
    agenda.signals.add_lane(link.credit_delay);
    agenda.signals.add_lane(flight_time(router.setup().timing, link));
  }
}

template <class Router, class F>
template <bool kHead>
std::span<const SwitchRequest> Trains<Router, F>::before_send(
    std::span<const SwitchRequest> winners) {
  if constexpr (kHead) {
    for (const SwitchRequest head : winners) {
      on_refusal(head);
      if (!take_packet(head)) lone_heads_.push(head);
    }
    return lone_heads_.pop_all();
  }
  if (periods_.enabled()) winners = periods_.before_send(winners);
  if (has_open_) note_streaks(winners);
  return winners;
}

/// A train is likely to follow a flit only if the wire's last flit was its VC's too, and it has a
/// pace to keep.
template <class Router, class F>
inline void Trains<Router, F>::note_streaks(std::span<const SwitchRequest> bodies) {
  const Router& router = router_;
  Appender<Streak> streaks(streaks_, bodies.size());
  for (const auto [from, to] : bodies) {
    const Output<F>& wire = router.wire(router.link_of(to));
    const bool back_to_back = wire.busy_until == router.now();
    const bool has_pace = back_to_back | router.vc(from).flit_stream | router.vc(to).credit_stream;
    streaks.put_if((wire.last == from) & has_pace, {from, back_to_back});
  }
}

template <class Router, class F>
inline void Trains<Router, F>::after_grant() {
  if (periods_.enabled()) periods_.after_grant();
  for (const Streak& streak : streaks_.pop_all()) {
    if (router_.vc(streak.vc).remaining >= kShortestTrain) start_open(streak);
  }
}

template <class Router, class F>
bool Trains<Router, F>::has_rival_vc(VcId id) const {
  return !router_.layout().holds_link &&
         (router_.input(router_.link_of(id)).awake & ~router_.bit(router_.index_of(id))) != 0;
}

template <class Router, class F>
[[gnu::noinline]] void Trains<Router, F>::start_open(const Streak& streak) {
  const VcId from = streak.vc;
  const LinkId id = router_.link_of(from);
  if (has_rival_vc(from) || periods_.has_stream(from)) return;
  if constexpr (F::kGeneral) {
    if (router_.vc(from).general.copies != kNone) return;
  }
  if (!proof_.plan_open(from, streak.back_to_back, shared_.trains[id].stream)) return;
  router_.resumes().first_lane().reserve(1);
  if (!router_.input(id).scheduled) router_.resume_when_free(id, true);
  start(from);
}

/// Sends the head, if its packet can follow.
template <class Router, class F>
inline bool Trains<Router, F>::take_packet(SwitchRequest head) {
  if (has_convoys_ && !router_.waiting_heads().any_at(router_.link_of(head.to)) &&
      convoys_.may_lead(head.from) && start_whole(head, true)) {
    return true;
  }
  if (has_bursts_ && router_.vc(head.from).remaining > 1 && proof_.is_promised(head.from) &&
      proof_.has_room_for_all(head)) {
    bursts_.send(head);
    return true;
  }
  // A short packet is not worth the call.
  return has_whole_ && router_.vc(head.from).remaining > shortest_whole() &&
         start_whole(head, false);
}

template <class Router, class F>
[[gnu::noinline]] bool Trains<Router, F>::start_whole(SwitchRequest head, bool as_convoy) {
  const LinkId id = router_.link_of(head.from);
  Train& train = shared_.trains[id];
  FlitStream& stream = train.stream;
  const bool is_doubted = as_convoy && train.doubts > 0;
  const auto give_up = [&] {
    --train.doubts;
    return false;
  };
  if (is_doubted && proof_.lacks_room_for_follower(head)) return give_up();
  if (has_rival_vc(head.from) || !proof_.plan_whole(head, stream)) return false;
  if (as_convoy && !convoys_.plan(head, train)) return false;
  if (is_doubted && proof_.sure_follower_beats(train, head.from) == 0) return give_up();
  if (stream.limit < shortest_whole() || stream.limit > stream.reach()) return false;

  router_.send_head_of_train(head);
  if (as_convoy) convoys_.begin(train);
  start(head.from);
  expect_tail(id);
  if (router_.layout().holds_link && !as_convoy) return true;
  const std::int64_t sure = proof_.sure_whole_beats(train);
  if (sure < stream.limit) set_alarm(train, stream.beat(sure).tick);
  return true;
}

template <class Router, class F>
inline void Trains<Router, F>::start(VcId from) {
  const LinkId id = router_.link_of(from);
  Train& train = shared_.trains[id];
  train.alarm = Tick{0};
  train.vc = from;
  train.position = static_cast<std::uint32_t>(running_.size());
  running_.push_back(id);
  if (!train.is_convoy()) {
    train.in = {from};
    train.out = {router_.vc(from).out};
  }
  streams_.announce(train.in, train.out, train.stream);
  Input<F>& in = router_.input(id);
  in.awake |= router_.bit(router_.index_of(from));
  in.free_at = router_.wire(router_.link_of(router_.vc(from).out)).busy_until = kNever;
}

template <class Router, class F>
bool Trains<Router, F>::preempt_input(LinkId id) {
  if (router_.input(id).free_at != kNever) return true;
  if (periods_.enabled() && periods_.sleeps_at_input(id)) return periods_.preempt_input(id);
  if (sustain(id)) return false;
  stop(id);
  return true;
}

template <class Router, class F>
inline void Trains<Router, F>::preempt_wire(LinkId link) {
  if (router_.layout().holds_link) return;
  if (const LinkId runner = train_on(link); runner != kNone) {
    stop(runner);
  } else if (router_.wire(link).busy_until == kNever) {
    periods_.preempt_wire(link);
  }
}

/// Whether the input's train may go on. If so, the input will be woken before that can change.
template <class Router, class F>
bool Trains<Router, F>::sustain(LinkId id) {
  Train& train = shared_.trains[id];
  settle(id);
  convoys_.ignore_wakes(train);
  if (has_rival_vc(train.vc)) return false;
  if (!train.is_whole()) {
    const std::optional<Tick> until = proof_.open_until(train);
    if (until) set_alarm(train, *until);
    return until.has_value();
  }

  const FlitStream& stream = train.stream;
  const std::int64_t own = router_.vc(train.vc).remaining;
  if (stream.left() > own) {
    const bool has_rival = router_.input(id).awake != router_.bit(router_.index_of(train.vc));
    if (has_rival || !train.holds_followers) {
      const std::int64_t followers = has_rival ? 0 : convoys_.followers(train.vc);
      if (own + followers == 0) return false;
      shorten(id, own + followers * stream.flits);
    }
  }
  const std::int64_t sure = proof_.sure_whole_beats(train);
  if (sure == 0 && stream.next() == router_.instant()) return false;
  if (sure < stream.left()) set_alarm(train, stream.beat(stream.counted + sure).tick);
  return true;
}

/// An alarm for now rings in the next round.
template <class Router, class F>
inline void Trains<Router, F>::set_alarm(Train& train, Tick time) {
  if (train.alarm > router_.now() && train.alarm <= time) return;
  train.alarm = time;
  router_.wake_at(time, train.vc);
}

template <class Router, class F>
inline void Trains<Router, F>::expect_tail(LinkId id) {
  const FlitStream& stream = shared_.trains[id].stream;
  const Tick delay = stream.beat(stream.limit - 1).tick - router_.now();
  delay == Tick{0} ? ending_.push(id) : tails_.push(router_.now(), delay, id);
}

/// After the requests, which may still cut a train at its tail.
template <class Router, class F>
inline void Trains<Router, F>::add_tails(Fifo<SwitchRequest>& out) {
  bursts_.add_tails(out);
  tails_.drain(router_.now(), [&](std::span<const LinkId> inputs) { ending_.append(inputs); });
  for (const LinkId id : ending_.pop_all()) {
    Train& train = shared_.trains[id];
    FlitStream& stream = train.stream;
    if (train.vc == kNone || !train.is_whole() ||
        stream.beat(stream.limit - 1).tick != router_.now()) {
      continue;
    }
    count_sent(train, stream.count_to(stream.limit));
    const SwitchRequest tail{train.vc, router_.vc(train.vc).out};
    if (!train.is_convoy()) {
      router_.output(router_.link_of(tail.to)).carried -=
          router_.flit_words() - Words{router_.front(tail.from).tail_words};
    }
    release(id);
    router_.after_train_tail(tail.from);
    out.push(tail);
  }
}

/// A convoy keeps at most so many of the beats that it has left, of which the last is a tail.
template <class Router, class F>
void Trains<Router, F>::shorten(LinkId id, std::int64_t left) {
  Train& train = shared_.trains[id];
  if (left == router_.vc(train.vc).remaining) convoys_.release_followers(train);
  if (left >= train.stream.left()) return;
  streams_.cut(train.in, train.out, train.stream, train.stream.counted + left);
  expect_tail(id);
}

/// To stop a convoy may route another head, and so move the list.
template <class Router, class F>
inline void Trains<Router, F>::preempt_routes(VcId id) {
  if (!has_convoys_) return;
  const auto preempt = [&](LinkId link) {
    if (const LinkId runner = train_on(link); runner != kNone) drop_followers(runner);
  };
  const Vc<F>& buffer = router_.vc(id);
  if (!router_.routes().is_listed(buffer)) {
    preempt(buffer.out);
    return;
  }
  for (std::size_t way = 0; way < router_.routes().list(buffer.out).size(); ++way) {
    preempt(router_.routes().list(buffer.out)[way].link);
  }
}

template <class Router, class F>
void Trains<Router, F>::drop_followers(LinkId id) {
  const Train& train = shared_.trains[id];
  if (!train.is_convoy() || train.stream.limit < train.stream.flits) return;
  settle(id);
  const std::int64_t own = router_.vc(train.vc).remaining;
  own == 0 ? stop(id) : shorten(id, own);
}

/// Enters the beats before this instant in the counts. A beat of this instant can still be stopped.
template <class Router, class F>
void Trains<Router, F>::settle(LinkId id) {
  Train& train = shared_.trains[id];
  count_sent(train, train.stream.count_before(router_.instant()));
}

template <class Router, class F>
inline void Trains<Router, F>::count_sent(Train& train, std::int64_t sent) {
  if (sent == 0) return;
  if (train.is_convoy()) {
    followers_moved_ += convoys_.count_sent(train, sent);
  } else {
    streams_.count_sent(train.vc, sent);
  }
  flits_moved_ += sent;
}

/// A convoy that stops between two packets ends the first of them only now.
template <class Router, class F>
void Trains<Router, F>::stop(LinkId id) {
  settle(id);
  Train& train = shared_.trains[id];
  const VcId from = train.vc;
  constexpr int kDoubts = 16;
  if (train.is_whole())
    train.doubts = train.stream.counted < router_.layout().longest ? kDoubts : 0;
  streams_.cut(train.in, train.out, train.stream, train.stream.counted);
  if (periods_.enabled()) periods_.on_train(from, train.stream);
  release(id);
  if (router_.vc(from).remaining == 0) router_.end_convoy(from);
  router_.wake(from);
}

/// Gives the input and the wire back to their arbiters.
template <class Router, class F>
inline void Trains<Router, F>::release(LinkId id) {
  Train& train = shared_.trains[id];
  const LinkId to = router_.link_of(router_.vc(train.vc).out);
  router_.input(id).free_at = router_.wire(to).busy_until = train.stream.last_end();
  convoys_.release_followers(train);
  train.vc = kNone;
  shared_.trains[running_.back()].position = train.position;
  running_[train.position] = running_.back();
  running_.pop_back();
}

/// The input whose train runs on the link's wire, or `kNone`.
template <class Router, class F>
inline LinkId Trains<Router, F>::train_on(LinkId link) const {
  const Output<F>& wire = router_.wire(link);
  if (wire.busy_until != kNever || (periods_.enabled() && periods_.sleeps_on_wire(link)))
    return kNone;
  return router_.link_of(wire.last);
}

template <class Router, class F>
inline void Trains<Router, F>::settle_wire(LinkId link) {
  if (const LinkId runner = train_on(link); runner != kNone) {
    settle(runner);
  } else if (router_.wire(link).busy_until == kNever) {
    periods_.settle_wire(link);
  }
}

template <class Router, class F>
void Trains<Router, F>::settle_all() {
  for (const LinkId id : running_) {
    settle(id);
    const Train& train = shared_.trains[id];
    if (router_.vc(train.vc).remaining != 0) continue;
    const Tick end = train.stream.last_end();
    convoys_.report_passed(train.vc, end, end);
  }
  periods_.settle_all();
}

template <class Router, class F>
void Trains<Router, F>::receive_convoy(StreamSignal signal) {
  const Turns turns = signal.turns;
  // A head that arrives together with the cut has no followers yet.
  const bool withdraws = !signal.credits && !signal.starts &&
                         streams_.last_announced(turns.first).beat(-1).tick < router_.now();
  for_each_share(router_, turns, signal.stream, [&](int /*turn*/, VcId id) {
    if (withdraws) {
      const FlitStream& before = streams_.last_announced(id);
      followers_.withdraw(
          id, before.heads_among(before.limit) - before.heads_among(signal.stream.limit));
    }
    signal.turns.first = id;
    receive_on_vc(signal);
  });
}

/// Signals arrive before flits, so a stream has been cut when the flit that follows it comes.
template <class Router, class F>
void Trains<Router, F>::receive_on_vc(const StreamSignal& signal) {
  const VcId id = signal.turns.first;
  const Vc<F>& buffer = router_.vc(id);
  if constexpr (F::kGeneral) {
    if (!signal.credits && buffer.general.copies != kNone) {
      receive_for_copies(signal);
      return;
    }
  }
  streams_.receive(signal);
  if (periods_.enabled()) periods_.on_signal(signal);
  if (!signal.credits) {
    if (buffer.stage == Stage::active && !signal.stream.has_tail()) router_.wake(id);
    return;
  }
  router_.on_credit(id);
  if (const LinkId runner = signal.starts ? kNone : train_on(router_.link_of(id));
      runner != kNone) {
    router_.wake(shared_.trains[runner].vc);
  }
}

/// The credits of a VC have one stream, so a packet that is still in the buffer gives way.
template <class Router, class F>
void Trains<Router, F>::receive_for_copies(const StreamSignal& signal) {
  const LinkId link = router_.link_of(signal.turns.first);
  if (shared_.trains[link].vc == signal.turns.first) stop(link);
  router_.multicast().for_each_copy(signal.turns.first, [&](VcId copy) {
    receive_on_vc({signal.stream, {copy}, false, signal.starts});
  });
  streams_.send({signal.stream, signal.turns, true, signal.starts});
}

/// A whole train is announced in the instant in which its head arrives.
template <class Router, class F>
inline PacketId Trains<Router, F>::on_head_arrival(const HeadArrival<F>& arrival) {
  const VcId id = arrival.flit.vc;
  if (const LinkId link = router_.link_of(id); takes_turns_ &&
                                               router_.input(link).free_at == kNever &&
                                               shared_.trains[link].holds_followers) {
    drop_followers(link);
  }
  const FlitStream* stream = router_.vc(id).flit_stream ? &streams_.last_announced(id) : nullptr;
  const bool leads_train =
      stream != nullptr && stream->has_tail() && stream->beat(-1).tick == router_.now();
  Packet<F>& head = router_.packet(arrival.packet);
  // A general network's flit says by itself when it will be in.
  const bool is_burst = arrival.flit.count > 1 || (!F::kGeneral && head.flits == 1);
  if (!leads_train && !is_burst) return kNone;
  head.arrived = router_.now();
  const PacketId followers = leads_train ? followers_.on_leader(id, arrival.packet) : kNone;
  followers_.note_whole_packet(id, head);
  return followers;
}

}  // namespace flitsim::engine::single_stage
