#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/event_queue.h"
#include "core/fifo.h"
#include "routing/routing.h"
#include "routing/selection.h"
#include "switching/engine/delivery_log.h"
#include "switching/engine/events.h"
#include "switching/engine/fabric.h"
#include "switching/engine/period.h"
#include "switching/engine/prefetch.h"

namespace flitsim::engine {

template <class F>
class PipelineStages;

/// Some of the routers, with their events and pools.
///
/// In each instant all events land; then every input that was roused bids, from its own router's
/// state alone; then each output grants one bid. No result depends on the order within a phase, nor
/// on an input being roused for nothing. The stages are defined in switching/stages/, a file each.
template <class F>
class Partition final : public WorkloadHost {
 public:
  Partition(Fabric<F>& fabric, std::uint32_t index, Workload& workload, Observer& observer);

  /// Runs every instant before `time`.
  void run_until(Tick time);
  Tick next_event() const { return next_event_; }

  /// Starts a window whose mail goes there.
  void post_to(Outbox<F>& outbox) { outbox_ = &outbox; }
  void collect(Mail<F>& mail);
  /// Between runs, when no mail is under way.
  void keep_order(bool wanted) { in_order_ = wanted || closed_loop_; }
  /// With several partitions, deliveries that keep their order wait here to be merged.
  DeliveryLog& deliveries() { return deliveries_; }

  /// Brings the counts that the input's train keeps lazily up to the end of the last `run_until`.
  void settle_input(LinkId link);
  Words carried(LinkId link);
  std::int64_t flit_visits();
  /// Adds what the pending events will bring to buffers, less the flits that bursts have yet to
  /// send.
  void list_arriving(std::vector<Arriving>& out);
  /// The VCs of which the front of `id` needs one to drain. Empty if it can move without that.
  void blockers(VcId id, std::vector<VcId>& out);

  void poke(Node node) override;
  void set_alarm(Tick time) override;

 private:
  friend class PipelineStages<F>;
  using Count = F::Count;
  using Mask = F::Mask;
  static constexpr bool kGeneral = F::kGeneral;
  /// A long list goes through its passes in pieces of this size, whose state stays in the cache.
  static constexpr std::size_t kPiece = 128;
  /// The state that a shorter list needs is still in the cache from the pass before.
  static constexpr std::size_t kLongList = 256;

  /// A way on for a head: some VCs of one link.
  struct Route {
    LinkId link = kNone;
    Mask vcs = 0;
    bool escape = false;
    std::uint16_t weight = 1;
    RouteState state = 0;
  };
  struct Bid {
    VcId from = kNone;
    VcId to = kNone;
  };
  /// Twice a bid's position in its list, and 1 more for the list of heads.
  using BidPlace = std::uint32_t;
  /// A flit that followed its own VC's last one through the input and the output.
  struct Streak {
    VcId vc = kNone;
    bool back_to_back = false;
  };
  struct OfferedVc {
    VcId vc = kNone;
    RouteState state = 0;
  };
  /// A head that could take any of a run of `offered_`.
  struct Chooser {
    VcId vc = kNone;
    std::size_t first = 0;
    std::size_t count = 0;
  };
  struct WaitingHead {
    VcId vc = kNone;
    std::uint32_t next = kNone;
  };

  // clock.h
  void add_lanes();
  void run_instant();
  template <class Item, class Fetch, class Handle>
  void visit(std::span<const Item> items, const Fetch& fetch, const Handle& handle);
  void prefetch(VcId id);
  void rouse(VcId id);
  void rouse_if(bool wanted, VcId id);
  void rouse_at(Tick time, VcId id, Stage stage = Stage::idle);

  // landing.h
  void land_bodies(std::span<const FlitArrival<F>> flits);
  void land_heads(std::span<const HeadArrival<F>> heads);
  void land_head(const HeadArrival<F>& arrival);
  void land_body(const FlitArrival<F>& arrival);
  void note_trailing_edge(const FlitArrival<F>& arrival);
  void land_credits(std::span<const CreditArrival> credits);
  void feed(VcId id);
  void land_timer(Timer timer);

  // route.h
  void promote(VcId id, PacketId front);
  void route(VcId id, Packet<F>& head);
  void route_to_ejection(VcId id);
  void list_routes(VcId id, Packet<F>& head);
  void move_to_front(VcId id, PacketId front);
  Tick front_is_clear(VcId id);
  void start_header_delay(VcId id, Tick start);
  bool ejects(const Vc<F>& vc);

