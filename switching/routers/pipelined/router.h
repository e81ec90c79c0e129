#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "switching/routers/choosers.h"
#include "switching/routers/input_buffered.h"
#include "switching/routers/pipelined/state.h"

namespace flitsim::engine::pipelined {

/// The router of docs/router.md, whose heads are routed, then given a VC, and whose flits then ask
/// for the switch.
///
/// It is lanes that sleep and wake, not routers. In each instant, each stage takes all the lanes of
/// the partition that are listed for it. A lane that makes a request either wins or is put off. Any
/// other changes nothing, and arranges to be woken by whatever it lacks.
template <class Kind>
class Pipelined final : public InputBufferedRouter<Pipelined<Kind>, Features<Kind>> {
  using F = Features<Kind>;
  using Base = InputBufferedRouter<Pipelined, F>;
  using Lane = Vc<F>;
  static constexpr bool kGeneral = F::kGeneral;
  /// Whether the switch may have speedups, a clock, lookahead, and stages longer than a cycle.
  static constexpr bool kAnyTiming = F::kVaried;

 public:
  using Base::bit, Base::front, Base::index_of, Base::input, Base::is_terminal, Base::layout,
      Base::link_of, Base::now, Base::output, Base::routes, Base::setup, Base::timing, Base::vc,
      Base::vc_of, Base::waiting_heads, Base::wake_at;
  using Count = F::Count;
  using Shared = SharedState<Kind>;

  Pipelined(const PartitionSetup<F>& given, Shared& shared);

  // schedule.h
  void before_arrivals();
  void step();
  Tick seal();
  void wake(VcId id);
  void receive_bodies(std::span<const FlitArrival<F>> flits) {
    flits_.now.reserve(flits.size());
    Base::receive_bodies(flits);
  }
  void receive_body(const FlitArrival<F>& arrival);
  void on_credit_counted(CreditArrival credit);

  // lookahead.h
  void receive_head(const HeadArrival<F>& arrival);
  void route(VcId id, Packet<F>& head);

  // vc_allocation.h
  void on_head(VcId id);
  Count room_needed(VcId id, const Route<F>& way) const;
  void free_vc(VcId id, Tick time);
  /// They are woken when the VC reopens.
  void wake_waiting_heads(LinkId /*link*/, Tick /*time*/) {}

 private:
  /// The lanes that one stage is to look at.
  struct WorkList {
    /// Lists those whose time has come, and empties the list.
    std::span<const VcId> take(Tick time) {
      later.drain(time, [&](std::span<const VcId> lanes) { now.append(lanes); });
      return now.pop_all();
    }

    Fifo<VcId> now;
    EventQueue<VcId> later;
  };
  /// A head asks for some VCs of one link.
  struct VcRequest {
    VcId lane = kNone;
    LinkId link = kNone;
    F::Mask open = 0;
    /// Whether they are those of escape routes, and whether it asks for the switch as well.
    bool escape = false;
    bool speculates = false;
    /// The one that it has won.
    VcId granted = kNone;
  };
  /// A lane's way through the switch, with the switch allocators' numbers for its two ports.
  struct Connection {
    SwitchInput<Kind>& in;
    SwitchPort<Kind>& out;
    std::uint32_t input = 0;
    std::uint32_t output = 0;
  };
  /// When a granted flit's allocation ends, when it is across the switch and at its link, and when
  /// its credit may leave.
  struct Passage {
    Tick allocated;
    Tick across;
    Tick at_link;
    Tick credit_leaves;
  };
  /// The times of a list of regular flits.
  struct Departure {
    Tick crossed;
    Tick start;
    Tick end;
    Tick arrival;
    Tick credit_leaves;
    /// When the lane may next make a request.
    Tick ready;
  };
  struct Tail {
    VcId from = kNone;
    VcId to = kNone;
    Tick end;
  };

  // schedule.h
  void set_up_links();
  void add_event_lanes();
  void list_now(WorkList& list, VcId id);
  /// The lane cannot act before `time`, which is in the future, and ignores wake-ups until then.
  void sleep_until(WorkList& list, VcId id, Tick time);

