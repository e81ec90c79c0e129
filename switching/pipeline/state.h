#pragma once

#include <cstdint>
#include <vector>

#include "routing/routing.h"
#include "switching/engine/features.h"
#include "switching/engine/layout.h"
#include "switching/pipeline/matcher.h"

namespace flitsim::engine {

/// What a pipelined router knows of an input VC or a source queue, besides its `Vc`.
struct Lane {
  /// When its front flit may next make a request.
  Tick ready;
  /// When the front packet's head arrived.
  Tick arrived;
  Priority priority;
  /// The front packet's message, which a trace would otherwise fetch for every flit.
  std::uint64_t message = 0;
  /// The next of its router's lanes that hold flits.
  VcId next = kNone;
  /// With lookahead: the last of its packets whose routes are listed.
  std::uint32_t last_routed = kNone;
  /// With direct injection: the VC that its last packet took.
  std::uint8_t last_vc = kMostVcs;
  bool listed = false;
  bool awaits_batch = false;
  /// Whether the front packet goes from link to link, and so pays the delays.
  bool passes = false;
};

/// An input or an output of a switch.
struct SwitchPort {
  Tick busy_until;
  /// The lane that keeps the connection for its packet.
  VcId holder = kNone;
  /// Input: the lane after the last one granted.
  std::uint32_t next_lane = 0;
};

/// The pointers of one allocator in all routers, with so many for each router input and output.
struct Arbiters {
  std::uint32_t per_input = 1;
  std::uint32_t per_output = 1;
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
  std::vector<std::uint32_t> diagonals;
};

/// The credits of flits that won the switch together go back together.
struct CreditQueue {
  Tick last_grant = kNever;
  /// The earliest time for the credits of that grant, and for those of a later one.
  Tick earliest;
  Tick free_from;
};

struct CreditCount {
  Tick since;
  std::int64_t credits = 0;
};

struct PipelinedRouter {
  /// The last time for which it asked to be woken.
  Tick alarm;
  /// Of the last batches.
  Tick routing_ends;
  Tick crossing_starts{-1};
  Tick crossing_ends;
  VcId first_lane = kNone;
  VcId last_sender = kNone;
  /// Where its inputs and outputs start, among those of all routers.
  std::uint32_t first_input = 0;
  std::uint32_t first_output = 0;
  bool awake = false;
};

/// The state that pipelined routers add to the fabric.
///
/// A router's outputs are its ports and then, at a node, the ejection port. Its inputs are in the
/// order of the ports that lead back, then by channel, and last the injection port.
struct PipelineState {
  PipelineState(const NetworkSetup& setup, const Layout& layout);

  static std::uint64_t bytes_needed(const NetworkSetup& setup, const Layout& layout);
  Pointers pointers(Arbiters& arbiters, Vertex at) const;

  /// By vertex, and then one that marks the end.
  std::vector<PipelinedRouter> routers;
  /// By link: its place among the inputs of its router, and the credits that it carries back.
  std::vector<std::uint32_t> input_number;
  std::vector<CreditQueue> credit_queues;
  /// By channel, if lookahead changes anything: the recent sums of its sender's credits.
  std::vector<std::vector<CreditCount>> credit_history;
  /// By VC: the receiver's lane, and when the sender may give the VC to another packet.
  std::vector<Lane> lanes;
  std::vector<Tick> free_from;

  Arbiters vc_arbiters;
  Arbiters switch_arbiters;
  /// In the order of the switch arbiters.
  std::vector<SwitchPort> switch_inputs;
  std::vector<SwitchPort> switch_outputs;

 private:
  void number_inputs(const Graph& graph, const Layout& layout);
};

}  // namespace flitsim::engine
