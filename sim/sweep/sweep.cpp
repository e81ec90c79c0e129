#include "sim/sweep/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/memory.h"
#include "sim/config/keys.h"
#include "sim/experiment/experiment.h"
#include "sim/experiment/saturation_search.h"
#include "sim/fields/fill_in.h"
#include "sim/model/capacity.h"
#include "sim/model/load_bound.h"
#include "sim/output/result_fields.h"
#include "sim/output/saturation_fields.h"
#include "sim/output/text.h"
#include "sim/sweep/automatic_curve.h"
#include "sim/sweep/workers.h"

namespace flitsim {
namespace {

constexpr std::size_t kMostAtHand = 4096;
/// Finding the capacity builds the network a second time.
constexpr std::uint32_t kMostCapacityNodes = 4096;
/// A point that its limit leaves undecided is run again with this many times as much, and then with
/// the default limit of work.
constexpr double kSecondLimit = 3;
/// Where sources can offer little more than the saturation load, a point may stand within this
/// share of it. No run of a bearable length decides that one.
constexpr double kTooClose = 0.03;

bool sets(const Config& config, const Option& option) {
  const Value* run = config.root.find(key::kRun.name);
  const Value* given = run == nullptr ? nullptr : run->find(option.name);
  return given != nullptr && !given->is_null();
}

/// The configs with which to run a point of an automatic curve, until one gives a verdict. What the
/// user's config says of the precision or the length of a run stands.
std::vector<Config> runs_on_curve(Config config, const Scenario& scenario, const Field& curve,
                                  double share, double load, const Registry& registry) {
  config = with_load(std::move(config), load, registry);
  if (sets(config, key::kPrecision)) return {config};
  merge_at(config.root, "run.precision",
           Value::scalar(fmt::format("{:.2g}", precision_on_curve(share))), registry);
  const RunSettings& given = scenario.run();
  const std::optional<double> limit = limit_on_curve(curve, share, scenario);
  if (!limit || given.limit || given.warmup || given.measure) return {config};
  const auto limited = [&](double time) {
    Config copy = config;
    const char* unit = scenario.clock().physical() ? "ns" : "";
    merge_at(copy.root, "run.limit", Value::scalar(fmt::format("{:.0f}{}", time, unit)), registry);
    return copy;
  };
  if (std::abs((load / curve["load"].number()) - 1) < kTooClose) return {limited(*limit)};
  return {limited(*limit), limited(kSecondLimit * *limit), config};
}

/// The search's figures, beside those of a run at the config's own load if there was one.
void add_saturation(Field& fields, const SaturationSearch& search, const Scenario& scenario) {
  Field found = saturation_fields(search, scenario);
  found.set("trials", {});
  fill_in(fields, found);
  if (!search.saturation_load) fields.set("status", "deadlocked");
}

}  // namespace

Sweep::Sweep(SweepPlan plan, const std::filesystem::path& directory, int jobs, Log& log,
             DesignSearch search)
    : checked_(std::move(plan), std::move(search), jobs, log),
      journal_(directory / "points"),
      jobs_(jobs),
      log_(log),
      at_hand_(std::min(checked_.plan().size(), kMostAtHand)) {
  const std::optional<std::size_t> count = checked_.search().simulated;
  chosen_ = count ? choose_by_prediction(*count) : checked_.kept();
}

std::vector<std::size_t> Sweep::points_of(Shard shard) const {
  // The points of an automatic curve stay together, so that only one shard searches it.
  const bool automatic = plan().load_share(0).has_value();
  std::vector<std::size_t> ranks(plan().size());
  std::size_t units = 0;
  std::vector<std::size_t> points;
  for (const std::size_t point : chosen_) {
    const std::size_t first = automatic ? plan().curve(point) : point;
    const std::size_t rank = ranks[point] = first == point ? units++ : ranks[first];
    // Each round of dealing starts one shard later, or one shard could get every heavy load.
    if ((rank + rank / shard.count) % shard.count == shard.index) points.push_back(point);
  }
  return points;
}

std::vector<std::size_t> Sweep::unfinished(std::vector<std::size_t> points) const {
  std::erase_if(points, [&](std::size_t point) { return journal_.contains(checked_.key(point)); });
  return points;
}

template <class Work>
void Sweep::attempt(const Digest& key, const Work& work) {
  Field record;
  try {
    record = work();
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    const std::scoped_lock lock(mutex_);
    failures_[key] = no_memory ? "out of memory; try fewer --jobs" : error.what();
    return;
  }
  journal_.add(key, record);
}

void Sweep::run(const std::vector<std::size_t>& points) {
  const auto fitting =
      static_cast<std::uint64_t>(usable_memory()) / std::max<std::uint64_t>(checked_.memory(), 1);
  const int jobs = static_cast<int>(std::clamp<std::uint64_t>(fitting, 1, jobs_));
  if (jobs < jobs_)
    log_.note(fmt::format("the memory holds only {} of these points at once", jobs));

  if (plan().load_share(0)) search_curves(points, jobs);
  for_each_index(points.size(), jobs, "running points", log_, [&](std::size_t index) {
    const std::size_t point = points[index];
    const Digest key = checked_.key(point);
    attempt(key, [&] { return simulate(point); });
    if (point < at_hand_.size()) at_hand_[point] = read_result(point, true);
    const std::scoped_lock lock(mutex_);
    if (failures_.contains(key)) {
      log_.error(fmt::format("the point {} failed: {}", plan().describe(point), failures_[key]));
    }
  });
}

void Sweep::search_curves(const std::vector<std::size_t>& points, int jobs) {
  std::set<std::size_t> unknown;
  for (const std::size_t point : points) {
    if (!journal_.contains(checked_.curve_key(point))) unknown.insert(plan().curve(point));
  }
  const std::vector<std::size_t> curves(unknown.begin(), unknown.end());
  for_each_index(curves.size(), jobs, "finding saturation", log_, [&](std::size_t index) {
    attempt(checked_.curve_key(curves[index]), [&] {
      const Config config = checked_.config(curves[index]);
      const SaturationSearch search = find_saturation(config, plan().registry());
      if (!search.saturation_load) {
        throw InputError(
            fmt::format("no loads can be placed, since the network deadlocks at a load of {}",
                        search.trials.back().load));
      }
      checked_.require_same_files(Scenario(config, plan().registry()));
      return curve_record(search);
    });
  });
}

Field Sweep::simulate(std::size_t point) const {
  const std::optional<double> share = plan().load_share(point);
  const Config config = checked_.config(point);
  if (!share) return simulate(point, config, std::nullopt);
  const Digest key = checked_.curve_key(point);
  if (!journal_.contains(key)) {
    const std::scoped_lock lock(mutex_);
    throw InputError(failures_.at(key));
  }
  const Field curve = journal_.read(key);
  const Registry& registry = plan().registry();
  std::optional<Scenario> light(std::in_place, config, registry);
  const double load = load_on_curve(curve, *share, *light);
  const std::vector<Config> runs = runs_on_curve(config, *light, curve, *share, load, registry);
  light.reset();
  Field fields;
  for (const Config& run : runs) {
    fields = simulate(point, run, load);
    if (fields["status"] != "undecided") break;
  }
  return fields;
}

Field Sweep::simulate(std::size_t point, const Config& config, std::optional<double> load) const {
  const Scenario scenario(checked_.loaded(config), plan().registry());
  const bool runs = !checked_.lacks_load(config);
  RunOptions options;
  options.on_warning = [&](const std::string& text) {
    log_.warn(fmt::format("at the point {}: {}", plan().describe(point), text));
  };
  Field fields = Field::object(
      {{"status", "completed"}, {"time_unit", scenario.clock().physical() ? "ns" : "cycle"}});
  if (runs) {
    RunResult outcome = run_experiment(scenario, options);
    if (outcome.latency && !outcome.predicted_latency && !scenario.traffic()->finite())
      outcome.predicted_latency = latency_on_curve(point, offered_load(scenario));
    fields = result_fields(outcome, scenario);
  }
  if (!fields["throughput"].is_null() && scenario.topology().graph.nodes() <= kMostCapacityNodes &&
      std::ranges::count(plan().axes(), kLoadAxis, &Axis::name) > 0) {
    Field throughput = fields["throughput"];
    throughput.set("capacity", capacity(config, plan().registry()));
    fields.set("throughput", std::move(throughput));
  }
  if (search().measures_saturation) {
    add_saturation(fields, find_saturation(config, plan().registry()), scenario);
  }
  checked_.require_same_files(scenario);
  Field settings = flat_settings(scenario.used());
  if (load || !runs) settings.set(kLoadAxis, load);
  fields.set("config", std::move(settings));
  return fields;
}

PointResult Sweep::result(std::size_t point) const {
  return point < at_hand_.size() && at_hand_[point] ? *at_hand_[point]
                                                    : read_result(point, is_simulated(point));
}

bool Sweep::is_simulated(std::size_t point) const {
  return std::ranges::binary_search(chosen_, point);
}

PointResult Sweep::read_result(std::size_t point, bool simulated) const {
  PointResult result{{}, Field::object(), Field::object()};
  const Digest key = simulated ? checked_.key(point) : prediction_key(point);
  if (journal_.contains(key)) {
    const Field record = journal_.read(key);
    for (const auto& [name, field] : record.members()) {
      if (name == "config") {
        result.settings = field;
      } else {
        result.fields.set(name, field);
      }
    }
  } else {
    const std::scoped_lock lock(mutex_);
    result.fields = Field::object({{"status", "failed"}, {"error", failures_.at(key)}});
  }
  fill_in(result.fields, checked_.costs(point));
  if (search().simulated) {
    const Field prediction = simulated ? journal_.read(prediction_key(point)) : result.fields;
    if (simulated || prediction["status"] == "predicted")
      result.fields.set("source", simulated ? "simulated" : "predicted");
    result.fields.set("prediction",
                      Field::object({{"latency", prediction["latency"]},
                                     {kSaturationField, prediction[kSaturationField]}}));
  }
  for (std::size_t axis = 0; axis < plan().axes().size(); ++axis) {
    const bool automatic = plan().axes()[axis].kind == Axis::Kind::auto_load;
    result.labels.push_back(automatic ? result.settings[kLoadAxis] : plan().label(point, axis));
  }
  return result;
}

}  // namespace flitsim
