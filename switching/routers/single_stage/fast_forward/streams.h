#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "switching/kernel/events.h"
#include "switching/kernel/layout.h"
#include "switching/routers/single_stage/fast_forward/sparse_array.h"
#include "switching/routers/single_stage/fast_forward/turns.h"
#include "switching/routers/single_stage/state.h"

namespace flitsim::engine::single_stage {

/// Whether flits and credits always arrive in the first round of a later tick.
inline bool links_take_time(const Timing& timing) {
  return std::ranges::all_of(timing.links, [&](const LinkTiming& link) {
    return flight_time(timing, link) > Tick{0} && link.credit_delay > Tick{0};
  });
}

/// What one end of a VC has been told is coming: flits at the receiver, credits at the sender.
struct StreamEnd {
  FlitStream coming;
  /// The flits that this end has ever counted out of streams, or sent in them.
  std::int64_t flits = 0;
  /// As in the `StreamSignal` that started it.
  Turns turns;
};

/// By VC.
struct StreamEnds {
  void resize(std::size_t vcs) {
    receivers.grow_to(vcs);
    senders.grow_to(vcs);
  }

  SparseArray<StreamEnd> receivers;
  SparseArray<StreamEnd> senders;
};

/// Flits that cross a link without events. A sender announces their times to the next router, and
/// the times of their credits to the one before. If it will not keep to them, it cuts the stream,
/// no later than the first beat that fails. Both signals travel with the link's own delay, so a
/// receiver never counts what has not come, and nothing is ever taken back.
///
/// Receivers count the beats only when they need to, so `Vc::buffered` and `Vc::credits` may be too
/// low while a stream is coming.
template <class Router, class F>
class Streams {
  using Count = F::Count;

 public:
  Streams(Router& router, StreamEnds& ends) : router_(router), ends_(ends) {}

  // The sender, whose buffer `from` holds a VC.

  void announce(VcId from, const FlitStream& stream) {
    announce({from}, {router_.vc(from).out}, stream);
  }
  void cut(VcId from, FlitStream& stream, std::int64_t limit) {
    cut({from}, {router_.vc(from).out}, stream, limit);
  }
  /// The same from some VCs to others.
  void announce(Turns in, Turns out, const FlitStream& stream) {
    send({.stream = stream, .turns = out, .starts = true});
    send({.stream = stream, .turns = in, .credits = true, .starts = true});
  }
  void cut(Turns in, Turns out, FlitStream& stream, std::int64_t limit) {
    stream.cut_to(limit);
    const FlitStream news{.limit = limit, .flits = stream.flits};
    send({.stream = news, .turns = out});
    send({.stream = news, .turns = in, .credits = true});
  }
  /// Enters so many whole flits in the counts, as sent in a stream.
  void count_sent(VcId from, std::int64_t flits);
  /// The part of that which concerns the VC that they enter.
  void count_entered(VcId to, std::int64_t flits);
  /// The same for one that the router counts itself.
  void note_sent(VcId from) { ++ends_.senders[router_.vc(from).out].flits; }
  /// `signal.stream` is as this router sees it.
  void send(StreamSignal signal);
  /// The flits before the next that the far end must see by itself: the tail, or the last that its
  /// head awaits.
  static Count ordinary_flits(const Vc<F>& buffer);

  // The receiver.

  void receive(const StreamSignal& signal);
  /// A credit has come now, and so many more will follow it.
  void expect_credits(VcId id, std::int64_t credits, Tick interval);
  /// The last stream of flits that was announced to the buffer.
  const FlitStream& last_announced(VcId id) const { return ends_.receivers[id].coming; }
  Turns last_turns(VcId id) const { return ends_.receivers[id].turns; }
  Supply flits(VcId id);
  Supply credits(VcId id);
  /// Adds the flits that have been sent in streams and not yet counted.
  void list_arriving(std::vector<Arriving>& out) const;

 private:
  void count_flits(VcId id, std::int64_t fresh);
  void count_credits(VcId id, std::int64_t fresh);

