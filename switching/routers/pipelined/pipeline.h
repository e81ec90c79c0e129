#pragma once

#include <cstdint>
#include <optional>

#include "core/units.h"
#include "switching/router.h"

namespace flitsim {

/// A router whose heads are routed, then given a VC, and whose flits then ask for the switch.
/// docs/router.md defines it. Delays and speedups apply to flits that pass from link to link.
struct Pipeline {
  const Allocator* vc_allocator = nullptr;
  const Allocator* switch_allocator = nullptr;

  Tick route_delay;
  Tick vc_delay;
  Tick switch_delay;
  /// How long a credit takes to count once it has reached a switch, or a node.
  Tick credit_processing;
  Tick node_credit_processing;

  /// Needs `vc_delay <= switch_delay`.
  bool speculative = false;
  bool holds_switch = false;
  bool waits_for_tail_credit = false;
  /// A router gives out only a VC that has a credit, as a source always does.
  bool credit_before_vc = false;
  int input_speedup = 1;
  int output_speedup = 1;
  /// With internal speedup, the switch's time per word; all links then have one `tw`. Otherwise 0.
  Tick switch_tw;
  /// The switch's cycles and the links' flit times count from time 0. Needs `switch_tw`.
  bool clocked = false;
  /// Routing and crossing each finish one batch before they start the next.
  bool batches = false;
  /// The source queues bypass the allocators.
  bool direct_injection = false;
  /// A choice by least delay sees the credits of this long before the head set out for the router.
  std::optional<Tick> lookahead;
  /// A flit asks for the switch only while fewer than this wait for its link. 0 is no limit.
  std::int64_t output_buffer = 0;

  /// Whether a flit needs only a credit and its link's ports, and takes as long as any other that
  /// is granted with it, if no packet has more than `longest` flits.
  bool treats_flits_alike(std::int64_t longest) const {
    return output_speedup == 1 && (!holds_switch || longest == 1) && output_buffer == 0 &&
           !batches && (clocked || switch_tw == Tick{0});
  }
};

/// Pipelined routers whose settings are known in ticks.
class PipelinedType : public RouterType {
 public:
  explicit PipelinedType(const Pipeline& stages = {}) : stages_(stages) {}

  const Pipeline& stages() const { return stages_; }

  Tick latency(const NetworkSetup& network) const override;
  Tick credit_loop(const NetworkSetup& network) const override;
  bool takes_allocator() const override { return true; }
  bool separates_queues() const override { return true; }
  std::unique_ptr<Network> make(const NetworkSetup& network, Workload& workload,
                                Observer& observer) const override;
  std::uint64_t memory(const NetworkSetup& network) const override;

 protected:
  Pipeline stages_;
};

/// Null unless the network's routers are pipelined.
const Pipeline* pipeline_of(const NetworkSetup& network);

}  // namespace flitsim
