#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "tests/switching/reference/parts.h"
#include "tests/switching/reference/pipelined_router.h"
#include "tests/switching/reference/reference.h"

namespace flitsim::reference {

class Engine final : public WorkloadHost {
 public:
  Engine(const NetworkSetup& setup, Workload& workload, Observer& observer);
  ReferenceTotals run(Tick until);

  // Every node is asked at every instant, so there is nothing to poke.
  void poke(Node /*node*/) override {}
  void set_alarm(Tick time) override;

 private:
  // engine.cpp: time, and the nodes.
  void add_terminals();
  void after(Tick delay, std::function<void()> action = [] {});
  void wake_at(Tick time);
  void report();
  void inject(Input& port);
  void make_packet(Input& port);
  void deliver(const Packet& packet);

  // bids.cpp
  std::vector<Bid> collect_bids();
  std::vector<Bid> possible_bids(Input& input);
  std::vector<Bid> bid_for_body(Input& input, std::size_t vc);
  std::vector<Bid> bid_for_head(Input& input, std::size_t vc);
  void keep_least_delay(std::vector<Route>& routes) const;
  std::vector<Route> routes(const Input& input, const Packet& packet);
  Tick head_arrival(const Input& input, const Buffer& buffer) const;
  std::optional<Hop> free_vc(const Route& route, const Packet& packet) const;
  std::size_t select(const Input& input, const Packet& packet, const std::vector<Bid>& bids) const;

  // grants.cpp
  void arbitrate(const std::vector<Bid>& bids);
  void take_vc(const Bid& bid);
  void send(const Bid& bid);
  Tick flit_end(const Bid& bid, const Flit& flit) const;
  void cross(const Hop& hop, Flit flit, Tick end);
  void end_packet(const Bid& bid, const Flit& tail, Tick end);

  // pipeline.cpp
  void add_routers();
  void run_router(PipelinedRouter& router);
  void route_heads(PipelinedRouter& router);
  void choose_ahead(const Lane& lane) const;
  void ask_for_vc(PipelinedRouter& router, const Lane& lane, Asks& vcs, Asks& crossings);
  const Route* choose_route(const Lane& lane);
  std::vector<std::size_t> open_vcs(const Lane& lane, const Route& route) const;
  void allocate_vcs(PipelinedRouter& router, const Asks& asks);
  void ask_for_switch(PipelinedRouter& router, const Lane& lane, Asks& crossings);
  Ask switch_ask(const PipelinedRouter& router, const Lane& lane, Output* output) const;
  bool is_free(const PipelinedRouter& router, const Ask& ask) const;
  bool is_turn(const Lane& lane, Tick delay);
  void put_off(const Lane& lane, Tick delay);
  void occupy(PipelinedRouter& router, const Ask& ask, Tick time, bool holds);
  void take_vc(const Lane& lane, const Hop& to);
  const TrafficClass& class_of(const Packet& packet) const;

  // injection.cpp
  void inject_directly(PipelinedRouter& router);
  std::optional<Hop> injection_hop(const PipelinedRouter& router, const Lane& lane);

  // stage_times.cpp
  Tick cycle() const;
  Tick flit_time() const;
  Tick taken_in(const Lane& lane) const;
  bool is_ready(const Lane& lane);
  Tick stage_end(const Lane& lane, Tick start, Tick delay) const;
  Tick on_beat(const Lane& lane, Tick time) const;
  Tick least_latency(const Lane& lane) const;

  // traversal.cpp
  void traverse(PipelinedRouter& router, const Ask& ask, Tick delay);
  void return_credit(const Lane& lane, Tick freed);

  const NetworkSetup& setup_;
  const Graph& graph_;
  Workload& workload_;
  Observer& observer_;

  /// By channel, and then the terminals.
  std::deque<Input> inputs_;
  std::deque<Output> outputs_;
  /// By node.
  std::vector<std::vector<Output*>> ejection_ports_;
  /// By vertex, if the routers are pipelined.
  std::vector<PipelinedRouter> routers_;

  Tick now_;
  int round_ = 0;
  std::map<std::pair<Tick, int>, std::vector<std::function<void()>>> events_;
  std::set<Tick> alarms_;
  std::vector<Message> sent_;
  std::vector<std::shared_ptr<Journey>> delivered_;
  ReferenceTotals totals_;
};

}  // namespace flitsim::reference
