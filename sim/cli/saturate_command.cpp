#include <fmt/core.h>
#include <fmt/ranges.h>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/experiment/saturation_search.h"
#include "sim/model/load_unit.h"
#include "sim/output/saturation_fields.h"
#include "sim/output/summary.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

std::string deadlock_text(const Config& config, double load, const Registry& registry) {
  return fmt::format("Deadlocked at a load of {}. 'flitsim run' with --set {} shows how.\n", load,
                     fmt::join(load_settings(config, load, registry), " --set "));
}

/// An interval wider than this share of the load, either way, is called rough.
constexpr double kRough = 0.025;

std::string_view meaning_of(const SaturationSearch& search) {
  if (search.limited_by == "injection") return "the most that this injection process can offer";
  if (search.limited_by == "outstanding") return "the most that so few outstanding requests carry";
  return "the most that every source sustains";
}

std::string saturation_text(const SaturationSearch& search, const Scenario& scenario) {
  const double load = search.saturation_load.value_or(0);
  const bool rough = search.high - search.low > 2 * kRough * load;
  const std::optional<Tick> limit = scenario.run().limit;
  const bool at_limit = limit && search.trials.back().time >= *limit;
  std::vector<std::vector<std::string>> rows{
      {"saturation load", fmt::format("{:.3g}", load), std::string(meaning_of(search))},
      {"", "",
       fmt::format("between {:.3g} and {:.3g}{}", search.low, search.high,
                   !rough     ? ""
                   : at_limit ? ", which is rough; a higher run.limit narrows it"
                              : ", which is rough; a smaller run.precision narrows it")}};
  if (search.set_load > load) {
    rows.push_back({"set as", fmt::format("{:.3g}", search.set_load),
                    "since the sources that wait for replies offer less than is set"});
  }
  if (search.jammed_load) {
    rows.push_back(
        {"jammed", fmt::format("{:.3g}", *search.jammed_load),
         "what it carries once congested; a long run can jam under the saturation load"});
  }
  if (const double unit = load_unit(scenario).value_or(1); unit != 1) {
    rows.push_back(
        {"throughput", fmt::format("{:.3g}", load * unit),
         fmt::format("that load in {} from each sending node", throughput_unit(scenario))});
  }
  if (search.bound) {
    rows.push_back(
        {"bound", fmt::format("{:.3g}", *search.bound),
         fmt::format("where the busiest link or port is full; the network reaches {} of it",
                     format_share(load / *search.bound))});
  }
  return format_table(rows, "", 2);
}

class Saturate final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kConfigArgument, kThreadsArgument}; }

  Exit run(const Invocation& invocation) const override {
    const Registry& registry = invocation.registry();
    const Config config = invocation.config();
    const Scenario scenario(with_load(config, kLightLoad, registry), registry);
    const RunOptions options = run_options(invocation, scenario.clock());
    check_and_report(invocation, config, scenario);

    const SaturationSearch search = find_saturation(config, registry, options);
    invocation.print(
        saturation_fields(search, scenario),
        format_title(scenario) + "\n\n" +
            (search.saturation_load ? saturation_text(search, scenario)
                                    : deadlock_text(config, search.trials.back().load, registry)));
    return search.saturation_load ? Exit::done : Exit::deadlocked;
  }
};

}  // namespace

void register_saturate_command(Registry& registry) {
  add_command<Saturate>(registry, "saturate", "Find the highest load that the network sustains");
}

}  // namespace flitsim
