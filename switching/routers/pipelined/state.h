#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "routing/routing.h"
#include "switching/kernel/layout.h"
#include "switching/kernel/state.h"
#include "switching/routers/allocator_bank.h"
#include "switching/routers/pipelined/grants.h"
#include "switching/routers/pipelined/pipeline.h"
#include "switching/routers/pipelined/switch_ports.h"

namespace flitsim::engine::pipelined {

/// How many heads ask for a link's VCs in this instant.
enum class Asking : std::uint8_t { none, one, several };

/// What the pipelined router adds to the kernel's records. An input VC or a source queue is a
/// *lane*.
///
/// The simpler features are for simpler pipelines too, as pipeline.cpp defines.
template <class Kind>
struct Features : Kind {
  static constexpr std::size_t kVcAlignment = Kind::kGeneral ? 8 : 64;

  /// A link has its own switch input and output, which serve unless that side has a speedup.
  using InputState = SwitchInput<Kind>;
  struct OutputState : SwitchPort<Kind> {
    /// The free VCs whose last tail is still in the switch's allocator, or crossing.
    Kind::Mask closed_vcs = 0;
    Asking asking = Asking::none;
    LinkKind kind{};
  };

  struct GeneralLane {
    Priority priority;
    /// When the front packet's head arrived.
    Tick arrived;
    /// The next lane that waits for the same `Hold`.
    VcId next_waiter = kNone;
    bool awaits_batch = false;
  };
  struct VcState {
    [[no_unique_address]] IfGeneral<Kind, GeneralLane> general;
    /// When its front flit may next make a request.
    Tick ready;
    /// A separable VC allocator's words for it as an input, and at its sender as an output.
    std::uint32_t input_word = 0;
    std::uint32_t output_word = 0;
    /// Its number as an input of the VC allocators, and that of its input of the switch allocators.
    std::uint32_t row = 0;
    std::uint32_t port = 0;
    /// Once it holds a VC: the list of `Grants` that its next flit goes to.
    std::uint16_t list = 0;
    /// Once it holds a VC: its output's number for `PortArbiters`.
    std::uint16_t output = 0;
    /// With direct injection: the VC that its last packet took, and the one that its head has
    /// settled on. `kMostVcs` is none.
    std::uint16_t last_vc : 8 = kMostVcs;
    std::uint16_t settled_vc : 8 = kMostVcs;
    /// Whether it is listed to be looked at, now or at a time before which it cannot act.
    bool scheduled = false;
    /// Whether the front packet goes from link to link, and so pays the delays.
    bool passes = false;
    /// Whether it counts among `RouterState::blocked_choosers`.
    bool is_blocked_chooser = false;
    /// Whether its flits are ejected as they arrive; see sinks.h.
    bool is_sink = false;
  };

  struct LookaheadPacket {
    /// Head: with lookahead, the list of its routes from this router on.
    std::uint32_t routes_ahead = kNone;
  };
  using PacketState = IfVaried<Kind, LookaheadPacket>;
};

static_assert(sizeof(Link<Features<Plain>>) == 64 && sizeof(Vc<Features<Plain>>) == 64 &&
              sizeof(Packet<Features<Plain>>) == 64);
static_assert(sizeof(Link<Features<Varied<Plain>>>) == 64 &&
              sizeof(Vc<Features<Varied<Plain>>>) == 64);

/// The credits of flits that won the switch together go back together.
struct CreditQueue {
  Tick last_grant = kNever;
  /// The earliest time for the credits of that grant, and for those of a later one.
  Tick earliest;
  Tick free_from;
};

/// The credits that a link's sender lacks, over all VCs.
struct CreditsInUse {
  Tick since;
  std::int64_t count = 0;
};

/// A flit between the switch and its link.
struct QueuedFlit {
  Tick crossed;
  Tick starts;
};

struct RouterState {
  /// Of the last batches.
  Tick routing_ends;
  Tick crossing_starts{-1};
  Tick crossing_ends;
  /// The heads that are ready and have a choice of routes, but sleep. The second count is of those
  /// that keep to the clock.
  std::array<std::uint32_t, 2> blocked_choosers{};
};

/// The state that pipelined routers add to the fabric. What the options do not need is empty.
struct PipelineState {
  PipelineState(const NetworkSetup& setup, const Layout& layout, const Pipeline& stages);

  /// An upper bound.
  static std::uint64_t bytes_needed(const NetworkSetup& setup, const Layout& layout,
                                    const Pipeline& stages);
  /// The switch ports that do not fit in the links' records.
  static std::uint64_t ports_apart(const Layout& layout, int speedup) {
    return speedup > 1 ? layout.links * static_cast<std::uint64_t>(speedup) : 0;
  }

  Pipeline options;
  PortNumbers ports;
  AllocatorBank vc_allocators;
  /// Empty if `PortArbiters` take their place.
  std::optional<AllocatorBank> switch_allocators;
  /// How many kinds of link there are.
  std::uint32_t link_kinds = 0;
  /// By vertex.
  std::vector<RouterState> routers;
  /// With direct injection, by channel out of a node: the node's first source queue.
  std::vector<VcId> sources;
  /// By channel, with internal speedup: the credits that it carries back.
  std::vector<CreditQueue> credit_queues;
  /// By channel, if lookahead changes anything: the recent counts.
  std::vector<std::vector<CreditsInUse>> credit_history;
  /// By channel, if their length is limited.
  std::vector<std::vector<QueuedFlit>> output_queues;
};

/// What all partitions share.
template <class Kind>
struct SharedState : PipelineState {
  SharedState(const NetworkSetup& setup, const Layout& layout, const Pipeline& stages)
      : PipelineState(setup, layout, stages),
        switch_inputs(ports_apart(layout, stages.input_speedup)),
        switch_outputs(ports_apart(layout, stages.output_speedup)) {}

  /// With a speedup on that side, by the switch allocators' numbers.
  std::vector<SwitchInput<Kind>> switch_inputs;
  std::vector<SwitchPort<Kind>> switch_outputs;
};

inline Tick round_up(Tick time, Tick step) { return step * divide_up(time.count, step.count); }

/// The shortest time for a full flit on a link, and in the switch.
Tick shortest_flit_time(const NetworkSetup& setup);
Tick cycle_time(const NetworkSetup& setup, const Pipeline& stages);
/// Whether lookahead changes any choice.
bool looks_ahead(const NetworkSetup& setup, const Pipeline& stages);

}  // namespace flitsim::engine::pipelined
