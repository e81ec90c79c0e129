#include "sim/output/flit_table.h"

#include <fmt/core.h>

#include "sim/experiment/experiment.h"

namespace flitsim {
namespace {

constexpr std::int64_t kMostFlitVisits = 100'000;

}  // namespace

void write_flits(const RunResult& result, const Scenario& scenario, OutputFile& file) {
  file.write("message,from,to,vc,head,tail,start,end,arrival\n");
  if (result.flit_visits > kMostFlitVisits) return;
  const Graph& graph = scenario.topology().graph;
  const Clock& clock = scenario.clock();
  RunOptions options;
  options.on_crossing = [&](const Crossing& flit) {
    file.write(fmt::format("{},{},{},{},{:d},{:d},{},{},{}\n", flit.message,
                           graph.source(flit.channel).index, graph.target(flit.channel).index,
                           flit.vc, flit.head, flit.tail, clock.format(flit.start),
                           clock.format(flit.end), clock.format(flit.arrival)));
  };
  run_experiment(scenario, options);
}

}  // namespace flitsim