  // stage_times.h
  bool is_ready(WorkList& list, VcId id);
  bool is_turn(WorkList& list, VcId id, Tick delay);
  void put_off(Lane& lane, Tick delay);
  Tick stage_end(bool passes, Tick start, Tick delay) const;
  void start_routing(Lane& lane, Tick arrived);
  void route_batches(std::span<const VcId> heads);
  Passage passage_of(VcId id, bool held);
  Passage clocked_passage(Tick start) const;
  Tick batch_crossing_end(VcId id, Tick allocated);
  Tick on_clock(Tick granted, Tick time) const;
  Tick in_phase(const Lane& lane, Tick time) const;

  // injection.h
  void wake_source(VcId queue);
  void inject_directly(std::span<const VcId> sources);
  void inject_at_each_port(VcId first_queue);
  bool inject_at(VcId first_queue, LinkId port);
  VcId pick_queue(VcId first_queue, const SwitchInput<Kind>& port);
  bool can_inject(VcId id, const SwitchInput<Kind>& port);
  bool settle_on_vc(VcId id, const SwitchInput<Kind>& port);
  bool is_free_for_source(VcId id, Connection way);

  // lookahead.h
  void note_credits_in_use(LinkId link, std::int64_t more);
  std::int64_t credits_before(LinkId link, Tick time) const;

  // vc_allocation.h
  void reopen_vcs(std::span<const VcId> freed);
  void request_vcs(std::span<const VcId> heads);
  void request_on_listed_routes(VcId id, bool has_company);
  void make_choices();
  void count_as_blocked(VcId id, bool blocked);
  std::uint32_t select_route(VcId id, bool has_company);
  VcMask unused_vcs(const Route<F>& way) const;
  bool has_room_in(VcId to, Count room);
  VcMask open_vcs(VcId id, const Route<F>& way);
  void ask_for_vcs(VcId id, LinkId link, VcMask open, bool escape);
  void allocate_vcs();
  VcId grant_unrivalled(const VcRequest& request);
  void match_rivals(std::span<VcRequest> requests);
  void grant_vc(VcId id, VcId to, bool escape);
  void go_on_to_switch(const VcRequest& request, VcId to);

  // sinks.h
  void find_sinks();
  void mark_sink(LinkId link, bool is_sink);
  bool absorb_head(const HeadArrival<F>& arrival);
  void absorb(VcId id);

  // switch_requests.h
  Connection connection(VcId id, LinkId to);
  Connection connection_apart(VcId id, LinkId to);
  SwitchInput<Kind>& switch_input(LinkId link, std::uint32_t number);
  SwitchInput<Kind>& injection_port(LinkId port);
  template <Arbitration kBy>
  auto& switch_requests();
  template <Arbitration kBy>
  void make_request(auto& request, Grant wanted, Connection way, bool certain);
  void request_switch(std::span<const VcId> lanes);
  template <Arbitration kBy>
  void request_at_once(std::span<const VcId> lanes);
  void request_or_sleep(VcId id);
  bool may_request(VcId id, Connection way);
  bool speculate(VcId id, LinkId link, VcMask open);
  void ask_for_switch(Grant wanted, Connection way, bool certain);
  std::uint16_t output_number(VcId id, LinkId to) const;
  static bool is_held(Connection way);
  Tick output_has_room_at(LinkId link);
  void continue_held(VcId id, Connection way);

  // switch_allocation.h
  void allocate_switch();
  void settle_speculation(Grant grant);
  void retry_all(std::span<const Grant> losers);
  void retry(VcId id);
  void move_arbiters(VcId id, Connection way, std::uint16_t number, bool allocated);
  void occupy(Connection way, LinkId link, Tick until, VcId holder);
  void end_hold(Connection way, LinkId link, Tick until);

  // traversal.h
  void send_granted();
  void send_in_order(Fifo<Grant>& all);
  template <bool kHead>
  void send_all(std::span<const Grant> grants);
  template <bool kHead>
  void send(Grant grant);
  void plan_next_flit(VcId id);
  Tick queue_credit(LinkId link, Tick leaves);
  Tick credit_delay(LinkId link) const;
  void end_packets();

  // regular_flits.h
  Departure departure_of(Grant grant);
  template <class Event>
  Fifo<Event>* list_for(EventQueue<Event>& queue, Tick due, bool is_sent, Fifo<Event>& unsent);
  template <bool kHead>
  void send_regular(std::span<const Grant> grants);
  std::span<const Grant> keep_regular(std::span<const Grant> grants, Departure times,
                                      Fifo<Grant>& irregular);
  void report_regular(std::span<const Grant> grants, Departure times);

