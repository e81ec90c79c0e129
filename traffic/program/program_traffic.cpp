#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/read.h"
#include "core/setting.h"
#include "core/topology/topology.h"
#include "traffic/program/program.h"
#include "traffic/schedule/placement.h"

namespace flitsim {
namespace {

constexpr Option kName{"name", Option::Type::component, Option::kRequired,
                       "the program, such as cannon; 'flitsim list program' shows all"};
constexpr Option kN{"n", Option::Type::integer, Option::kOptional,
                    "the problem's size: a matrix's side, or the number of keys or vertices; "
                    "needed unless the program has 'keys' or 'batch'"};
constexpr Option kTc{"tc", Option::Type::time, Option::kOptional,
                     "the time of one basic operation; by default 1 cycle, or 1ns"};

std::unique_ptr<Traffic> build_program(Options& options, const Traffic::Context& context) {
  const Setting& setting = context.setting;
  const Value spec = options[kName];
  const std::string name(setting.registry.find(Program::kKind, spec).info.name);
  if (!options.has(kTc)) {
    options.record(kTc, Value::scalar(setting.times.physical() ? "1ns" : "1", options.place()));
  }
  Job job;
  job.nodes = read_placement(options, context);
  job.tc = read_positive_time(options[kTc], setting.times);
  auto built = setting.registry.build<Program>(
      spec, {setting.registry, Layout(job.nodes, context.topology),
             Value::scalar(name, spec.place()), options[kN], setting.seed,
             context.store_and_forward, context.startup_words, &context, job.nodes});
  const auto is_set = [](const Value::Entry& entry) { return !entry.value.is_null(); };
  const bool has_options = std::ranges::count_if(built.used.entries(), is_set) > 1;
  options.record(kName, has_options ? std::move(built.used) : Value::scalar(name, spec.place()));

  const Program& program = *built.product;
  if (program.tc && *program.tc != job.tc) {
    throw InputError(options[kTc].place(),
                     fmt::format("'{}' has its own rate of computation, so leave out 'tc'", name));
  }
  const Theory& theory = program.theory;
  job.title = fmt::format("{} with n = {} on {} nodes", name, theory.n, job.nodes.size());
  if (theory.n % theory.grain != 0) {
    setting.findings.notes.push_back(
        fmt::format("{} is padded to n = {}, a multiple of {}", job.title,
                    divide_up(theory.n, theory.grain) * theory.grain, theory.grain));
  }
  job.schedule = program.schedule;
  job.form = program.exact;
  job.largest_message = program.largest_message;
  job.theory = theory;
  job.sorted_keys = program.sorted_keys;
  job.streams = program.streams;
  job.has_send_queues = program.has_send_queues;
  job.widest_step = program.widest_step;
  job.breakdown = program.breakdown;
  return job_traffic(std::move(job), context.topology);
}

}  // namespace

void register_program_traffic(Registry& registry) {
  registry.add<Traffic>({"program",
                         "a parallel program, with computation as time",
                         {kName, kN, kTc, kRankNodes, kPlacement}},
                        build_program);
}

}  // namespace flitsim
