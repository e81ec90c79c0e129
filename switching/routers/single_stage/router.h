#pragma once

#include <array>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "switching/routers/input_buffered.h"
#include "switching/routers/single_stage/allocation.h"
#include "switching/routers/single_stage/circuit.h"
#include "switching/routers/single_stage/fast_forward/none.h"
#include "switching/routers/single_stage/missed_links.h"
#include "switching/routers/single_stage/multicast.h"
#include "switching/routers/single_stage/state.h"

namespace flitsim::engine::single_stage {

/// The router of docs/timing.md, which gives a head its VC and the switch in one step.
///
/// In each instant every input that was woken makes one request, from its own router's state alone,
/// and then each output grants one. No result depends on the order within a phase. It is inputs
/// that sleep and wake, not routers, so the cost of a flit does not grow with the radix.
///
/// `Shortcut` is one of the classes in fast_forward/.
template <class F, template <class, class> class Shortcut>
class SingleStage final : public InputBufferedRouter<SingleStage<F, Shortcut>, F> {
  using Base = InputBufferedRouter<SingleStage, F>;
  static constexpr bool kGeneral = F::kGeneral;
  /// An allocator must see every flit.
  static constexpr bool kTakesAllocator =
      std::is_same_v<Shortcut<SingleStage, F>, NoFastForward<SingleStage, F>>;

 public:
  using Base::bit, Base::front, Base::index_of, Base::input, Base::is_terminal, Base::layout,
      Base::link_of, Base::now, Base::output, Base::routes, Base::setup, Base::timing, Base::vc,
      Base::vc_of, Base::waiting_heads, Base::wake_at, Base::wire;
  using Count = F::Count;
  using Mask = F::Mask;
  struct Shared {
    Shortcut<SingleStage, F>::Shared fast_forward;
    MissedLinks missed_links;
    /// Empty unless there are circuits.
    std::vector<CircuitHop> circuits;
    /// Empty unless the config names an allocator.
    std::optional<SwitchAllocators> allocators;
  };

  SingleStage(const PartitionSetup<F>& given, Shared& shared);

  void step() {
    collect_requests();
    grant_requests();
    fast_forward_.after_step();
  }
  Tick seal() { return std::min({Base::seal(), resumes_.seal(now()), fast_forward_.seal()}); }
  /// Makes the input look at this VC when it can next make a request.
  void wake(VcId id) {
    woken_.reserve(1);
    wake_if(true, id);
  }

  // arrivals.h
  void receive_signals(std::span<const StreamSignal> signals) {
    for (const StreamSignal& signal : signals) fast_forward_.receive(signal);
  }
  void receive_timers(std::span<const Timer> timers);
  void receive_bodies(std::span<const FlitArrival<F>> flits) {
    woken_.reserve(flits.size());
    fast_forward_.expect_arrivals(flits.size());
    Base::receive_bodies(flits);
  }
  void receive_credits(std::span<const CreditArrival> credits) {
    fast_forward_.expect_arrivals(credits.size());
    Base::receive_credits(credits);
  }
  void receive_head(const HeadArrival<F>& arrival);
  void receive_body(const FlitArrival<F>& arrival);
  void on_credit_counted(CreditArrival credit) { fast_forward_.on_credit(credit); }
  void on_ejected(const Packet<F>& ended);
  void inject(VcId queue);
  void on_injected(VcId queue, Tick done);
  void on_head(VcId id);
  void move_up(VcId id, PacketId next);

  // request.h
  /// The VCs that the input should look at.
  static Mask requesters(const Input<F>& in);
  /// Whether the input is free. If not, it is looked at again when it is.
  bool may_request(LinkId id);
  /// The VC that the buffer's front flit could enter now, or `kNone`. A head has one route.
  VcId target_of(VcId id);
  /// The VC is not ready, and sleeps until whatever it lacks wakes it.
  void put_to_sleep(VcId id);
  /// Takes a request to its output's arbiter.
  void submit(SwitchRequest request);
  /// The input's place in the arbiters' round-robin order.
  std::uint32_t rank_of(LinkId id) const;
  bool has_room(VcId to, Count room, VcId id);
  bool wire_is_idle(LinkId link, VcId id);

