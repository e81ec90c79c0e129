#pragma once

#include <cstdint>
#include <vector>

#include "routing/routing.h"
#include "switching/kernel/layout.h"
#include "switching/routers/allocator_bank.h"
#include "switching/routers/pipelined/pipeline.h"

namespace flitsim::engine::pipelined {

struct F : General {
  struct PacketState {
    /// When the head's leading edge reached its router.
    Tick head_in;
  };
};

/// What a pipelined router knows of an input VC or a source queue, besides its `Vc`.
struct Lane {
  /// When its front flit may next make a request.
  Tick ready;
  /// When the front packet's head arrived.
  Tick arrived;
  Priority priority;
  /// The next of its router's lanes that hold flits.
  VcId next = kNone;
  /// With lookahead: the last of its packets whose routes are listed.
  std::uint32_t last_routed = kNone;
  /// With direct injection: the VC that its last packet took.
  std::uint8_t last_vc = kMostVcs;
  bool listed = false;
  bool awaits_batch = false;
  /// Whether the front packet's head has left.
  bool has_sent = false;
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

/// A flit between the switch and its link.
struct QueuedFlit {
  Tick crossed;
  Tick starts;
};

struct RouterState {
  /// The last time for which it asked to be woken.
  Tick alarm;
  /// Of the last batches.
  Tick routing_ends;
  Tick crossing_starts{-1};
  Tick crossing_ends;
  VcId first_lane = kNone;
  VcId last_sender = kNone;
  bool awake = false;
};

/// The state that pipelined routers add to the fabric.
struct PipelineState {
  PipelineState(const NetworkSetup& setup, const Layout& layout, const Pipeline& stages);

  static std::uint64_t bytes_needed(const NetworkSetup& setup, const Layout& layout,
                                    const Pipeline& stages);

  Pipeline options;
  PortNumbers ports;
  /// By vertex.
  std::vector<RouterState> routers;
  /// By link: the credits that it carries back.
  std::vector<CreditQueue> credit_queues;
  /// By channel, if lookahead changes anything: the recent sums of its sender's credits.
  std::vector<std::vector<CreditCount>> credit_history;
  /// By channel, if their length is limited.
  std::vector<std::vector<QueuedFlit>> output_queues;
  /// By VC: the receiver's lane, and when the sender may give the VC to another packet.
  std::vector<Lane> lanes;
  std::vector<Tick> free_from;

  AllocatorBank vc_allocators;
  AllocatorBank switch_allocators;
  /// In the order of the switch allocators' inputs and outputs.
  std::vector<SwitchPort> switch_inputs;
  std::vector<SwitchPort> switch_outputs;
};

}  // namespace flitsim::engine::pipelined
