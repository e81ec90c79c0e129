#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "switching/engine/partition.h"
#include "switching/pipeline/matcher.h"
#include "switching/pipeline/state.h"

namespace flitsim::engine {

/// The stages that take the place of bids and grants in a pipelined router. Links, credits, sources
/// and sinks are the partition's own.
///
/// A woken router looks at every lane that holds a flit. A lane that makes a request either wins or
/// is put off, and any other lane changes nothing, so a router may be woken for nothing.
template <class F>
class PipelineStages {
 public:
  PipelineStages(Partition<F>& routers, Fabric<F>& fabric);

  /// Something that the lane may wait for has arrived.
  void rouse(VcId id);
  /// A head has reached the front of the lane.
  void enter(VcId id);
  /// Runs the routers that were woken in this round.
  void run();
  /// As `Partition::blockers`.
  void blockers(VcId id, std::vector<VcId>& out);

 private:
  struct Route {
    LinkId link = kNone;
    VcMask vcs = 0;
    Candidate hop;
  };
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
  void wake(Vertex at);
  void run_router(Vertex at);
  void drop_empty_lanes();

  // stage_times.h
  bool has_come(Tick time);
  bool is_ready(const Lane& lane);
  bool is_turn(const Lane& lane, Tick delay);
  void put_off(Lane& lane, Tick delay);
  Tick stage_end(const Lane& lane, Tick start, Tick delay) const;
  void start_routing(Lane& lane);
  void route_batch();
  Tick crossing_end(const Lane& lane, Tick allocated);
  Tick in_phase(const Lane& lane, Tick time) const;

  // injection.h
  void inject();
  bool can_inject(VcId id);

  // lookahead.h
  std::int64_t credits_before(LinkId link, Tick time) const;
  void route_waiting_heads();
  void remember_credits();

  // vc_allocation.h
  std::uint32_t list_routes(VcId id, const Packet<F>& head);
  template <class Credits>
  void keep_least_delay(std::vector<Route>& routes, const Credits& credits_for) const;
  void request_vcs(VcId id);
  const Route* select_route(VcId id);
  VcMask open_vcs(VcId id, const Route& route);
  std::int64_t room_needed(VcId id, const Route& route) const;
  void allocate_vcs();
  void take_vc(VcId id, VcId to);

  // switch_allocation.h
  void request_switch(VcId id);
  void speculate(VcId id, LinkId link, VcMask open);
  void add_switch_request(VcId id, LinkId link, Connection way, bool certain);
  bool is_free(Connection way);
  bool has_credit(VcId to, VcId id);
  void continue_held(VcId id, Connection way);
  void allocate_switch();
  void occupy(Connection way, Tick until, VcId holder);

  // traversal.h
  void send_granted();
  void send(VcId id, Connection way, Tick delay);
  Tick link_end(VcId id, Tick start, Tick duration, Tick delay);
  void note_head_wait(VcId id, Tick start);
  void cross(VcId id, Tick start, Tick end);
  void return_credit(VcId id, Tick freed);
  void end_packet(VcId id, Tick done, Tick end);

  Tick now() const { return p_.now_.tick; }
  Vc<F>& vc(VcId id) { return p_.vcs_[id]; }
  PipelinedRouter& router() { return state_.routers[at_.index]; }
  /// A link's VC, or a node's source queue.
  std::uint32_t lane_number(VcId id) const {
    const LinkId link = p_.link_of(id);
    return p_.is_terminal(link) ? link - fabric_.first_terminal(at_) : p_.index_of(id);
  }
  std::uint32_t output_number(LinkId link) const {
    const Graph& graph = fabric_.graph;
    return p_.is_terminal(link) ? graph.degree(at_) : link - graph.channel(at_, Port{0}).index;
  }
  Connection connection(VcId id, LinkId to) const {
    const std::uint32_t ins = state_.switch_arbiters.per_input;
    const std::uint32_t outs = state_.switch_arbiters.per_output;
    const LinkId from = p_.link_of(id);
    const std::uint32_t input = state_.input_number[from];
    return {input * ins + (ins == 1 ? 0 : p_.index_of(id) % ins),
            output_number(to) * outs + (outs == 1 ? 0 : input % outs)};
  }
  bool injects_directly(VcId id) const {
    return options_.direct_injection && p_.is_terminal(p_.link_of(id));
  }
  bool looks_ahead() const { return !state_.credit_history.empty(); }
  bool is_clocked(const Lane& lane) const { return options_.clocked && lane.passes; }
  static Tick paid(const Lane& lane, Tick delay) { return lane.passes ? delay : Tick{0}; }

  Partition<F>& p_;
  Fabric<F>& fabric_;
  const Pipeline& options_;
  PipelineState& state_;
  Tick latency_;
  /// The shortest time for a full flit on a link, and in the switch.
  Tick beat_;
  Tick cycle_;
  /// How far a head that arrives may look back.
  Tick memory_;

  std::vector<Vertex> woken_;
  Slots<std::vector<Route>> routes_;
  /// The slots in `routes_` of packets that are not yet in front.
  std::unordered_map<PacketId, std::uint32_t> early_routes_;
  Matcher vc_matcher_;
  Matcher switch_matcher_;

  // Of the router that is running.
  Vertex at_;
  Tick next_run_;
  SwitchPort* switch_inputs_ = nullptr;
  SwitchPort* switch_outputs_ = nullptr;
  std::vector<Request> vc_requests_;
  std::vector<Request> switch_requests_;
  std::vector<Grant> grants_;
  std::vector<const Route*> open_routes_;
};

}  // namespace flitsim::engine