  // grant.h
  /// The input has lost, and makes its next request when its flit would have ended.
  void defer(SwitchRequest lost);
  /// The input is looked at when it is free, if that is `wanted`.
  void resume_when_free(LinkId id, bool wanted);
  EventQueue<LinkId>& resumes() { return resumes_; }
  /// A train has sent its tail in this instant's step. Its packet ends with the others.
  void after_train_tail(VcId from);
  /// A convoy has stopped after a tail that was sent earlier, and that packet ends at once.
  void end_convoy(VcId from);
  /// The same as `move_up`, in a buffer that has been empty since before the packet came.
  void move_up_late(VcId id, PacketId next);

  // send.h
  Tick flit_end(SwitchRequest request) {
    return Base::flit_end(request.from, request.to, now(), Tick{0}, header_delay_);
  }
  Tick flight(VcId to) const;
  void move_input_arbiter(VcId from);
  void move_output_arbiter(SwitchRequest granted);
  void set_last_winner(Output<F>& out, VcId from) const;
  /// Sends all of a packet of so many words, and counts it as gone.
  void send_packet(SwitchRequest head, Words words, Tick end);
  /// The input then waits for its train.
  void send_head_of_train(SwitchRequest head);
  /// Sends a flit, and its credit, that a stream has announced, and so without events.
  void send_in_stream(SwitchRequest granted, Tick end);
  /// Outside a general network: the two sides of sending some whole flits, which end at `end`.
  void leave_input(SwitchRequest granted, Count flits, Tick end);
  template <bool kHead>
  void enter_link(SwitchRequest granted, Count flits, Words words, Tick end);
  /// What those two leave undone for links that lead to other partitions, unless it is varied.
  template <bool kHead>
  void send_to_other_partitions(SwitchRequest granted, Count flits);
  /// Takes back words that were counted as sent.
  void end_sooner(SwitchRequest granted, Words unsent);

  // Counts that fast-forwarding keeps lazily, or early.
  std::int64_t credits_of(VcId to) { return fast_forward_.credits(to).at_hand; }
  std::int64_t credits_beyond(LinkId link) {
    fast_forward_.settle_wire(link);
    return Base::credits_beyond(link) + fast_forward_.flits_ahead_on(link);
  }
  std::int64_t flits_in(VcId id) { return fast_forward_.flits(id).at_hand; }
  void settle() { fast_forward_.settle_all(); }
  std::int64_t flit_visits() { return Base::flit_visits() - fast_forward_.visits_ahead(); }
  Words carried(LinkId link) {
    fast_forward_.settle_wire(link);
    return output(link).carried - fast_forward_.words_ahead(link);
  }
  std::int64_t unsent_flits(VcId id) { return vc(id).remaining + fast_forward_.flits_ahead(id); }
  /// Whether the buffer sends a convoy, and the last flit to have left was a tail.
  bool is_between_packets(VcId id) {
    return vc(id).stage == Stage::active && unsent_flits(id) == 0;
  }
  void add_fast_forwarded(FastForwarded& total) { fast_forward_.add_to(total); }
  void list_arriving(std::vector<Arriving>& out);
  bool blocks(VcId id, VcId to, Count room, std::vector<VcId>& out);

  Shortcut<SingleStage, F>& fast_forward() { return fast_forward_; }
  MissedLinks& missed_links() { return missed_links_; }
  Multicast<SingleStage, F>& multicast() { return multicast_; }

 private:
  /// A long list goes through its passes in pieces of this size, whose state stays in the cache.
  static constexpr std::size_t kPiece = 128;
  /// Twice a request's position in its list, and 1 more for the list of heads.
  using RequestPlace = std::uint32_t;
  static constexpr unsigned kPlaceBits = 31;
  /// A head that could take any of a run of `open_`.
  struct Chooser {
    /// Its router, or `kNone` if it chooses in the order of the inputs.
    std::uint32_t at = kNone;
    VcId vc = kNone;
    std::uint64_t random_bits = 0;
    std::size_t first = 0;
    std::size_t count = 0;
  };

