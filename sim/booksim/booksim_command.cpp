#include "sim/booksim/measurable.h"
#include "sim/booksim/report.h"
#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/output/result_fields.h"
#include "sim/output/summary.h"

namespace flitsim {
namespace {

constexpr Argument kInputs{"FILE", "", "A BookSim 2 config, then any more files and key=value",
                           Argument::Count::one_or_more};
constexpr Argument kYaml{"--yaml", "", "Print the equivalent flitsim config instead of running it"};
constexpr std::int64_t kMostRuns = 1'000'000;

class BookSim final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kInputs, kYaml}; }

  Exit run(const Invocation& invocation) const override {
    const booksim::Settings settings(invocation.texts(kInputs));
    booksim::Translation translation = booksim::translate(settings);
    Config& config = translation.config;
    const auto run_keys = [&] {
      const Value* keys = config.root.find("run");
      return keys == nullptr ? "" : to_yaml(*keys);
    };
    const std::string translated_run = run_keys();
    const Value translated_traffic = *config.root.find("traffic");
    invocation.apply_overrides(config);
    const std::int64_t runs = settings.integer("sim_count", 1, kMostRuns);
    booksim::SamplingRule rule(settings, translation.mode);
    rule.fixed_window = run_keys() != translated_run;
    booksim::Report report(settings, translation);
    const Scenario scenario(config, invocation.registry());
    for (const std::string& note : translation.notes) invocation.log().note(note);
    if (invocation.has(kYaml)) {
      invocation.print(Field::settings(config.root), to_yaml(config.root));
      return Exit::done;
    }
    if (rule.fixed_window && rule.mode != booksim::Mode::batch &&
        !(scenario.run().warmup && scenario.run().measure)) {
      throw InputError(config.root.find("run")->place(),
                       "run.warmup and run.measure must be times here; to have them chosen, give "
                       "the output of --yaml to flitsim run");
    }
    booksim::require_measurable(scenario);
    booksim::require_same_classes(translated_traffic, *config.root.find("traffic"), rule.mode);
    check_and_report(invocation, config, scenario);

    const auto simulate = [&](const Scenario& seeded) {
      booksim::SampledRun sampled =
          run_sampled(settings, rule, seeded, run_options(invocation, seeded.clock()));
      report.add_run(sampled);
      return std::move(sampled.result);
    };
    RunResult result = simulate(scenario);
    for (std::int64_t run = 1;
         run < runs && result.status != Status::deadlocked && !report.is_unstable(); ++run) {
      const std::uint64_t seed = scenario.network().seed + static_cast<std::uint64_t>(run);
      config.root.set("seed", Value::scalar(std::to_string(seed & kAnyInteger)));
      RunResult later = simulate(Scenario(config, invocation.registry()));
      if (later.status == Status::deadlocked) result = std::move(later);
    }

    Field fields = result_fields(result, scenario);
    if (result.status == Status::deadlocked) {
      invocation.print(fields, format_summary(result, scenario, {}));
      return Exit::deadlocked;
    }
    if (result.status == Status::saturated && !report.is_unstable()) {
      invocation.log().warn("the network is saturated, so its latency grows with the run's length");
    }
    fields.set("booksim", report.fields());
    invocation.print(fields, report.text());
    return Exit::done;
  }
};

}  // namespace

void register_booksim_command(Registry& registry) {
  add_command<BookSim>(registry, "booksim", "Run a BookSim 2 config as it is");
}

}  // namespace flitsim
