#include <fmt/core.h>

#include "sim/cli/comparing.h"
#include "sim/cli/watching.h"
#include "sim/config/keys.h"
#include "sim/fit/fit.h"
#include "sim/output/output_file.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

constexpr Argument kTable{"TABLE", "", kTableHelp, Argument::Count::required};
constexpr Argument kFree{"--free", "KEY,...",
                         "The numeric keys to set, such as timing.ts,timing.tw",
                         Argument::Count::one_or_more};
constexpr Argument kFitOut{"--out", "FILE", "Write the config with the fitted values"};
constexpr std::string_view kOpening = "# Fitted by flitsim to *";

std::string format_keys(const std::vector<FittedKey>& keys) {
  std::vector<std::vector<std::string>> rows{{"key", "was", "fitted", "standard error"}};
  std::string doubts;
  for (const FittedKey& key : keys) {
    const auto shown = [&](double number) { return format_number(number) + key.unit; };
    rows.push_back({key.path, shown(key.start), key.text,
                    !key.doubt.empty()   ? "undetermined"
                    : key.standard_error ? fmt::format("{:.1e}", *key.standard_error)
                                         : "-"});
    if (key.doubt.empty() && key.standard_error)
      rows.back().back() = shown(std::stod(rows.back().back()));
    if (key.doubt.empty()) continue;
    doubts += fmt::format("The table cannot determine {}: {}.\n", key.path, key.doubt);
  }
  return fmt::format("\n{}{}{}", format_table(rows, "lrrr", 2), doubts.empty() ? "" : "\n", doubts);
}

Field key_fields(const std::vector<FittedKey>& keys) {
  Field fitted = Field::object();
  Field undetermined = Field::list();
  Field details = Field::list();
  for (const FittedKey& key : keys) {
    fitted.set(key.path, key.value);
    if (!key.doubt.empty()) undetermined.push(key.path);
    details.push(Field::object({{"key", key.path},
                                {"start", key.start},
                                {"value", key.value},
                                {"unit", key.unit},
                                {"setting", key.text},
                                {"standard_error", key.standard_error},
                                {"doubt", key.doubt.empty() ? Field() : Field(key.doubt)}}));
  }
  return Field::object({{"fitted", fitted}, {"undetermined", undetermined}, {"keys", details}});
}

/// One that runs from any folder. Where the config alone has nothing to run, it is the last row's.
std::string config_to_save(const Config& fitted, const Measurement& last,
                           const Registry& registry) {
  const auto saved = [&](const Config& config) {
    const Scenario scenario(config, registry);
    return to_yaml(scenario.findings().files.empty() ? config.root : scenario.used());
  };
  try {
    return saved(fitted);
  } catch (const InputError&) {
    return saved(last.applied_to(fitted, registry));
  }
}

class FitCommand final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kTable, kFree, kFitOut, kFigureArgument, kJobsArgument};
  }

  Exit run(const Invocation& invocation) const override {
    const Registry& registry = invocation.registry();
    Config config = invocation.config();
    const std::filesystem::path file = invocation.text(kTable);
    const Measurements table = read_table(invocation, file, config);
    const std::string out = invocation.text(kFitOut);
    if (invocation.has(kFitOut)) {
      protect_inputs(out, invocation.text(kConfigArgument), {file});
      // Only to find out now whether it can be written.
      const OutputFile trial(out, kOpening);
    }
    const std::vector<FreeKey> keys = read_free_keys(
        invocation.texts(kFree), invocation.value(kFree).place(), config, table, registry);
    const Comparison comparison(table, registry, read_jobs(invocation), invocation.log());
    const bool physical = comparison.check(config);

    const Fit fit = fit_keys(config, keys, comparison);
    if (invocation.has(kFitOut)) {
      const std::string text = config_to_save(fit.config, table.rows.back(), registry);
      OutputFile saved(out, kOpening);
      saved.write(fmt::format("# Fitted by flitsim to {}\n{}",
                              to_json(file.filename().string(), -1), text));
      saved.commit();
    }
    return show_comparison(invocation, comparison, fit.config, physical, key_fields(fit.keys),
                           format_keys(fit.keys));
  }
};

}  // namespace

void register_fit_command(Registry& registry) {
  add_command<FitCommand>(registry, "fit", "Set a config's numbers to match measured times");
}

}  // namespace flitsim
