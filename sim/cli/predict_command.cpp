#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/config/keys.h"
#include "sim/experiment/saturation_search.h"
#include "sim/model/load_unit.h"
#include "sim/output/prediction_fields.h"
#include "sim/output/summary.h"
#include "sim/output/text.h"
#include "sim/output/units.h"

namespace flitsim {
namespace {

constexpr Argument kCurveArgument{"--curve", "N",
                                  "Also predict N evenly spaced loads, from 0 up to saturation"};
constexpr std::int64_t kMostPoints = 10'000;

using Rows = std::vector<std::vector<std::string>>;

std::string number(const Field& field) { return fmt::format("{:.4g}", field.number()); }

std::string prediction_text(const Field& fields, const Scenario& scenario) {
  const double load = fields["load.offered"].number();
  const double saturation = fields["saturation_load"].number();
  Rows rows{{"load", fmt::format("{:.3g}", load),
             format_share(load / saturation) + " of the saturation load"}};
  const TimeUnit unit(scenario.clock(), fields["model.mean"].number());
  const auto time = [&](std::string_view path) { return unit.number(fields[path].number()); };
  if (fields["latency.mean"].is_null()) {
    rows.push_back({"latency", "none", "the queues grow without bound"});
  } else {
    rows.push_back({"latency", time("latency.mean"),
                    fmt::format("{}, the mean from queueing theory", unit.name())});
    rows.push_back({"  model", time("model.mean"), "on an empty network"});
    rows.push_back({"  source wait", time("breakdown.source_wait")});
    rows.push_back({"  blocked", time("breakdown.blocked")});
    rows.push_back({"  stalled", time("breakdown.stalled")});
  }
  rows.push_back({"saturation load", fmt::format("{:.3g}", saturation),
                  "set by " + fields["bottleneck"].text()});
  if (load_unit(scenario).value_or(1) != 1) {
    rows.push_back(
        {"throughput", fmt::format("{:.3g}", fields["throughput.saturation"].number()),
         fmt::format("that load in {} from each sending node", throughput_unit(scenario))});
  }
  std::string text = format_title(scenario) + "\n\n" + format_table(rows, "lr", 2);
  if (fields["curve"].is_null()) return text;
  Rows curve{{"load", unit.is_clocks_own() ? "latency" : fmt::format("latency ({})", unit.name()),
              "source wait", "blocked", "stalled"}};
  for (const Field& point : fields["curve"].items()) {
    if (point["breakdown"].is_null()) continue;
    curve.push_back({number(point["load"]), unit.number(point["latency.mean"].number()),
                     unit.number(point["breakdown.source_wait"].number()),
                     unit.number(point["breakdown.blocked"].number()),
                     unit.number(point["breakdown.stalled"].number())});
  }
  return text + "\n" + format_table(curve, "rrrrr", 2);
}

/// The saturation load and the curve need no load, so a pattern that lacks one gets 0.
Config with_some_load(Config config, const Registry& registry) {
  const Value* traffic = config.root.find(key::kTraffic.name);
  if (traffic == nullptr || !traffic->is_map() || traffic->find("load") != nullptr ||
      traffic->find("count") != nullptr) {
    return config;
  }
  const std::vector<Option>& options = registry.find(Traffic::kKind, *traffic).info.options;
  if (std::ranges::find(options, "load", &Option::name) == options.end()) return config;
  return with_load(std::move(config), 0, registry);
}

class Predict final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kConfigArgument, kCurveArgument}; }

  Exit run(const Invocation& invocation) const override {
    const Registry& registry = invocation.registry();
    const std::int64_t points = invocation.has(kCurveArgument)
                                    ? read_integer(invocation.value(kCurveArgument), 1, kMostPoints)
                                    : 0;
    const Config config = with_some_load(invocation.config(), registry);
    Scenario scenario(config, registry);
    check_and_report(invocation, config, scenario);
    const double load = ensure_some_load(scenario, config, registry);
    const QueueingModel model(scenario);
    const PredictedSaturation saturation = model.saturation();
    Field fields = prediction_fields(model, saturation, scenario, load);
    Field curve = points == 0 ? Field() : Field::list();
    for (std::int64_t index = 0; index < points; ++index) {
      const double at = saturation.load * static_cast<double>(index) / static_cast<double>(points);
      Field point = prediction_fields(model.at(at));
      point.set("load", at);
      curve.push(std::move(point));
    }
    fields.set("curve", std::move(curve));
    invocation.print(fields, prediction_text(fields, scenario));
    return Exit::done;
  }
};

}  // namespace

void register_predict_command(Registry& registry) {
  add_command<Predict>(registry, "predict",
                       "Compute latency and saturation from queueing theory, with no simulation");
}

}  // namespace flitsim
