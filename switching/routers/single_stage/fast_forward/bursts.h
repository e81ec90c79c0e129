#pragma once

#include <algorithm>
#include <stdexcept>

#include "switching/routers/single_stage/fast_forward/none.h"

namespace flitsim::engine::single_stage {

/// A head that has all of its short packet behind it, and credits for it all, takes the packet
/// along as a burst: one event brings the flits to the next buffer, and one takes their credits
/// back. They are counted there before their time. That changes nothing, since they come as fast as
/// any router can use them, provided that all flits are equally long and no routing reads the
/// counts.
///
/// A rival for the input or the wire cuts the burst. Its unsent flits return to the buffer and go
/// one by one, and negative counts follow the first events, to arrive no later than the first
/// missing flit or credit would have. Where that overdraws a count, the burst that relied on it is
/// cut in turn.
template <class Router, class F>
class Bursts : public NoFastForward<Router, F> {
  using Base = NoFastForward<Router, F>;
  using Base::router_;
  using Count = F::Count;

 public:
  Bursts(Router& router, Base::Shared& /*shared*/)
      : Base(router), tw_(router.setup().timing.base.tw) {
    tails_.add_lane(tw_ * (router.layout().longest - 1));
  }

  template <bool kHead>
  std::span<const SwitchRequest> before_send(std::span<const SwitchRequest> winners) {
    return kHead ? send_bursts(winners) : winners;
  }
  /// After the requests, which may still cut a burst at its tail.
  void add_tails(Fifo<SwitchRequest>& out);

  bool preempt_input(LinkId id) {
    cut(id);
    return true;
  }
  void preempt_wire(LinkId link) {
    const Output<F>& out = router_.output(link);
    if (unsent_beats(out.busy_until) > 0) cut(router_.link_of(out.last));
  }

  std::int64_t visits_ahead();
  std::int64_t flits_ahead(VcId id) {
    return router_.vc(id).remaining == 0 ? unsent_beats(router_.input(router_.link_of(id)).free_at)
                                         : 0;
  }
  Words words_ahead(LinkId link) { return Words{unsent_beats(router_.output(link).busy_until)}; }
  void list_arriving(std::vector<Arriving>& out);
  void add_to(FastForwarded& total) { total.bursts += flits_moved_ - visits_ahead(); }

  void expect_arrivals(std::size_t count) { overdrawn_.reserve(count); }
  bool takes_back(const FlitArrival<F>& arrival) {
    if (arrival.count >= 0) [[likely]] {
      return false;
    }
    overdrawn_.put_if(router_.vc(arrival.vc).buffered < 0, router_.link_of(arrival.vc));
    return true;
  }
  void on_credit(CreditArrival credit) {
    if (credit.count < 0) [[unlikely]] {
      const VcId sender = router_.output(router_.link_of(credit.vc)).last;
      overdrawn_.put_if(router_.vc(credit.vc).credits < 0, router_.link_of(sender));
    }
  }
  void after_arrivals() {
    for (const LinkId id : overdrawn_.pop_all()) cut(id);
  }
  Tick seal() { return tails_.seal(router_.now()); }

 private:
  std::span<const SwitchRequest> send_bursts(std::span<const SwitchRequest> heads);
  bool may_burst(SwitchRequest head) const;
  void send(SwitchRequest head);
  Count unsent_beats(Tick end) const;
  void cut(LinkId id);