  // bid.h
  void collect_bids();
  static Mask bidders(const Input<F>& in);
  void bid_quickly(std::span<const LinkId> inputs);
  void take_turns(std::span<const LinkId> inputs);
  template <bool kHead>
  void bid_if_ready(std::span<const VcId> turns);
  VcId first_free_vc(const Vc<F>& vc);
  Mask free_vcs(LinkId link);
  template <bool kHead>
  void put_bid(Bid bid, Appender<Bid>& bids, Appender<BidPlace>& losers);
  template <bool kHead>
  void push_bid(Bid bid);
  void bid(LinkId id);
  bool may_bid(LinkId id);
  VcId target_of_body(VcId id);
  VcId target_of_head(VcId id, LinkId link, Mask allowed, Count room);
  bool has_room(VcId to, Count room, VcId id);
  bool wire_is_idle(LinkId link, VcId id);
  Count room_needed(const Vc<F>& vc);
  Count room_needed(const Vc<F>& vc, const Route& route);
  void wait_at(LinkId link, VcId id);
  void release_waiters(LinkId link, Tick time);

  // select.h
  bool gather_offers(VcId id);
  void make_choices();
  void bid_for(VcId id, const OfferedVc& offered);
  void forget_routes(std::span<const Bid> winners);
  void keep_least_delay(std::vector<Route>& routes);
  std::size_t pick_offer(VcId id, std::span<const OfferedVc> open);
  std::int64_t credits_beyond(LinkId link);

  // grant.h
  void grant_bids();
  template <bool kHead>
  void grant(std::span<const Bid> winners);
  void drop_losers();
  void defer(Bid bid);
  void take_vcs(std::span<const Bid> heads);
  void take_vc(Bid bid);

  // send.h
  template <bool kHead>
  void send_all(std::span<const Bid> winners);
  template <bool kAnyPacket>
  void plan_next_bid(const Bid& bid);
  void leave_input(Bid bid, Count flits, Tick end);
  template <bool kHead>
  void enter_link(Bid bid, Count flits, Words words, Tick end);
  void shorten_tail(Bid bid);
  void end_sooner(Bid bid, Words unsent);
  Words front_words(const Vc<F>& vc);
  void move_input_arbiter(VcId from);
  void move_output_arbiter(Bid bid);
  const LinkTiming& pace(Bid bid);
  Tick flit_end(Bid bid);
  void resume_when_free(LinkId id, bool wanted);

  // tails.h
  void end_packets(std::span<const Bid> tails);
  void promote_next(VcId id, PacketId ended);
  void end_packet(VcId from, VcId to);
  void free_vc(VcId id, Tick time);

  // wire.h
  template <class Arrival>
  void send_across(VcId to, const Arrival& arrival);
  template <class Arrival>
  void post_across(VcId to, Arrival arrival);
  void send_credit(CreditArrival credit);
  void post_credit(CreditArrival credit);
  template <bool kHead>
  void post_remote(Bid bid, Count flits);
  void send_signal(TrainSignal signal);
  void set_flight(VcId to, const Packet<F>& head);
  FlitDetail record_flit(Bid bid, Tick end);
  template <class Event>
  void post(std::vector<Timed<Event>>& box, Tick delay, const Event& event);
  Mail<F>& mail_to_receiver(LinkId link);
  Mail<F>& mail_to_sender(LinkId link);
  Tick flight(VcId id) const;

  // bursts.h
  std::span<const Bid> send_bursts(std::span<const Bid> heads);
  bool may_burst(Bid bid);
  void send_burst(Bid bid);
  Count unsent_beats(Tick end) const;
  void cut_burst(LinkId id);
  void cut_overdrawn();
  void list_burst_tails();

  // trains.h
  void note_streak(Bid bid);
  bool has_rival_vc(VcId id);
  void start_train(const Streak& streak);
  bool sustain_train(LinkId id);
  std::int64_t sure_beats(const Train& train, const Supply& flits, const Supply& credits);
  void settle_train(LinkId id);
  void stop_train(LinkId id);
  LinkId train_on(LinkId link);
  void land_signal(const TrainSignal& signal);
  void count_flits(VcId id, std::int64_t fresh);
  Supply flit_supply(VcId id);
  Supply credit_supply(VcId id);

  // periods.h
  void note_change();
  void look_for_period(Tick until);
  void begin_search();
  void end_search();
  VcPhase phase_of(VcId id);
  std::vector<InFlight> list_in_flight();
  void take_snapshot();
  bool state_repeats();
  Tick next_interruption();
  void skip_periods(Tick until);
  void postpone_pattern(Tick resumed);

  // terminals.h
  void serve_sources();
  void serve(Node node);
  Tick next_ready_at(Node node, LinkId port);
  Message take_at(Node node, LinkId port);
  void call_source(Node node, Tick time);
  void begin_message(LinkId port, const Message& message);
  TransferId make_transfer(const Message& message);
  PacketId make_packet(LinkId port);
  void inject_packet(LinkId port);
  RouteState start_state(Node source, Node destination, std::uint64_t dice);
  void end_injection(LinkId port);
  void end_message(LinkId port);
  void land_ejection(PacketId id);
  void retire(TransferId id);
  Delivery delivery_of(const Transfer<F>& whole);
  void report_to_workload();

  // circuit.h
  void send_probe(Bid bid);
  void release_circuit(const Packet<F>& delivered);