  Router& router_;
  StreamEnds& ends_;
};

template <class Router, class F>
inline void Streams<Router, F>::count_sent(VcId from, std::int64_t flits) {
  const auto sent = static_cast<Count>(flits);
  Vc<F>& buffer = router_.vc(from);
  buffer.buffered -= sent;
  buffer.remaining -= sent;
  count_entered(buffer.out, flits);
}

template <class Router, class F>
inline void Streams<Router, F>::count_entered(VcId to, std::int64_t flits) {
  router_.vc(to).credits -= static_cast<Count>(flits);
  router_.output(router_.link_of(to)).carried += router_.flit_words() * flits;
  router_.count_visits(flits);
  ends_.senders[to].flits += flits;
}

template <class Router, class F>
inline void Streams<Router, F>::send(StreamSignal signal) {
  const LinkId link = router_.link_of(signal.turns.first);
  if (router_.is_terminal(link)) return;
  const Tick delay =
      signal.credits ? router_.timing(link).credit_delay : router_.flight(signal.turns.first);
  signal.stream.delay_by(delay);
  router_.send_signal(link, signal.credits, delay, signal);
}

template <class Router, class F>
inline F::Count Streams<Router, F>::ordinary_flits(const Vc<F>& buffer) {
  if constexpr (F::kGeneral) {
    const Count awaited_at = buffer.extended.awaited_at;
    if (awaited_at > 0 && awaited_at <= buffer.remaining) return buffer.remaining - awaited_at;
  }
  return buffer.remaining - 1;
}

/// All of one stream has come when the next starts.
template <class Router, class F>
inline void Streams<Router, F>::receive(const StreamSignal& signal) {
  const VcId id = signal.turns.first;
  const Vc<F>& buffer = router_.vc(id);
  StreamEnd& end = (signal.credits ? ends_.senders : ends_.receivers)[id];
  FlitStream& stream = end.coming;
  const auto count = [&](std::int64_t fresh) {
    signal.credits ? count_credits(id, fresh) : count_flits(id, fresh);
  };
  if (!signal.starts) {
    stream.cut_to(signal.stream.limit);
    // A second cut may yet withdraw the beat of this instant.
    count(stream.count_before(router_.instant()));
    return;
  }
  if (signal.credits ? buffer.credit_stream : buffer.flit_stream) {
    count(stream.count_to(stream.limit));
  }
  stream = signal.stream;
  end.turns = signal.turns;
  count(0);
}

template <class Router, class F>
inline void Streams<Router, F>::expect_credits(VcId id, std::int64_t credits, Tick interval) {
  Vc<F>& to = router_.vc(id);
  FlitStream& stream = ends_.senders[id].coming;
  if (to.credit_stream) to.credits += static_cast<Count>(stream.left());
  to.credit_stream = true;
  stream.first = {router_.now() + interval};
  stream.interval = interval;
  stream.counted = 0;
  stream.limit = credits;
  stream.flits = 0;
  stream.period = Tick{0};
}

template <class Router, class F>
inline void Streams<Router, F>::count_flits(VcId id, std::int64_t fresh) {
  Vc<F>& buffer = router_.vc(id);
  StreamEnd& end = ends_.receivers[id];
  buffer.buffered += static_cast<Count>(fresh);
  buffer.flit_stream = end.coming.left() > 0;
  end.flits += fresh;
  if constexpr (F::kGeneral) {
    if (fresh == 0 || router_.layout().equal_speeds) return;
    buffer.extended.trailing_edge = std::max(buffer.extended.trailing_edge, end.coming.last_end());
  }
}

template <class Router, class F>
inline void Streams<Router, F>::count_credits(VcId id, std::int64_t fresh) {
  router_.vc(id).credits += static_cast<Count>(fresh);
  router_.vc(id).credit_stream = ends_.senders[id].coming.left() > 0;
}

template <class Router, class F>
Supply Streams<Router, F>::flits(VcId id) {
  const Vc<F>& buffer = router_.vc(id);
  if (!buffer.flit_stream) return {buffer.buffered};
  FlitStream& stream = ends_.receivers[id].coming;
  count_flits(id, stream.count_through(router_.instant()));
  return {buffer.buffered, buffer.flit_stream ? &stream : nullptr};
}

template <class Router, class F>
Supply Streams<Router, F>::credits(VcId id) {
  const Vc<F>& to = router_.vc(id);
  if (!to.credit_stream) return {to.credits};
  FlitStream& stream = ends_.senders[id].coming;
  count_credits(id, stream.count_through(router_.instant()));
  return {to.credits, to.credit_stream ? &stream : nullptr};
}

template <class Router, class F>
void Streams<Router, F>::list_arriving(std::vector<Arriving>& out) const {
  ends_.senders.for_each([&](std::size_t index, const StreamEnd& sender) {
    const auto id = static_cast<VcId>(index);
    if (sender.flits == 0 || router_.is_terminal(router_.link_of(id))) return;
    const std::int64_t uncounted = sender.flits - ends_.receivers[id].flits;
    if (uncounted != 0) out.push_back({id, uncounted});
  });
}

}  // namespace flitsim::engine::single_stage