  Tick tw_;
  std::int64_t flits_moved_ = 0;
  /// Inputs whose burst has lost some of its flits or credits.
  Fifo<LinkId> overdrawn_;
  Fifo<SwitchRequest> bursts_;
  Fifo<SwitchRequest> lone_heads_;
  /// Buffers whose burst reaches its tail, unless it has been cut.
  EventQueue<VcId> tails_;
};

template <class Router, class F>
[[gnu::noinline]] std::span<const SwitchRequest> Bursts<Router, F>::send_bursts(
    std::span<const SwitchRequest> heads) {
  Router& router = router_;
  if (router.routes().has_lists()) {
    throw std::logic_error("a deterministic routing gave several candidates");
  }
  bursts_.reserve(heads.size());
  lone_heads_.reserve(heads.size());
  for (const SwitchRequest& head : heads) {
    const bool whole = may_burst(head);
    bursts_.put_if(whole, head);
    lone_heads_.put_if(!whole, head);
  }
  const std::span<const SwitchRequest> bursts = bursts_.pop_all();
  const bool has_neighbors = !router.is_only_partition();
  std::int64_t followers = 0;
  for (const SwitchRequest& head : bursts) {
    const Count flits = router.vc(head.from).remaining;
    followers += flits - 1;
    tails_.push(router.now(), tw_ * (flits - 1), head.from);
    if (has_neighbors) router.template send_to_other_partitions<true>(head, flits);
  }
  router.count_visits(followers);
  flits_moved_ += followers;
  for (const SwitchRequest& head : bursts) send(head);
  return lone_heads_.pop_all();
}

/// It is not worth it if another packet holds a VC of the wire, and so would soon cut in.
template <class Router, class F>
inline bool Bursts<Router, F>::may_burst(SwitchRequest head) const {
  const Router& router = router_;
  const Vc<F>& buffer = router.vc(head.from);
  const typename F::Mask untaken =
      router.output(router.link_of(head.to)).free_vcs | router.bit(router.index_of(head.to));
  return (buffer.remaining > 1) &
         (std::min(buffer.buffered, router.vc(head.to).credits) >= buffer.remaining) &
         (router.input(router.link_of(head.from)).awake == router.bit(router.index_of(head.from))) &
         (untaken == router.fabric().class_vcs[kAnyVc]);
}

template <class Router, class F>
inline void Bursts<Router, F>::send(SwitchRequest head) {
  Router& router = router_;
  const Count flits = router.vc(head.from).remaining;
  const Tick end = router.now() + tw_ * flits;
  router.vc(head.from).stage = Stage::idle;
  Input<F>& in = router.input(router.link_of(head.from));
  in.awake = 0;
  in.scheduled = false;
  router.leave_input(head, flits, end);
  router.template enter_link<true>(head, flits, Words{flits}, end);
}

/// How many flits have yet to start on an input or a wire that is busy until `end`.
template <class Router, class F>
inline F::Count Bursts<Router, F>::unsent_beats(Tick end) const {
  const Instant now = router_.instant();
  const Tick ahead = end - now.tick - Tick{now.round > 0 ? 1 : 0};
  return ahead < tw_ ? 0 : static_cast<Count>(ahead / tw_);
}

/// Does nothing if the input has no flit of a burst left to send.
template <class Router, class F>
[[gnu::noinline]] void Bursts<Router, F>::cut(LinkId id) {
  Router& router = router_;
  const Input<F>& in = router.input(id);
  const Count unsent = unsent_beats(in.free_at);
  if (unsent == 0) return;
  const VcId from = router.vc_of(id, in.next_vc - 1U);
  Vc<F>& buffer = router.vc(from);
  const VcId to = buffer.out;
  buffer.stage = Stage::active;
  buffer.remaining = unsent;
  buffer.buffered += unsent;
  router.vc(to).credits += unsent;
  router.end_sooner({from, to}, Words{unsent});
  router.count_visits(-unsent);
  flits_moved_ -= unsent;
  router.wake(from);

  router.send_across(to, router.flight(to), FlitArrival<F>{to, -unsent});
  router.send_credit({from, -unsent}, router.timing(id).credit_delay);
}

template <class Router, class F>
inline void Bursts<Router, F>::add_tails(Fifo<SwitchRequest>& out) {
  Router& router = router_;
  tails_.drain(router.now(), [&](std::span<const VcId> buffers) {
    Appender<SwitchRequest> tails(out, buffers.size());
    router.visit(
        buffers, [&](VcId id) { fetch_early(router.vc(id)); },
        [&](VcId id) { tails.put_if(router.vc(id).remaining == 0, {id, router.vc(id).out}); });
  });
}

template <class Router, class F>
std::int64_t Bursts<Router, F>::visits_ahead() {
  std::int64_t flits = 0;
  tails_.for_each([&](Tick /*due*/, VcId id) { flits += flits_ahead(id); });
  return flits;
}

template <class Router, class F>
void Bursts<Router, F>::list_arriving(std::vector<Arriving>& out) {
  tails_.for_each([&](Tick /*due*/, VcId id) {
    if (router_.vc(id).remaining == 0) out.push_back({router_.vc(id).out, -flits_ahead(id)});
  });
}

}  // namespace flitsim::engine::single_stage