  RouterState& router_of(VcId id) { return state_.routers[input(link_of(id)).vertex.index]; }
  bool injects_directly(VcId id) const { return id >= first_direct_lane_; }
  /// Whether the link is an output of a node whose queues inject directly, and the first of those.
  bool leaves_source(LinkId link) const {
    return options_.direct_injection && (link < node_links_ || is_terminal(link));
  }
  VcId source_of(LinkId link) const {
    if (!is_terminal(link)) return state_.sources[link];
    return vc_of(this->fabric().first_terminal(input(link).vertex), 0);
  }
  /// Whether the observer wants to hear of the flits on the link, given that it wants any.
  bool is_reported(LinkId link) const {
    return (link < node_links_) | (input(link).vertex.index < reported_vertices_);
  }
  bool looks_ahead() const { return kAnyTiming && !state_.credit_history.empty(); }
  bool is_clocked(bool passes) const { return kAnyTiming && options_.clocked && passes; }
  /// Whether a lane that is blocked in a stage of this delay may ask only now and then.
  bool has_turns(Tick delay) const { return kAnyTiming && delay > cycle_ && !options_.clocked; }
  bool has_own_speed() const { return kAnyTiming && options_.switch_tw > Tick{0}; }
  static Tick paid(bool passes, Tick delay) { return delay * std::int64_t{passes}; }
  static Priority priority(const Lane& lane) {
    if constexpr (kGeneral) return lane.general.priority;
    return {};
  }

  Pipeline options_;
  Shared& state_;
  Tick latency_;
  Tick switch_latency_;
  /// The shortest time for a full flit on a link, and in the switch.
  Tick beat_;
  Tick cycle_;
  /// How far a head that arrives may look back.
  Tick memory_;
  // These are wider than any id, so that the compiler knows that to store an id cannot change them.
  std::size_t first_direct_lane_;
  /// The channels out of nodes, which come first.
  std::size_t node_links_;
  /// Flits on their way to a vertex below this are reported.
  std::size_t reported_vertices_;
  bool has_escape_;
  bool take_turns_;
  bool has_priorities_;
  /// Whether a flit needs more than a credit and free ports to ask for the switch.
  bool has_further_conditions_;
  /// Whether a lane's way through the switch is other than its own input and its link's output.
  bool has_ports_apart_;
  /// Whether the order in which one router's flits are sent matters.
  bool sends_in_order_;

  /// With a clock: the first cycle to start from now on, and the way of a flit granted then.
  Tick next_cycle_{-1};
  Passage next_passage_;
  /// With a clock: when a head that arrives now, at the front of a ready lane, has been routed.
  Tick routed_on_arrival_;

  // The work of one instant, in the order in which it is done.
  EventQueue<VcId> freed_vcs_;
  /// A node that injects directly is listed as its first queue.
  WorkList sources_;
  Fifo<VcId> busy_sources_;
  WorkList heads_;
  Choosers choosers_;
  Fifo<VcRequest> vc_requests_;
  /// Those that cannot be granted at once, and the positions there of those that have rivals.
  Fifo<VcRequest> delayed_requests_;
  Fifo<std::uint32_t> rivals_;
  Allocation vc_allocation_;
  WorkList flits_;
  Fifo<VcId> unready_;
  Arbitration arbitration_;
  /// Empty if the ports' own arbiters serve.
  std::optional<Allocation> switch_allocation_;
  PortArbiters<Kind> arbiters_;
  Grants grants_;
  Fifo<Tail> tails_;

  // Scratch space.
  std::vector<std::uint32_t> open_routes_;
  std::vector<LinkId> open_route_links_;
  std::vector<VcId> batch_;
  Fifo<Grant> regular_;
  Fifo<Crossing> crossings_;
  /// They take the events that a terminal does not have.
  Fifo<HeadArrival<F>> unsent_heads_;
  Fifo<FlitArrival<F>> unsent_bodies_;
  Fifo<CreditArrival> unsent_credits_;
  Fifo<VcId> unlisted_;
};

}  // namespace flitsim::engine::pipelined
