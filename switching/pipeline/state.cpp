#include "switching/pipeline/state.h"

#include <algorithm>
#include <numeric>

namespace flitsim::engine {
namespace {

std::uint32_t lanes_per_input(const NetworkSetup& setup) {
  return std::max(static_cast<std::uint32_t>(setup.vcs), setup.pipeline->queues);
}

bool remembers_credits(const NetworkSetup& setup) {
  return setup.pipeline->lookahead && setup.routing->choice() == Routing::Choice::least_delay;
}

}  // namespace

PipelineState::PipelineState(const NetworkSetup& setup, const Layout& layout)
    : routers(setup.graph->vertices() + 1),
      input_number(layout.links),
      credit_queues(layout.links),
      credit_history(remembers_credits(setup) ? setup.graph->channels() : 0),
      lanes(layout.vc_slots()),
      free_from(layout.vc_slots()) {
  const Graph& graph = *setup.graph;
  number_inputs(graph, layout);
  const std::size_t ports = routers.back().first_input;
  const auto arbiters = [&](std::uint32_t per_input, int per_output) {
    return Arbiters{per_input, static_cast<std::uint32_t>(per_output),
                    std::vector<std::uint32_t>(ports * per_input),
                    std::vector<std::uint32_t>(ports * static_cast<std::size_t>(per_output)),
                    std::vector<std::uint32_t>(graph.vertices())};
  };
  vc_arbiters = arbiters(lanes_per_input(setup), setup.vcs);
  switch_arbiters = arbiters(static_cast<std::uint32_t>(setup.pipeline->input_speedup),
                             setup.pipeline->output_speedup);
  switch_inputs.resize(switch_arbiters.inputs.size());
  switch_outputs.resize(switch_arbiters.outputs.size());
}

std::uint64_t PipelineState::bytes_needed(const NetworkSetup& setup, const Layout& layout) {
  constexpr std::uint64_t kPointer = sizeof(std::uint32_t);
  const auto switch_ports = static_cast<std::uint64_t>(setup.pipeline->input_speedup) +
                            static_cast<std::uint64_t>(setup.pipeline->output_speedup);
  const std::uint64_t history =
      remembers_credits(setup) ? sizeof(std::vector<CreditCount>) + 8 * sizeof(CreditCount) : 0;
  const std::uint64_t per_link = sizeof(CreditQueue) + history +
                                 kPointer * (2 + 2 * lanes_per_input(setup)) +
                                 switch_ports * (sizeof(SwitchPort) + kPointer);
  return layout.links * per_link + layout.vc_slots() * (sizeof(Lane) + sizeof(Tick)) +
         setup.graph->vertices() * (sizeof(PipelinedRouter) + 2 * kPointer);
}

Pointers PipelineState::pointers(Arbiters& arbiters, Vertex at) const {
  const PipelinedRouter& own = routers[at.index];
  const PipelinedRouter& next = routers[at.index + 1];
  const auto part = [](std::span<std::uint32_t> all, std::size_t first, std::size_t end,
                       std::size_t each) {
    return all.subspan(first * each, (end - first) * each);
  };
  return {part(arbiters.inputs, own.first_input, next.first_input, arbiters.per_input),
          part(arbiters.outputs, own.first_output, next.first_output, arbiters.per_output),
          &arbiters.diagonals[at.index]};
}

void PipelineState::number_inputs(const Graph& graph, const Layout& layout) {
  std::vector<LinkId> arriving(graph.channels());
  std::iota(arriving.begin(), arriving.end(), 0);
  std::ranges::stable_sort(arriving, {}, [&](LinkId id) { return graph.target(Channel{id}); });

  std::vector<std::uint32_t> port_to(graph.vertices(), kNone);
  auto first = arriving.begin();
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    const auto end = std::find_if(first, arriving.end(),
                                  [&](LinkId id) { return graph.target(Channel{id}) != at; });
    const std::uint32_t degree = graph.degree(at);
    for (std::uint32_t port = degree; port-- > 0;) {
      port_to[graph.neighbor(at, Port{port}).index] = port;
    }
    std::ranges::stable_sort(first, end, {},
                             [&](LinkId id) { return port_to[graph.source(Channel{id}).index]; });
    for (Port port; port.index < degree; ++port.index) {
      port_to[graph.neighbor(at, port).index] = kNone;
    }

    std::uint32_t inputs = 0;
    for (; first != end; ++first) input_number[*first] = inputs++;
    const std::uint32_t terminal = graph.is_node(at) ? 1 : 0;
    if (terminal != 0) {
      std::fill(input_number.begin() + layout.first_terminal[at.index],
                input_number.begin() + layout.first_terminal[at.index + 1], inputs);
    }
    routers[at.index + 1].first_input = routers[at.index].first_input + inputs + terminal;
    routers[at.index + 1].first_output = routers[at.index].first_output + degree + terminal;
  }
}

}  // namespace flitsim::engine
