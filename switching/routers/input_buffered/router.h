#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "switching/allocator.h"
#include "switching/endpoint/admission.h"
#include "switching/endpoint/ejection.h"
#include "switching/endpoint/injection.h"
#include "switching/kernel/kernel.h"
#include "switching/routers/route_computation.h"
#include "switching/routers/waiting_heads.h"

namespace flitsim::engine {

/// What every router with buffers at its inputs does alike. It puts arriving flits in their
/// buffers, routes the head at the front of each, counts credits, and serves the nodes. The class
/// `Self` that derives from it decides which flits leave when.
///
/// `Self` must define `wake(VcId)`, which says that a buffer may be able to move, and `step()`,
/// which runs once in each instant after all arrivals. A spurious wake-up must not change a result.
/// It may also replace any function marked as a hook, by declaring one of the same name. Nothing
/// here is virtual. docs/writing-a-router.md is the guide.
template <class Self, class F = General>
class InputBufferedRouter : public Kernel<F> {
  using Base = Kernel<F>;

 public:
  using Base::bit, Base::front, Base::index_of, Base::input, Base::is_terminal, Base::layout,
      Base::link_of, Base::now, Base::output, Base::packet, Base::setup, Base::timing, Base::vc,
      Base::vc_of, Base::wake_at, Base::wire;
  using Count = F::Count;
  using Mask = F::Mask;
  /// Hook: what all partitions share, such as the router's options.
  struct Shared {};

  Injection<F>& injection() { return injection_; }
  Ejection<F>& ejection() { return ejection_; }
  RouteComputation<F>& routes() { return routes_; }
  WaitingHeads<F>& waiting_heads() { return waiting_heads_; }

  /// Gives the delays of `forward` fast queues. A router with other delays adds its own instead.
  void add_lanes();

  // Arrivals, in arrivals.h. The kernel calls these, and each is a hook.

  void before_arrivals() { routes_.hear_reports(); }
  void receive_signals(std::span<const typename F::Signal> /*signals*/) {}
  void receive_timers(std::span<const Timer> timers);
  void receive_credits(std::span<const CreditArrival> credits);
  void receive_heads(std::span<const HeadArrival<F>> heads);
  void receive_bodies(std::span<const FlitArrival<F>> flits);
  void serve_nodes();
  Tick seal() { return std::min(injection_.next_event(), ejection_.seal()); }

  // Hooks for one arrival.

  void receive_head(const HeadArrival<F>& arrival) {
    note_head(arrival);
    enqueue(arrival.flit.vc, arrival.packet);
  }
  void receive_body(const FlitArrival<F>& arrival);
  void on_credit_counted(CreditArrival /*credit*/) {}
  /// A packet's trailing edge has passed the ejection port.
  void on_ejected(const Packet<F>& /*ended*/) {}
  /// A source queue is free, and has a packet to send.
  void inject(VcId queue) { promote(queue, injection_.fill(queue)); }
  /// A head has reached the front of its buffer.
  void route(VcId id, Packet<F>& head) { routes_.compute(id, vc(id), head, input(link_of(id))); }
  /// That head is routed, and has the flits that its mode awaits from `Packet::arrived` on.
  void on_head(VcId id) { start_head(id, std::max(vc(id).extended.vacated, front(id).arrived)); }

  /// Hook: a packet has left, and `next` was behind it.
  void move_up(VcId id, PacketId next) { promote(id, next); }

  /// The two parts of `receive_head`: counts the flit, and puts the packet in the buffer.
  void note_head(const HeadArrival<F>& arrival);
  void enqueue(VcId id, PacketId head);
  /// Moves a packet to the front of its buffer, and routes it.
  void move_to_front(VcId id, PacketId head);
  /// The same, and then calls `on_head` as soon as the mode and the destination's queue allow.
  void promote(VcId id, PacketId head);
  /// The head may ask for a VC from `time` on, and is woken then.
  void start_head(VcId id, Tick time);
  void note_trailing_edge(const FlitArrival<F>& arrival);
  /// Wakes whoever waits for this VC's credits.
  void on_credit(VcId id);
  /// Hook: wakes the heads that wait for the link, of which there are some, at `time`.
  void wake_waiting_heads(LinkId link, Tick time);

  // VC allocation, in allocation.h.

