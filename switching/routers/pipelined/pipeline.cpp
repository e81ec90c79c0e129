#include "switching/routers/pipelined/pipeline.h"

#include <algorithm>
#include <utility>

#include "core/clock.h"
#include "switching/kernel/fabric.h"
#include "switching/routers/pipelined/instances/instances.h"
#include "switching/routers/pipelined/state.h"

namespace flitsim {
namespace {

using namespace engine;
using namespace engine::pipelined;

/// The time across the switch is a stage here, and so does not keep a network from being plain.
Layout layout_of(NetworkSetup network) {
  network.timing.switch_latency = Tick{0};
  return Layout(network);
}

/// Whether the `Varied` features will do.
bool is_compact(const Layout& layout, const Pipeline& stages) {
  return layout.plain && stages.treats_flits_alike(layout.longest);
}

/// Whether the `Plain` ones will too: the links are equal, the switch runs at their speed, and each
/// allocation fits in a cycle.
bool is_plain(const NetworkSetup& network, const Layout& layout, const Pipeline& stages) {
  return is_compact(layout, stages) && !layout.varied && stages.switch_tw == Tick{0} &&
         stages.input_speedup == 1 && !looks_ahead(network, stages) &&
         std::max(stages.vc_delay, stages.switch_delay) <= cycle_time(network, stages);
}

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
  Layout layout = layout_of(network);
  layout.require_ids_fit();
  Make& instance = is_plain(network, layout, stages_) ? make_plain
                   : is_compact(layout, stages_)      ? make_varied
                                                      : make_general;
  return instance(network, std::move(layout), stages_, workload, observer);
}

std::uint64_t PipelinedType::memory(const NetworkSetup& network) const {
  const Layout layout = layout_of(network);
  return (is_compact(layout, stages_) ? Fabric<Features<Plain>>::bytes_needed(network, layout)
                                      : Fabric<Features<General>>::bytes_needed(network, layout)) +
         PipelineState::bytes_needed(network, layout, stages_);
}

}  // namespace flitsim