  // multicast.h
  void list_targets(TransferId id);
  void inject_multicast(LinkId port);
  void replicate(VcId id, PacketId original);
  void make_copy(VcId id, PacketId original, std::span<const Target> targets);
  LinkId take_copy_input();
  void land_in_copies(const FlitArrival<F>& arrival);
  void signal_copies(const TrainSignal& signal);

  LinkId link_of(VcId id) const { return id >> vc_bits_; }
  std::uint32_t index_of(VcId id) const { return id & static_cast<VcId>(vc_index_mask_); }
  VcId vc_of(LinkId link, std::uint32_t index) const { return link << vc_bits_ | index; }
  static Mask bit(std::uint32_t index) { return static_cast<Mask>(VcMask{1} << index); }
  /// The first VC of `vcs` in round-robin order from `next`. There must be one.
  static std::uint32_t first_from(Mask vcs, std::uint32_t next) {
    const int skipped = __builtin_ctzll(std::rotr(vcs, static_cast<int>(next)));
    return (next + static_cast<std::uint32_t>(skipped)) % std::numeric_limits<Mask>::digits;
  }
  Input<F>& input(LinkId link) { return links_[link].input; }
  Output<F>& output(LinkId link) { return links_[link].output; }
  /// Where the link's arbiter and busy time are kept, which on a shared medium is another link.
  Output<F>& wire(LinkId link) {
    if constexpr (kGeneral) link = output(link).rare.wire;
    return output(link);
  }
  Mask class_vcs(const Vc<F>& vc) const {
    return fabric_.class_vcs[static_cast<std::size_t>(vc.vc_class)];
  }
  bool is_terminal(LinkId link) const { return link >= channels_; }
  const LinkTiming& timing(LinkId link) const {
    if constexpr (kGeneral) return fabric_.timings[links_[link].link_class];
    return base_;
  }
  const NetworkSetup& setup() const { return fabric_.setup; }
  Injector& injector(LinkId port) { return fabric_.injectors[port - channels_]; }
  Packet<F>& packet(PacketId id) { return fabric_.packets[id]; }
  Transfer<F>& transfer(TransferId id) { return fabric_.transfers[id]; }

  Instant now_{Tick{0}, -1};
  Tick next_event_ = kNever;

  // Copies of what every flit needs from the fabric. The numbers are wider than any id, so that the
  // compiler knows that to store an id cannot change them.
  Link<F>* links_;
  Vc<F>* vcs_;
  std::size_t vc_bits_;
  std::size_t vc_index_mask_;
  std::size_t channels_;
  LinkTiming base_;
  Tick header_delay_;
  Words flit_;
  Count buffer_;
  /// The `Vc::remaining` at which the front flit may be short: 1, or 0 if flits are one word.
  std::int64_t short_flit_at_;
  bool makes_trains_;
  bool makes_bursts_;
  /// Whether prefetching pays.
  bool outgrows_cache_;
  /// The longest list whose state is likely to be in the cache. None is with several partitions.
  std::size_t in_cache_;
  const Routing& routing_;
  Routing::Choice choice_;
  bool has_escape_;
  bool closed_loop_;
  bool skips_periods_;
  bool in_order_ = true;

  // The work of one instant, in the order in which it is done.
  /// Inputs whose burst has lost some of its flits or credits.
  Fifo<LinkId> overdrawn_;
  Fifo<VcId> fed_;
  Fifo<LinkId> roused_;
  Fifo<VcId> head_turns_;
  Fifo<VcId> body_turns_;
  Fifo<LinkId> unready_;
  Fifo<Bid> head_bids_;
  Fifo<Bid> body_bids_;
  Fifo<BidPlace> losers_;
  Fifo<Bid> bursts_;
  Fifo<Bid> lone_heads_;
  Fifo<Bid> tails_;
  Fifo<LinkId> emptied_ports_;
  Fifo<Streak> streaks_;
  Agenda<F> agenda_;
  std::int64_t flit_visits_ = 0;
  PeriodSearch search_;

  Fabric<F>& fabric_;
  Workload& workload_;
  Observer& observer_;
  std::uint32_t index_;
  std::uint32_t thread_;
  Pool<Packet<F>> packets_;
  Pool<Transfer<F>> transfers_;
  Slots<WaitingHead> waiting_heads_;
  Slots<std::vector<Route>> routes_;
  /// The inputs that multicast copies have finished with, oldest first.
  Fifo<LinkId> spare_inputs_;
  /// Null if there is no other partition.
  Outbox<F>* outbox_ = nullptr;
  DeliveryLog deliveries_;

  // Scratch lists, kept so that nothing allocates per packet.
  Candidates candidates_;
  std::vector<Offer> offers_;
  std::vector<OfferedVc> offered_;
  std::vector<Chooser> choosers_;
  std::vector<Message> departed_;
  std::vector<Channel> path_;

  [[no_unique_address]] IfPipelined<F, std::optional<PipelineStages<F>>> pipeline_;
};

}  // namespace flitsim::engine
