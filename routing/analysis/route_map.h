#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/demand.h"
#include "core/random.h"
#include "core/topology/living.h"
#include "core/topology/topology.h"
#include "routing/routing.h"

namespace flitsim {

/// Every living node sends the same amount to every living node, itself included.
class AllPairs final : public Demand {
 public:
  explicit AllPairs(std::uint32_t nodes) : living_(nodes) {}
  explicit AllPairs(const Topology& topology) : living_(topology) {}
  void senders_to(Node destination, const Visitor& visit) const override {
    if (!living_.has(destination)) return;
    for (std::uint32_t i = 0; i < living_.count(); ++i) visit(living_.at(i), 1);
  }

 private:
  Living living_;
};

/// Everything that a routing function can do with packets for one destination. Packets at the same
/// vertex in the same state share a stop, so the cost is linear in the stops, however many paths
/// there are. Every analysis of routing reads this.
class RouteMap {
 public:
  /// A position among the stops, or `kArrived`.
  using StopId = std::uint32_t;
  static constexpr StopId kArrived = std::numeric_limits<StopId>::max();
  static constexpr std::uint32_t kNoFault = std::numeric_limits<std::uint32_t>::max();

  /// A stop's place in a table whose first entry is for `kArrived`.
  static std::uint32_t entry_of(StopId id) { return id + 1; }

  struct Hop {
    Channel channel;
    std::uint8_t vc_class = 0;
    bool escape = false;
    std::uint16_t weight = 1;
    StopId to = kArrived;
  };
  struct Stop {
    RouteState state = 0;
    /// How much of the demand given to `survey` starts here.
    double injected = 0;
    Vertex at;
    std::uint32_t first_hop = 0;
    std::uint32_t hop_count = 0;
    /// What a packet here may run into, as an argument for `explain`.
    std::uint32_t fault = kNoFault;
  };
  /// What a demand has beside the amounts that start at stops.
  struct Entered {
    /// What the destination sends to itself over no link.
    double unrouted = 0;
    /// How often it named a sender.
    std::size_t senders = 0;
  };

  RouteMap(const Topology& topology, const Routing& routing);

  /// Forgets all stops, in time linear in their number.
  void reset(Node destination);
  /// Adds all that may follow the source's start number `which`, and returns the first stop.
  StopId enter(Node source, std::uint64_t which);
  /// Enters every start of every source that sends anything.
  void enter_all(const Demand& demand);
  /// The same in less time, without `backwards`. Loops go unnoticed, and a fault marks only the
  /// stop that has it. `scale`, if given, multiplies each source's amounts.
  Entered survey(const Demand& demand, std::span<const double> scale = {});
  /// The routing's count, but 1 for a message that never leaves its node.
  std::uint64_t starts(Node source) const {
    return stays_home(source) ? 1 : routing_.starts(source, destination_);
  }

  std::size_t size() const { return size_; }
  std::span<const Stop> stops() const { return {stops_.data(), size_}; }
  const Stop& stop(StopId id) const { return stops_[id]; }
  /// The hops of all stops, in the order of the stops.
  std::span<const Hop> hops() const { return {hops_.data(), hop_count_}; }
  std::span<const Hop> hops(StopId id) const {
    return std::span(hops_).subspan(stops_[id].first_hop, stops_[id].hop_count);
  }
  /// Every stop, each after all that it leads to, unless they are on a loop.
  std::span<const StopId> backwards() const { return backwards_; }

  bool all_arrive() const { return faults_.empty(); }
  /// Whether every way on from the stop arrives.
  bool arrives(StopId id) const { return id == kArrived || stops_[id].fault == kNoFault; }
  /// Why a packet at the stop may never arrive.
  const std::string& explain(StopId id) const { return faults_[stops_[id].fault]; }

 private:
  static constexpr StopId kUnknown = kArrived - 1;
  /// Most routings have no other states than these, which need no hashing.
  static constexpr RouteState kLowStates = 4;

  enum class Mark : std::uint8_t { unseen, open, finished };
  struct Visit {
    StopId stop;
    /// The next to follow, as a position in `hops_`.
    std::uint32_t hop;
  };
  struct Sender {
    Node source;
    double amount = 0;
  };
  struct Slot {
    RouteState state = 0;
    Vertex at;
    StopId stop = kUnknown;
  };

  bool stays_home(Node source) const {
    return source == destination_ && !topology_.graph.hangs_off_switch(source);
  }
  /// These add the stop if it is new, and leave its hops to `add_hops`. There must be room for it.
  StopId first_stop(Node source, std::uint64_t which);
  StopId stop_at(Vertex at, RouteState state);
  StopId hashed_stop(Vertex at, RouteState state);
  StopId add_stop(Vertex at, RouteState state);
  /// Where the stop is in `slots_`, or else the free slot for it.
  std::uint32_t slot_of(Vertex at, RouteState state) const;
  void grow_table();
  /// Gives hops to the stops from `first` on, and to all that follow them.
  void add_hops(StopId first);
  /// Puts the routing's answers at those stops in `answers_`, and returns their number.
  std::size_t ask_routing(StopId first, StopId end);
  void follow_answers(StopId first, StopId end);
  /// Adds the stops that `backwards_` lacks to it, finds their loops, and passes their faults back.
  void put_in_order();
  void add_dead_end(StopId id);
  void reject(StopId id, Port port);
  void add_loop(StopId id, StopId again);
  void add_fault(StopId id, std::string reason);

  const Topology& topology_;
  const Routing& routing_;
  Node destination_;
  /// Both have spare room at the end, so that the inner loops need not look for any.
  std::vector<Stop> stops_;
  std::vector<Hop> hops_;
  std::size_t size_ = 0;
  std::size_t hop_count_ = 0;
  std::vector<StopId> backwards_;
  std::vector<std::string> faults_;
  /// By vertex, then by low state: where a hop leads, or `kUnknown`.
  std::vector<StopId> low_stops_;
  /// A hash table of the other stops, at most a quarter full, and its slots that are in use.
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> used_slots_;
  std::vector<Sender> senders_;
  std::vector<Candidate> answers_;
  /// By `entry_of`.
  std::vector<Mark> marks_;
  /// The stops that lead to the one being put in order.
  std::vector<Visit> path_;
  Candidates candidates_;
};

std::string explain_failed_link(const Topology& topology, Channel channel);

/// About how many starts and stops the maps of all destinations have together. It asks the demand
/// about a few destinations and follows one path to each.
double estimate_stops(const Topology& topology, const Routing& routing, const Demand& demand);

}  // namespace flitsim
