#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "switching/routers/single_stage/fast_forward/streams.h"

namespace flitsim::engine::single_stage {

/// Whether every packet holds its link, and is as fast on each.
inline bool has_packet_bursts(const NetworkSetup& setup, const Layout& layout) {
  return setup.fast_forward.bursts && layout.holds_link && layout.equal_speeds &&
         links_take_time(setup.timing) && !setup.multicast &&
         layout.longest <= std::numeric_limits<std::int32_t>::max();
}

/// A packet that holds its link is a burst that no rival can cut. Its flits are counted at once at
/// both ends, as in bursts.h. Heads need to know just when there is room, though, so its credits
/// count as a stream, which one event announces with a count below 0.
template <class Router, class F>
class PacketBursts {
 public:
  PacketBursts(Router& router, Streams<Router, F>& streams);

  /// Sends the head and its packet, which is all there or on its way, and has room.
  void send(SwitchRequest head);
  void add_tails(Fifo<SwitchRequest>& out);
  /// The router has added the count to the credits.
  void receive_credits(CreditArrival credit) {
    router_.vc(credit.vc).credits += 1 - credit.count;
    streams_.expect_credits(credit.vc, -credit.count - 1, flit_time_);
  }
  Tick seal() { return tails_.seal(router_.now()); }

  // As in none.h.
  std::int64_t flits_moved() { return flits_moved_ - visits_ahead(); }
  std::int64_t visits_ahead();
  std::int64_t flits_ahead(VcId id) const;
  std::int64_t flits_ahead_on(LinkId link) const {
    const VcId id = router_.wire(link).last;
    return id != kNone && router_.link_of(router_.vc(id).out) == link ? flits_ahead(id) : 0;
  }
  Words words_ahead(LinkId link) const;
  void list_arriving(std::vector<Arriving>& out);

 private:
  Tick tw_of(VcId id) const { return router_.tw_between(id, router_.vc(id).out); }

  Router& router_;
  Streams<Router, F>& streams_;
  /// On a link.
  Tick flit_time_;
  std::int64_t flits_moved_ = 0;
  EventQueue<VcId> tails_;
};

template <class Router, class F>
PacketBursts<Router, F>::PacketBursts(Router& router, Streams<Router, F>& streams)
    : router_(router),
      streams_(streams),
      flit_time_(router.setup().timing.links.front().tw * router.flit_words().count) {
  const std::int64_t flits = router.layout().longest;
  if (flits <= kLastTick / flit_time_) tails_.add_lane(flit_time_ * (flits - 1));
}

template <class Router, class F>
inline void PacketBursts<Router, F>::send(SwitchRequest head) {
  const std::int64_t behind_head = router_.vc(head.from).remaining - 1;
  const Tick tw = router_.tw_between(head.from, head.to);
  const Words before_tail = router_.flit_words() * behind_head;
  const Words words = before_tail + Words{router_.front(head.from).tail_words};
  router_.send_packet(head, words, router_.now() + tw * words.count);
  router_.count_visits(behind_head);
  flits_moved_ += behind_head;
  tails_.push(router_.now(), tw * before_tail.count, head.from);
}

template <class Router, class F>
inline void PacketBursts<Router, F>::add_tails(Fifo<SwitchRequest>& out) {
  tails_.drain(router_.now(), [&](std::span<const VcId> buffers) {
    Appender<SwitchRequest> tails(out, buffers.size());
    for (const VcId id : buffers) tails.put_if(true, {id, router_.vc(id).out});
  });
}

template <class Router, class F>
std::int64_t PacketBursts<Router, F>::flits_ahead(VcId id) const {
  const Vc<F>& buffer = router_.vc(id);
  const Tick end = router_.input(router_.link_of(id)).free_at;
  if (buffer.stage != Stage::active || buffer.remaining > 0 || end == kNever) return 0;
  const Instant now = router_.instant();
  const Tick until_tail =
      end - tw_of(id) * router_.front(id).tail_words - now.tick - Tick{now.round > 0 ? 1 : 0};
  if (until_tail < Tick{0}) return 0;
  return until_tail / (tw_of(id) * router_.flit_words().count) + 1;
}

template <class Router, class F>
Words PacketBursts<Router, F>::words_ahead(LinkId link) const {
  const std::int64_t flits = flits_ahead_on(link);
  if (flits == 0) return Words{0};
  return router_.flit_words() * (flits - 1) +
         Words{router_.front(router_.wire(link).last).tail_words};
}

template <class Router, class F>
std::int64_t PacketBursts<Router, F>::visits_ahead() {
  std::int64_t flits = 0;
  tails_.for_each([&](Tick /*due*/, VcId id) { flits += flits_ahead(id); });
  return flits;
}

template <class Router, class F>
void PacketBursts<Router, F>::list_arriving(std::vector<Arriving>& out) {
  tails_.for_each([&](Tick /*due*/, VcId id) {
    const VcId to = router_.vc(id).out;
    if (!router_.is_terminal(router_.link_of(to))) out.push_back({to, -flits_ahead(id)});
  });
}

}  // namespace flitsim::engine::single_stage
