#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/read.h"
#include "sim/experiment/saturation_search.h"
#include "sim/fields/fill_in.h"
#include "sim/output/prediction_fields.h"
#include "sim/output/text.h"
#include "sim/sweep/sweep.h"
#include "sim/sweep/workers.h"

// What a sweep asks of the queueing model, and how it ranks its points.

namespace flitsim {
namespace {

constexpr std::size_t kMostModels = 16;
/// For the model of a whole curve: about a second, or uniform traffic on 2,000 nodes.
constexpr double kMostModelSteps = 2e7;

/// Empty unless the point has a number for each objective. One objective counts as both.
std::optional<Score> score_of(std::size_t point, const PointResult& result,
                              const std::vector<Objective>& objectives) {
  Score score{point};
  for (std::size_t i = 0; i < score.values.size(); ++i) {
    const Objective& objective = objectives[i % objectives.size()];
    const Field& value = result.value(objective.field);
    if (!value.is_number()) return {};
    score.values.at(i) = objective.maximise ? -value.number() : value.number();
  }
  return score;
}

}  // namespace

struct Sweep::CurveModel {
  std::once_flag built;
  std::optional<Scenario> scenario;
  std::optional<QueueingModel> model;
};

std::optional<double> Sweep::latency_on_curve(std::size_t point, double load) const {
  const std::optional<std::size_t> first = plan().first_load(point);
  if (!first) return std::nullopt;
  std::unique_lock lock(mutex_);
  if (!models_.contains(*first)) {
    if (models_.size() == kMostModels) models_.erase(models_.begin());
    models_[*first] = std::make_shared<CurveModel>();
  }
  const std::shared_ptr<CurveModel> curve = models_[*first];
  lock.unlock();
  std::call_once(curve->built, [&] {
    const Registry& registry = plan().registry();
    const Scenario& scenario =
        curve->scenario.emplace(with_load(checked_.config(*first), kLightLoad, registry), registry);
    curve->model = QueueingModel::if_it_applies(scenario, kMostModelSteps);
  });
  const std::optional<Prediction> found = curve->model ? curve->model->at(load) : std::nullopt;
  return found ? std::optional(found->latency()) : std::nullopt;
}

Digest Sweep::prediction_key(std::size_t point) const {
  return Digest::of(checked_.key(point).hex() + "predicted");
}

Field Sweep::predict(std::size_t point) const {
  const Config config = checked_.config(point);
  Scenario scenario(checked_.loaded(config), plan().registry());
  checked_.require_same_files(scenario);
  Field fields = Field::object({{"status", "predicted"}});
  try {
    const double load = ensure_some_load(scenario, config, plan().registry());
    const QueueingModel model(scenario);
    fill_in(fields, prediction_fields(model, model.saturation(), scenario, load));
  } catch (const InputError& error) {
    fields = Field::object({{"status", "unpredicted"}, {"error", error.what()}});
  }
  Field settings = flat_settings(scenario.used());
  if (checked_.lacks_load(config)) {
    for (const char* name : {"latency", "breakdown", "load"}) fields.set(name, {});
    fields.set("throughput", Field::object({{"saturation", fields["throughput.saturation"]}}));
    settings.set(kLoadAxis, {});
  }
  fields.set("config", std::move(settings));
  return fields;
}

std::vector<std::size_t> Sweep::choose_by_prediction(std::size_t count) {
  const std::vector<std::size_t>& kept = checked_.kept();
  for_each_index(kept.size(), jobs_, "predicting", log_, [&](std::size_t index) {
    const Digest key = prediction_key(kept[index]);
    if (!journal_.contains(key)) journal_.add(key, predict(kept[index]));
  });

  // An objective that theory does not give is replaced by what it does.
  const Objective usual = search().measures_saturation ? Objective{kSaturationField, true}
                                                       : Objective{kLatencyField, false};
  const auto can_rank = [&](const Objective& objective) {
    return std::ranges::any_of(kept, [&](std::size_t point) {
      return score_of(point, read_result(point, false), {objective}).has_value();
    });
  };
  std::vector<Objective> objectives = search().objectives;
  for (Objective& objective : objectives) {
    if (can_rank(objective)) continue;
    log_.note(fmt::format("no point has a predicted {}, so they are chosen by {} in its place",
                          objective.field, usual.field));
    objective = usual;
  }
  if (objectives.empty()) objectives.push_back(usual);

  std::vector<Score> scores;
  std::vector<std::size_t> unpredicted;
  for (const std::size_t point : kept) {
    const PointResult result = read_result(point, false);
    if (result.fields["status"] == "unpredicted")
      unpredicted.push_back(point);
    else if (const std::optional<Score> score = score_of(point, result, objectives))
      scores.push_back(*score);
  }
  std::vector<std::size_t> chosen = most_promising(std::move(scores), count);
  if (unpredicted.empty()) return chosen;
  const std::string first = fmt::format(
      "{}\n  at the point {}", read_result(unpredicted.front(), false).fields["error"].text(),
      plan().describe(unpredicted.front()));
  if (unpredicted.size() == kept.size()) {
    throw InputError("no point can be predicted, so leave out 'simulate': " + first);
  }
  // Nothing says that these are worse than the others, but `count` is there to bound the time.
  const std::size_t sampled = std::min(count, unpredicted.size());
  log_.warn(fmt::format("{} cannot be predicted, and {} of them will be simulated as well: {}",
                        counted(std::ssize(unpredicted), "point"), sampled, first));
  for (std::size_t i = 0; i < sampled; ++i) {
    chosen.push_back(unpredicted[(2 * i + 1) * unpredicted.size() / (2 * sampled)]);
  }
  std::ranges::sort(chosen);
  return chosen;
}

std::vector<bool> Sweep::predicted_front() const {
  std::vector<bool> on_front(plan().size());
  if (!search().simulated) return on_front;
  std::vector<Score> scores;
  for (const std::size_t point : checked_.kept()) {
    if (const auto score = score_of(point, read_result(point, false), search().objectives))
      scores.push_back(*score);
  }
  for (const std::size_t point : pareto_points(std::move(scores))) on_front[point] = true;
  return on_front;
}

std::vector<std::size_t> Sweep::pareto_front() const {
  if (search().objectives.empty()) return {};
  std::vector<Score> scores;
  const std::vector<bool> promising = predicted_front();
  for (const std::size_t point : checked_.kept()) {
    if (!promising[point] && !is_simulated(point)) continue;
    if (const auto score = score_of(point, result(point), search().objectives))
      scores.push_back(*score);
  }
  return pareto_points(std::move(scores));
}

void Sweep::require_objectives() const {
  if (search().objectives.empty()) return;
  std::set<std::string> names;
  for (const std::size_t point : checked_.kept()) {
    const PointResult found = result(point);
    add_number_names(found.fields, "", names);
    add_number_names(found.settings, "", names);
  }
  for (const Objective& objective : search().objectives) {
    if (names.contains(objective.field)) continue;
    throw InputError(
        objective.place,
        fmt::format("the table is saved, but no point has a number for '{}'; {}", objective.field,
                    suggest(objective.field, std::vector(names.begin(), names.end()))));
  }
}

}  // namespace flitsim
