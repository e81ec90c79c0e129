#include "switching/routers/pipelined/state.h"

#include <algorithm>

namespace flitsim::engine::pipelined {
namespace {

std::uint32_t lanes_per_input(const NetworkSetup& setup) {
  return std::max(static_cast<std::uint32_t>(setup.vcs), setup.queues);
}

bool remembers_credits(const NetworkSetup& setup, const Pipeline& stages) {
  return stages.lookahead && setup.routing->choice() == Routing::Choice::least_delay;
}

}  // namespace

PipelineState::PipelineState(const NetworkSetup& setup, const Layout& layout,
                             const Pipeline& stages)
    : options(stages),
      ports(*setup.graph, layout),
      routers(setup.graph->vertices()),
      credit_queues(layout.links),
      credit_history(remembers_credits(setup, stages) ? layout.channels : 0),
      output_queues(stages.output_buffer > 0 ? layout.channels : 0),
      lanes(layout.vc_slots()),
      free_from(layout.vc_slots()),
      vc_allocators(*stages.vc_allocator, ports, lanes_per_input(setup),
                    static_cast<std::uint32_t>(setup.vcs)),
      switch_allocators(*stages.switch_allocator, ports,
                        static_cast<std::uint32_t>(stages.input_speedup),
                        static_cast<std::uint32_t>(stages.output_speedup)),
      switch_inputs(layout.links * switch_allocators.per_input()),
      switch_outputs(layout.links * switch_allocators.per_output()) {}

std::uint64_t PipelineState::bytes_needed(const NetworkSetup& setup, const Layout& layout,
                                          const Pipeline& stages) {
  constexpr std::uint64_t kWord = sizeof(std::uint32_t);
  const auto switch_ports = static_cast<std::uint64_t>(stages.input_speedup) +
                            static_cast<std::uint64_t>(stages.output_speedup);
  const std::uint64_t history = remembers_credits(setup, stages)
                                    ? sizeof(std::vector<CreditCount>) + 8 * sizeof(CreditCount)
                                    : 0;
  const std::uint64_t per_link = sizeof(CreditQueue) + history +
                                 kWord * (2 + 2 * lanes_per_input(setup)) +
                                 switch_ports * (sizeof(SwitchPort) + kWord);
  return layout.links * per_link + layout.vc_slots() * (sizeof(Lane) + sizeof(Tick)) +
         setup.graph->vertices() * (sizeof(RouterState) + 8 * kWord);
}

}  // namespace flitsim::engine::pipelined
