#include "switching/routers/pipelined/pipeline.h"

#include <algorithm>

#include "core/clock.h"
#include "switching/routers/pipelined/injection.h"
#include "switching/routers/pipelined/lookahead.h"
#include "switching/routers/pipelined/schedule.h"
#include "switching/routers/pipelined/stage_times.h"
#include "switching/routers/pipelined/switch_allocation.h"
#include "switching/routers/pipelined/traversal.h"
#include "switching/routers/pipelined/vc_allocation.h"

namespace flitsim {
namespace {

using engine::pipelined::PipelineState;
using engine::pipelined::round_up;

/// At best, each flit time that matters starts together with a cycle.
Tick least_clocked_latency(const Pipeline& stages, Tick crossing, Tick cycle, Tick flit_time) {
  const bool in_step = flit_time.count % cycle.count == 0;
  Tick time;
  const auto pass = [&](Tick delay) {
    if (delay == Tick{0}) return;
    const Tick last_cycle = std::max(time, flit_time * (time / flit_time - 1) + delay);
    time = checked_sum(in_step ? round_up(last_cycle, cycle) : last_cycle, cycle);
  };
  pass(stages.route_delay);
  if (!stages.speculative) pass(stages.vc_delay);
  const Tick granted = time;
  pass(stages.switch_delay);
  pass(crossing);
  return round_up(std::max(granted, time - cycle + Tick{1}), flit_time);
}

}  // namespace

const Pipeline* pipeline_of(const NetworkSetup& network) {
  const auto* type = dynamic_cast<const PipelinedType*>(network.router);
  return type == nullptr ? nullptr : &type->stages();
}

Tick PipelinedType::latency(const NetworkSetup& network) const {
  Tick total = network.timing.switch_latency;
  for (const Tick stage : {stages_.route_delay, stages_.speculative ? Tick{0} : stages_.vc_delay,
                           stages_.switch_delay}) {
    total = checked_sum(total, stage);
  }
  if (stages_.switch_tw == Tick{0}) return total;
  const std::int64_t words = network.framing.flit.count;
  const Tick flit_time = network.timing.links.front().tw * words;
  if (!stages_.clocked) return round_up(total, flit_time);
  return least_clocked_latency(stages_, network.timing.switch_latency, stages_.switch_tw * words,
                               flit_time);
}

Tick PipelinedType::credit_loop(const NetworkSetup& network) const {
  const Tick flit_time =
      std::ranges::max(network.timing.links, {}, &LinkTiming::tw).tw * network.framing.flit.count;
  return checked_sum(
      latency(network) + std::max(stages_.switch_delay, flit_time) + stages_.switch_delay,
      std::max(stages_.credit_processing, stages_.node_credit_processing));
}

std::unique_ptr<Network> PipelinedType::make(const NetworkSetup& network, Workload& workload,
                                             Observer& observer) const {
  const engine::Layout layout(network);
  layout.require_ids_fit();
  return engine::make_engine<engine::pipelined::Pipelined>(network, workload, observer,
                                                           {network, layout, stages_});
}

std::uint64_t PipelinedType::memory(const NetworkSetup& network) const {
  return RouterType::memory(network) +
         PipelineState::bytes_needed(network, engine::Layout(network), stages_);
}

}  // namespace flitsim
