#include "switching/pipeline.h"

#include <algorithm>

#include "core/clock.h"
#include "core/read.h"
#include "core/registry.h"
#include "switching/network.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostIterations = 64;
constexpr Option kIterations{"iterations", Option::Type::integer, "1",
                             "rounds of matching, each among those that are still unmatched"};
constexpr Option kSkipIdle{"skip_idle", Option::Type::flag, "false",
                           "start after the last diagonal served, which is fairer"};

template <Allocator::Scheme kScheme>
std::unique_ptr<Allocator> make_separable(Options& options, const Setting& /*setting*/) {
  const auto iterations = static_cast<int>(read_integer(options[kIterations], 1, kMostIterations));
  return std::make_unique<Allocator>(Allocator{.scheme = kScheme, .iterations = iterations});
}

std::unique_ptr<Allocator> make_wavefront(Options& options, const Setting& /*setting*/) {
  return std::make_unique<Allocator>(Allocator{.scheme = Allocator::Scheme::wavefront,
                                               .skips_idle = read_flag(options[kSkipIdle])});
}

/// At best, each flit time that matters starts together with a cycle.
Tick least_clocked_latency(const Pipeline& stages, Tick crossing, Tick cycle, Tick flit_time) {
  Tick time;
  const auto pass = [&](Tick delay) {
    if (delay == Tick{0}) return;
    time = checked_sum(std::max(time, flit_time * (time / flit_time - 1) + delay), cycle);
  };
  pass(stages.route_delay);
  if (!stages.speculative) pass(stages.vc_delay);
  const Tick granted = time;
  pass(stages.switch_delay);
  pass(crossing);
  return flit_time * divide_up(std::max(granted, time - cycle + Tick{1}).count, flit_time.count);
}

}  // namespace

Tick router_latency(const NetworkSetup& setup) {
  if (!setup.pipeline) return setup.timing.switch_latency;
  const Pipeline& stages = *setup.pipeline;
  Tick total = setup.timing.switch_latency;
  for (const Tick stage :
       {stages.route_delay, stages.speculative ? Tick{0} : stages.vc_delay, stages.switch_delay}) {
    total = checked_sum(total, stage);
  }
  if (stages.switch_tw == Tick{0}) return total;
  const std::int64_t words = setup.framing.flit.count;
  const Tick flit_time = setup.timing.links.front().tw * words;
  if (!stages.clocked) return flit_time * divide_up(total.count, flit_time.count);
  return least_clocked_latency(stages, setup.timing.switch_latency, stages.switch_tw * words,
                               flit_time);
}

void register_pipeline(Registry& registry) {
  using Scheme = Allocator::Scheme;
  registry.add<Allocator>({"separable_input_first",
                           "each input picks a request, then each output picks an input",
                           {kIterations},
                           {"input_first"}},
                          make_separable<Scheme::input_first>);
  registry.add<Allocator>({"separable_output_first",
                           "each output picks a request, then each input picks an output",
                           {kIterations},
                           {"output_first"}},
                          make_separable<Scheme::output_first>);
  registry.add<Allocator>(
      {"islip", "output first, by round-robin alone: it ignores priorities", {kIterations}},
      make_separable<Scheme::islip>);
  registry.add<Allocator>(
      {"wavefront", "a maximal matching, diagonal by diagonal from one that rotates", {kSkipIdle}},
      make_wavefront);
}

}  // namespace flitsim