  /// Has no branch. The caller has reserved room in `woken_`.
  void wake_if(bool wanted, VcId id);
  Tick front_is_clear(VcId id);
  void start_header_delay(VcId id, Tick start);

  void collect_requests();
  void request_quickly(std::span<const LinkId> inputs);
  void take_turns(std::span<const LinkId> inputs);
  template <bool kHead>
  void request_if_ready(std::span<const VcId> turns);
  VcId first_free_vc(VcId id);
  template <bool kHead>
  void claim_output(SwitchRequest request, Appender<SwitchRequest>& list,
                    Appender<RequestPlace>& losers);
  template <bool kHead>
  void submit_as(SwitchRequest request);
  void make_request(LinkId id);
  VcId target_of_body(VcId id);
  bool waits_for_link(VcId id);
  VcId vc_behind_busy_link(VcId id);
  bool gather_offers(VcId id);
  std::uint32_t& choosers_at(std::uint32_t router) { return crowds_[router % crowds_.size()]; }
  void make_choices();
  void choose(const Chooser& chooser, bool by_chance);
  void submit_choice(VcId id, const OpenVc& chosen);

  void grant_requests();
  void drop_losers();
  void leave_queues();
  template <bool kHead>
  void grant(std::span<const SwitchRequest> winners);
  void take_vcs(std::span<const SwitchRequest> heads);
  void end_packets(std::span<const SwitchRequest> tails);
  void finish_packet(SwitchRequest tail);
  void close_train(VcId from);

  template <bool kHead>
  void send_all(std::span<const SwitchRequest> winners);
  void report_winners(std::span<const SwitchRequest> winners);
  template <bool kAnyPacket>
  void plan_next_request(const SwitchRequest& granted);
  void occupy_input(VcId from, Count flits, Tick end);
  void shorten_tail(SwitchRequest granted);

  Tick header_delay_;
  /// While a convoy catches up on what it has put off: since when the buffer has been clear.
  Tick clear_since_ = kNever;
  MissedLinks& missed_links_;

  // The work of one instant, in the order in which it is done.
  Fifo<LinkId> woken_;
  Fifo<VcId> head_turns_;
  Fifo<VcId> body_turns_;
  Fifo<LinkId> unready_;
  std::vector<OpenVc> open_;
  std::vector<Chooser> choosers_;
  /// How many of them each router has. Routers share counts, so one may be too high.
  std::array<std::uint32_t, 1024> crowds_{};
  /// Those that may not be alone at their router.
  std::vector<Chooser> rivals_;
  Fifo<SwitchRequest> head_requests_;
  Fifo<SwitchRequest> body_requests_;
  Fifo<RequestPlace> losers_;
  /// The heads that may have a queue or a list of routes to leave if they win.
  Fifo<SwitchRequest> queued_or_listed_;
  Fifo<SwitchRequest> tails_;

  /// Inputs that become free to make a request.
  EventQueue<LinkId> resumes_;
  Shortcut<SingleStage, F> fast_forward_;
  Multicast<SingleStage, F> multicast_;
  Circuits<SingleStage, F> circuits_;
  std::optional<SwitchAllocation<SingleStage, F>> allocation_;
};

template <class F, template <class, class> class Shortcut>
SingleStage<F, Shortcut>::SingleStage(const PartitionSetup<F>& given, Shared& shared)
    : Base(given),
      header_delay_(setup().timing.header_delay),
      missed_links_(shared.missed_links),
      fast_forward_(*this, shared.fast_forward),
      multicast_(*this),
      circuits_(*this, shared.circuits) {
  this->add_lanes();
  for (const LinkTiming& link : this->fabric().timings) {
    resumes_.add_lane(link.tw * this->flit_words().count);
  }
  fast_forward_.add_lanes();
  if (shared.allocators) allocation_.emplace(*this, *shared.allocators);
}

}  // namespace flitsim::engine::single_stage