  /// Finds a VC for the head by the rules of the single-stage router, and takes it. If there is
  /// none for now, it returns false, and the head is woken when that may have changed.
  bool allocate_vc(VcId id);
  /// The first free VC of `allowed`, in round-robin order, that has `room` credits and is not due
  /// to another head, if the link is idle. Otherwise `kNone`.
  VcId find_vc(VcId id, LinkId link, Mask allowed, Count room);
  /// Appends a VC for each of a listed head's routes that has one, escape routes only if no other
  /// has.
  void find_vcs(VcId id, std::vector<OpenVc>& out);
  /// The one that the selection policy picks.
  const OpenVc& select(VcId id, std::span<const OpenVc> open);
  bool must_yield(VcId id, VcId to, bool takes_link);
  void take_vc(VcId id, VcId to) {
    leave_routes(id, to);
    hold_vc(id, to);
    count_allocations(1);
  }
  /// The parts of `take_vc`, for a router that runs them as separate passes. A head with one route,
  /// at whose link none waits, can skip the first.
  void leave_routes(VcId id, VcId to);
  void hold_vc(VcId id, VcId to);
  void count_allocations(std::size_t heads) { allocations_ += static_cast<std::int64_t>(heads); }
  Mask free_vcs(LinkId link) const;
  std::int64_t credits_beyond(LinkId link);
  Priority priority_of(VcId id) const;

  /// Hook: a VC's credits.
  std::int64_t credits_of(VcId to) { return vc(to).credits; }
  /// Hook: `to` seems to have less than `room`. If so, arranges to wake the head in `id`.
  bool has_room(VcId to, Count /*room*/, VcId /*id*/) {
    vc(to).credit_waiter = kWaitingHeads;
    return false;
  }
  /// Hook: whether a flit could start on the link now. If not, arranges to wake `id`.
  bool wire_is_idle(LinkId link, VcId id);
  /// Hook: the VC may go to another packet from `time` on.
  void free_vc(VcId id, Tick /*time*/) { output(link_of(id)).free_vcs |= bit(index_of(id)); }

  // Departures, in departures.h.

  /// Whether the buffer holds a VC and has a flit, a credit and an idle link. If it holds a VC, it
  /// is woken when that may have changed.
  bool can_forward(VcId id);
  /// Starts the front flit across its link now, returns its credit, and ends the packet after its
  /// tail. The buffer is woken when the flit has left, which is the time returned.
  Tick forward(VcId id);

  Words front_words(const Vc<F>& buffer) const {
    return buffer.remaining == short_flit_at_ ? Words{packet(buffer.front).tail_words}
                                              : this->flit_words();
  }
  /// The timing of a flit's way out. An ejection port runs at the speed of the link before it.
  const LinkTiming& pace(VcId from, VcId to) const {
    return timing(link_of(is_terminal(link_of(to)) ? from : to));
  }
  Tick tw_between(VcId from, VcId to) const {
    return this->tw_of(link_of(is_terminal(link_of(to)) ? from : to));
  }
  /// When the front flit ends if it starts at `start`, having spent `delay` in the router. A head
  /// spends `head_delay` there.
  Tick flit_end(VcId from, VcId to, Tick start, Tick delay, Tick head_delay);
  /// Sets how long the packet's flits take to the buffer `to`. A packet that passes through that
  /// router pays its `latency` on the way, as a pipeline in front of the buffer.
  void set_flight(VcId to, const Packet<F>& head, Tick latency);
  /// The head starts on its link at `start`, having lost `wait` to others in this router.
  void note_hop(VcId id, Tick start, Tick wait);
  /// Puts the front flit on its link until `end`. Its leading edge is across `flight` from now. The
  /// caller then counts it out of its buffer, and returns its credit.
  template <bool kHead>
  void send_flit(VcId from, VcId to, Tick start, Tick end, Tick flight);
  /// Tells the observer of a flit that is about to be sent, if `reports_flits`.
  void report_flit(VcId from, VcId to, Tick start, Tick end, Tick arrival);
  /// The same for several, none of which is being ejected.
  void report_flits(std::span<const Crossing> flits) {
    reports_flits_ = this->observer().crossed_together(this->thread(), flits);
  }
  Crossing crossing_of(VcId from, VcId to, Tick start, Tick end, Tick arrival) const;
  /// Tells the observer of the front packet, as `end_packet` does if hops are reported.
  void report_hop(VcId from, VcId to, Tick done, Tick end);
  bool has_flit_details() const { return F::kGeneral && has_flit_details_; }
  bool reports_flits() const { return reports_flits_; }
  /// Makes room for so many calls of `end_packet`.
  void reserve_tails(std::size_t tails);
  /// The tail has been sent. It is out of the router's way at `done`, and off its link at `end`.
  /// Those may be in the past if `kMayBeLate`.
  template <bool kMayBeLate = false>
  void end_packet(VcId from, VcId to, Tick done, Tick end);
  /// Gives the source queues that `end_packet` has emptied their next packets.
  void refill_queues();
  /// Hook: the buffer's packet came from a source queue, and will have left at `done`.
  void on_injected(VcId queue, Tick done) {
    if (injection_.end_packet(queue, done)) self().inject(queue);
  }
  /// Hook: the flits that have reached the buffer and not left it.
  std::int64_t flits_in(VcId id) { return vc(id).buffered; }

