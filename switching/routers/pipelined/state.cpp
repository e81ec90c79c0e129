#include "switching/routers/pipelined/state.h"

#include <algorithm>
#include <span>

namespace flitsim::engine::pipelined {
namespace {

std::uint32_t count(int number) { return static_cast<std::uint32_t>(number); }

std::uint32_t lanes_per_input(const NetworkSetup& setup) {
  return std::max(count(setup.vcs), setup.queues);
}

bool suits_port_arbiters(const NetworkSetup& setup, const Pipeline& stages,
                         const PortNumbers& ports) {
  const auto are_few = [](std::span<const std::uint32_t> numbers, int speedup) {
    return (std::ranges::max(numbers) + std::int64_t{1}) * speedup < kMostArbitratedPorts;
  };
  return stages.switch_allocator->first_of_two_ranks() && !setup.has_priorities() &&
         setup.ports == 1 && stages.output_speedup == 1 && lanes_per_input(setup) <= kMostVcs &&
         are_few(ports.input, stages.input_speedup) && are_few(ports.output, 1);
}

}  // namespace

Tick shortest_flit_time(const NetworkSetup& setup) {
  return std::ranges::min(setup.timing.links, {}, &LinkTiming::tw).tw * setup.framing.flit.count;
}

Tick cycle_time(const NetworkSetup& setup, const Pipeline& stages) {
  return stages.switch_tw > Tick{0} ? stages.switch_tw * setup.framing.flit.count
                                    : shortest_flit_time(setup);
}

bool looks_ahead(const NetworkSetup& setup, const Pipeline& stages) {
  return stages.lookahead && setup.routing->choice() == Routing::Choice::least_delay;
}

PipelineState::PipelineState(const NetworkSetup& setup, const Layout& layout,
                             const Pipeline& stages)
    : options(stages),
      ports(*setup.graph, layout),
      vc_allocators(*stages.vc_allocator, ports, lanes_per_input(setup), count(setup.vcs)),
      routers(setup.graph->vertices()),
      credit_queues(stages.switch_tw > Tick{0} ? layout.channels : 0),
      credit_history(looks_ahead(setup, stages) ? layout.channels : 0),
      output_queues(stages.output_buffer > 0 ? layout.channels : 0) {
  if (!suits_port_arbiters(setup, stages, ports)) {
    switch_allocators.emplace(*stages.switch_allocator, ports, count(stages.input_speedup),
                              count(stages.output_speedup));
  }
  // Nodes come first, and so do their channels.
  for (Node node; stages.direct_injection && node.index < setup.graph->nodes(); ++node.index) {
    sources.insert(sources.end(), setup.graph->degree(node),
                   layout.terminal_of(node) << layout.vc_bits);
  }
}

std::uint64_t PipelineState::bytes_needed(const NetworkSetup& setup, const Layout& layout,
                                          const Pipeline& stages) {
  constexpr std::uint64_t kWord = sizeof(std::uint32_t);
  const std::uint64_t history =
      looks_ahead(setup, stages) ? sizeof(std::vector<CreditsInUse>) + 8 * sizeof(CreditsInUse) : 0;
  const std::uint64_t per_link =
      3 * kWord + history + (stages.switch_tw > Tick{0} ? sizeof(CreditQueue) : 0) +
      AllocatorBank::bytes_per_link(*stages.vc_allocator, lanes_per_input(setup),
                                    count(setup.vcs)) +
      AllocatorBank::bytes_per_link(*stages.switch_allocator, count(stages.input_speedup),
                                    count(stages.output_speedup));
  return layout.links * per_link +
         ports_apart(layout, stages.input_speedup) * sizeof(SwitchInput<General>) +
         ports_apart(layout, stages.output_speedup) * sizeof(SwitchPort<General>) +
         setup.graph->vertices() * (sizeof(RouterState) + 8 * kWord);
}

}  // namespace flitsim::engine::pipelined
