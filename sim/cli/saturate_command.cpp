#include <fmt/core.h>
#include <fmt/ranges.h>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/experiment/saturation_search.h"
#include "sim/model/load_bound.h"
#include "sim/output/summary.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

/// A few seconds, which the search outlasts on any network that large.
constexpr double kMostBoundSteps = 1e8;

std::string deadlock_text(const Config& config, double load, const Registry& registry) {
  return fmt::format("Deadlocked at a load of {}. 'flitsim run' with --set {} shows how.\n", load,
                     fmt::join(load_settings(config, load, registry), " --set "));
}

std::string text_of(double saturation_load, std::optional<double> bound) {
  std::vector<std::vector<std::string>> rows{{"saturation load",
                                              fmt::format("{:.3g}", saturation_load),
                                              "the most that every source sustains"}};
  if (bound) {
    rows.push_back(
        {"bound", fmt::format("{:.3g}", *bound),
         fmt::format("where the busiest link or port is full; the network reaches {} of it",
                     format_share(saturation_load / *bound))});
  }
  return format_table(rows, "", 2);
}

class Saturate final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kConfigArgument, kThreadsArgument}; }

  Exit run(const Invocation& invocation) const override {
    const Registry& registry = invocation.registry();
    const Config config = invocation.config();
    constexpr double kFirstTrial = 0.5;
    const Scenario scenario(with_load(config, kFirstTrial, registry), registry);
    const RunOptions options = run_options(invocation, scenario.clock());
    check_and_report(invocation, config, scenario);

    const SaturationSearch search = find_saturation(config, registry, options);
    const std::optional<double> bound = load_bound(scenario, kMostBoundSteps);
    Field trials = Field::list();
    for (const LoadTrial& trial : search.trials) {
      trials.push(Field::object({{"load", trial.load}, {"status", name_of(trial.status)}}));
    }
    invocation.print(
        Field::object(
            {{"saturation_load", search.saturation_load}, {"bound", bound}, {"trials", trials}}),
        format_title(scenario) + "\n\n" +
            (search.saturation_load ? text_of(*search.saturation_load, bound)
                                    : deadlock_text(config, search.trials.back().load, registry)));
    return search.saturation_load ? Exit::done : Exit::deadlocked;
  }
};

}  // namespace

void register_saturate_command(Registry& registry) {
  add_command<Saturate>(registry, "saturate", "Find the highest load that the network sustains");
}

}  // namespace flitsim
