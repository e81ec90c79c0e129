#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "switching/routers/input_buffered.h"
#include "switching/routers/pipelined/state.h"

namespace flitsim::engine::pipelined {

/// The router of docs/router.md, whose heads are routed, then given a VC, and whose flits then ask
/// for the switch.
///
/// A woken router looks at every lane that holds a flit. A lane that makes a request either wins or
/// is put off, and any other lane changes nothing, so a spurious wake-up is harmless.
class Pipelined final : public InputBufferedRouter<Pipelined, F> {
 public:
  using Shared = PipelineState;

  Pipelined(const PartitionSetup<F>& given, Shared& shared);

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): these replace hooks.
  // schedule.h
  void wake(VcId id);
  void step();
  Tick seal() { return std::min(InputBufferedRouter::seal(), alarms_.seal(now())); }
  void receive_head(const HeadArrival<F>& arrival) {
    packet(arrival.packet).head_in = now();
    InputBufferedRouter::receive_head(arrival);
  }

  // vc_allocation.h
  void route(VcId id, Packet<F>& head);
  void on_head(VcId id);
  Count room_needed(VcId id, const Route<F>& way);
  void free_vc(VcId id, Tick time);
  /// They are lanes of the router that has just sent a tail, and that runs again by then.
  void wake_waiting_heads(LinkId /*link*/, Tick /*time*/) {}
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  /// A lane's way through the switch, as positions among the router's switch ports.
  struct Connection {
    std::uint32_t input = 0;
    std::uint32_t output = 0;
  };
  struct Grant {
    VcId lane = kNone;
    Connection way;
    /// That of the allocation which the flit has won.
    Tick delay;
  };

  // schedule.h
  void wake_router(Vertex at);
  void run_router(Vertex at);
  void drop_empty_lanes();

  // stage_times.h
  bool is_due(Tick time) const { return time <= now(); }
  /// Of the router that is running. `time` is in the future.
  void wake_no_later_than(Tick time) { next_run_ = std::min(next_run_, time); }
  /// `is_due`, or else `wake_no_later_than`.
  bool reached(Tick time);
  bool is_ready(const Lane& lane);
  bool is_turn(const Lane& lane, Tick delay);
  void put_off(Lane& lane, Tick delay);
  Tick stage_end(const Lane& lane, Tick start, Tick delay) const;
  void start_routing(Lane& lane);
  void route_batch();
  Tick crossing_end(const Lane& lane, Tick allocated);
  Tick in_phase(const Lane& lane, Tick time) const;

  // injection.h
  void inject_directly();
  void inject_at(std::uint32_t switch_input);
  bool can_inject(VcId id, std::uint32_t switch_input);

  // lookahead.h
  std::int64_t credits_before(LinkId link, Tick time) const;
  std::uint32_t route_ahead(VcId id, const Packet<F>& head);
  void route_waiting_heads();
  void remember_credits();

  // vc_allocation.h
  void make_choices();
  void request_vcs(VcId id, bool has_company);
  std::uint32_t select_route(VcId id, bool has_company);
  VcMask open_vcs(VcId id, const Route<F>& way);
  void allocate_vcs();
  void grant_vc(VcId id, VcId to, std::uint32_t which);

  // switch_allocation.h
  void request_switch(VcId id);
  void speculate(VcId id, LinkId link, VcMask open);
  void add_switch_request(VcId id, LinkId link, Connection way, bool certain);
  bool is_free(Connection way);
  bool has_output_room(LinkId link);
  bool has_credit(VcId to, VcId id);
  void continue_held(VcId id, Connection way);
  void allocate_switch();
  void occupy(Connection way, Tick until, VcId holder);

  // traversal.h
  void send_granted();
  void send(VcId id, Connection way, Tick delay);
  void return_credit(VcId id, Tick freed);

  RouterState& router() { return state_.routers[at_.index]; }
  /// A queue that injects directly uses the port that goes with its link.
  [[gnu::always_inline]] Connection connection(VcId id, LinkId to) const {
    const std::uint32_t ins = state_.switch_allocators.per_input();
    const std::uint32_t outs = state_.switch_allocators.per_output();
    const LinkId from = link_of(id);
    const std::uint32_t out = state_.ports.output[to];
    std::uint32_t in = state_.ports.input[from];
    if (injects_directly(id) && setup().ports != 1) in += out % (fabric().end_terminal(at_) - from);
    return {in * ins + (ins == 1 || is_terminal(from) ? 0 : index_of(id) % ins),
            out * outs + (outs == 1 ? 0 : in % outs)};
  }
  bool injects_directly(VcId id) const {
    return options_.direct_injection && is_terminal(link_of(id));
  }
  bool looks_ahead() const { return !state_.credit_history.empty(); }
  bool is_clocked(const Lane& lane) const { return options_.clocked && lane.passes; }
  static Tick paid(const Lane& lane, Tick delay) { return lane.passes ? delay : Tick{0}; }

  Pipeline options_;
  PipelineState& state_;
  Tick latency_;
  /// The shortest time for a full flit on a link, and in the switch.
  Tick beat_;
  Tick cycle_;
  /// How far a head that arrives may look back.
  Tick memory_;

  /// Routers that have asked to run.
  EventQueue<Vertex> alarms_;
  std::vector<Vertex> woken_;
  /// The route lists of packets that are not yet in front.
  std::unordered_map<PacketId, std::uint32_t> early_routes_;
  Matching matching_;

  // Of the router that is running.
  Vertex at_;
  Tick next_run_;
  SwitchPort* switch_inputs_ = nullptr;
  SwitchPort* switch_outputs_ = nullptr;
  /// The heads that are ready for a VC.
  std::vector<VcId> heads_;
  /// Those of them that have a choice of links.
  std::vector<VcId> choosers_;
  std::vector<Request> vc_requests_;
  std::vector<Request> switch_requests_;
  std::vector<Grant> grants_;
  std::vector<std::uint32_t> open_routes_;
  std::vector<LinkId> open_route_links_;
};

}  // namespace flitsim::engine::pipelined