  // Counts, which the kernel reads between runs. All but the first two are hooks.

  void count_visits(std::int64_t flits) { flit_visits_ += flits; }
  std::int64_t allocations() const { return allocations_; }
  /// Brings up to date any counts that the router keeps lazily.
  void settle() {}
  std::int64_t flit_visits() { return flit_visits_; }
  Words carried(LinkId link) { return output(link).carried; }
  std::int64_t unsent_flits(VcId id) { return vc(id).remaining; }
  void add_fast_forwarded(FastForwarded& /*total*/) {}

  // Deadlock, in blockers.h. Several threads may call these at once, so they only read.

  /// Hook: adds what is to be counted in buffers for the verdict not to depend on how flits travel.
  void list_arriving(std::vector<Arriving>& /*out*/) {}
  /// Hook: the VCs of which the front of `id` needs one to drain. Empty if it can move without
  /// that.
  void blockers(VcId id, std::vector<VcId>& out);
  /// Hook: whether the front of `id` cannot enter `to` until the VCs that this appends drain.
  bool blocks(VcId id, VcId to, Count room, std::vector<VcId>& out);
  /// Hook: the credits that the head needs on that route.
  Count room_needed(VcId /*id*/, const Route<F>& way) const { return way.room; }
  /// For a head that its destination has refused, the source queues of which it needs one to drain.
  void endpoint_blockers(VcId id, std::vector<VcId>& out) {
    std::vector<std::uint32_t> queues;
    admission_.awaited_queues(id, queues);
    for (const std::uint32_t queue : queues) injection_.list_vcs(front(id).destination, queue, out);
  }

 protected:
  // To make `Self` a friend instead would open the private state to it.
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
  explicit InputBufferedRouter(const PartitionSetup<F>& given);

 private:
  struct EmptiedQueue {
    VcId queue = kNone;
    Tick done;
  };

  Self& self() { return static_cast<Self&>(*this); }
  bool all_routes_block(VcId id, std::vector<VcId>& out);
  Tick stretch_flit(VcId from, VcId to, Tick end, Tick delay, Tick head_delay);
  FlitDetail detail_of(VcId from, LinkId link, bool is_head, Tick hold);
  void promote_next(VcId id, PacketId ended);

  /// The `Vc::remaining` at which the front flit may be short: 1, or 0 if flits are one word.
  std::int64_t short_flit_at_;
  bool reports_flits_;
  bool reports_hops_;
  bool has_flit_details_;
  std::int64_t flit_visits_ = 0;
  std::int64_t allocations_ = 0;
  Fifo<VcId> credited_;
  Fifo<EmptiedQueue> emptied_queues_;
  RouteComputation<F> routes_;
  WaitingHeads<F> waiting_heads_;
  Injection<F> injection_;
  Ejection<F> ejection_;
  Admission<F> admission_;
  std::vector<OpenVc> open_vcs_;
};

template <class Self, class F>
InputBufferedRouter<Self, F>::InputBufferedRouter(const PartitionSetup<F>& given)
    : Base(given),
      short_flit_at_(this->flit_words() > Words{1} ? 1 : 0),
      reports_flits_(setup().report_flits),
      reports_hops_(setup().report_hops),
      has_flit_details_(layout().flit_details),
      routes_(*this),
      waiting_heads_(*this, routes_),
      injection_(*this, given),
      ejection_(*this, given),
      admission_(*this, given.workload) {}

}  // namespace flitsim::engine
