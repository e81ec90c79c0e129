#include "sim/experiment/saturation_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "core/read.h"
#include "sim/config/keys.h"
#include "sim/experiment/limit_estimate.h"
#include "sim/model/load_bound.h"
#include "sim/model/prediction.h"
#include "switching/node_ports.h"
#include "traffic/injection/injection.h"

namespace flitsim {
namespace {

constexpr std::string_view kLoadKey = "load";
constexpr std::string_view kScaleKey = "scale";
constexpr double kMostBoundSteps = 1e8;
constexpr double kMostModelSteps = 1e7;
/// The first trial's load over the predicted saturation load, or else over the bound.
constexpr double kOverload = 1.1;
/// Of `TrialPlan::length`.
constexpr double kFirstLength = 0.125;
constexpr double kMostLength = 16;
/// A relative half-width, and the factor by which a trial narrows it.
constexpr double kNear = 0.05;
constexpr double kQuickly = 0.7;
/// Relative half-widths. The search aims for the first, and settles for the second once its trials
/// have cost this much.
constexpr double kFine = 0.01;
constexpr double kFair = 0.02;
constexpr double kCostOfFair = 1.5;
/// The cost of all trials that comes to four reference runs at most, as a cycle costs more past the
/// knee. Only a search that is yet to close in goes on, and only to the second cost.
constexpr double kBudget = 2.3;
constexpr double kMostCost = 8;
/// In standard errors, for the few batches of a trial.
constexpr double kErrorsAt95 = 2.3;
/// Far below what any network within the limit on nodes sustains.
constexpr double kLeastLoad = 1e-12;

/// The option that an entry's load is in proportion to.
std::string_view load_key(const Value& entry, const Registry& registry) {
  const std::vector<Option>& options = registry.find(Traffic::kKind, entry).info.options;
  const Value* count = entry.find("count");
  for (const std::string_view name : {kLoadKey, kScaleKey}) {
    const bool takes_it = std::ranges::find(options, name, &Option::name) != options.end();
    if (takes_it && (count == nullptr || count->is_null())) return name;
  }
  throw InputError(entry.place(),
                   "the search for saturation varies the traffic's load, so it needs traffic "
                   "that offers one and has no 'count': uniform, hotspot, permutation or flows");
}

/// Whether one option of the config, which has traffic, is the load itself.
bool sets_one_load(const Config& config, const Registry& registry) {
  const Value& traffic = *config.root.find(key::kTraffic.name);
  return !traffic.is_list() && load_key(traffic, registry) == kLoadKey;
}

/// No sender's load can be more. It is above 1 with several ports, and where other nodes send the
/// answers that count for it.
double most_injected(const Scenario& scenario) {
  const NetworkSetup& network = scenario.network();
  const std::uint32_t ports = std::ranges::max(ports_by_node(network));
  if (std::ranges::none_of(scenario.traffic()->legs(), &Leg::answers)) return ports;
  double senders = 0;
  for (Node node; node.index < network.graph->nodes(); ++node.index) {
    senders += scenario.traffic()->load(node) > 0 ? 1 : 0;
  }
  return std::min(kMostLoad, ports * (network.graph->nodes() / std::max(senders, 1.0)));
}

std::span<Value> entries_of(Value& traffic) {
  return traffic.is_list() ? std::span(traffic.items()) : std::span(&traffic, 1);
}

Config scaled(Config config, double factor, const Registry& registry) {
  for (Value& entry : entries_of(*config.root.find(key::kTraffic.name))) {
    const std::string_view name = load_key(entry, registry);
    const Value* given = entry.find(name);
    const double before = given == nullptr || given->is_null()
                              ? 1
                              : read_real(*given, 0, std::numeric_limits<double>::max());
    merge_at(entry, name, Value::scalar(fmt::format("{:.12g}", before * factor), entry.place()),
             registry);
  }
  return config;
}

/// The traffic as it is in the long run.
Config lasting(Config config) {
  Value* traffic = config.root.find(key::kTraffic.name);
  if (traffic == nullptr) return config;
  const auto ends = [](const Value& entry) {
    const Value* until = entry.find(kEntryUntil.name);
    return until != nullptr && !until->is_null();
  };
  if (std::ranges::all_of(entries_of(*traffic), ends)) {
    throw InputError(traffic->place(),
                     "the search for saturation needs a load that lasts, but all of this traffic "
                     "has an 'until'");
  }
  if (traffic->is_list()) std::erase_if(traffic->items(), ends);
  for (Value& entry : entries_of(*traffic)) entry.erase(kEntryAt.name);
  return config;
}

bool has_answer(double half_width, double scatter, double spent, double effort) {
  if (spent >= kBudget) return half_width <= std::max(kNear, scatter) || spent >= kMostCost;
  return half_width * std::sqrt(effort) <= (spent >= kCostOfFair ? kFair : kFine);
}

TrialPlan next_plan(const TrialPlan& last, bool longer, double spent, double effort) {
  const double length = std::min(last.length * (longer ? 2 : 1), kMostLength * effort);
  const double left = kBudget - spent;
  return {.length = length, .cost = std::min(length, left > 0 ? std::max(left, kFirstLength) : 1)};
}

/// The share of the load that is set which sources offer, if some of them wait for replies. It is
/// that of the highest load that did not saturate.
double share_offered(std::span<const LoadTrial> trials) {
  constexpr double kNearlyAll = 0.95;
  double highest = 0;
  double share = 1;
  for (const LoadTrial& trial : trials) {
    if (trial.status == Status::saturated || trial.load < highest) continue;
    highest = trial.load;
    share = trial.accepted / trial.load;
  }
  return share < kNearlyAll ? share : 1;
}

}  // namespace

double most_load(const Scenario& scenario) {
  const Traffic& traffic = *scenario.traffic();
  double most = most_injected(scenario);
  const double offered = offered_load(scenario);
  for (Node node; node.index < scenario.topology().graph.nodes(); ++node.index) {
    if (traffic.load(node) > 0) most = std::min(most, offered * traffic.fluctuation(node).headroom);
  }
  return most;
}

Config with_load(Config config, double load, const Registry& registry) {
  Value* traffic = config.root.find(key::kTraffic.name);
  if (traffic == nullptr || traffic->is_null()) return config;
  if (sets_one_load(config, registry)) {
    merge_at(*traffic, kLoadKey, Value::scalar(fmt::format("{}", load), traffic->place()),
             registry);
    return config;
  }
  // Only the traffic itself knows which nodes send, and how much.
  const double offered = offered_load(Scenario(scaled(config, kLightLoad, registry), registry));
  return scaled(std::move(config), offered == 0 ? 0 : kLightLoad * load / offered, registry);
}

std::vector<std::string> load_settings(const Config& config, double load,
                                       const Registry& registry) {
  Config loaded = with_load(config, load, registry);
  Value& traffic = *loaded.root.find(key::kTraffic.name);
  std::vector<std::string> settings;
  for (const Value& entry : entries_of(traffic)) {
    const std::string_view name = load_key(entry, registry);
    const std::string position = traffic.is_list() ? fmt::format("{}.", settings.size()) : "";
    settings.push_back(fmt::format("traffic.{}{}={}", position, name, entry.find(name)->text()));
  }
  return settings;
}

double ensure_some_load(Scenario& scenario, const Config& config, const Registry& registry) {
  const double load = offered_load(scenario);
  if (load == 0 && !scenario.traffic()->finite())
    scenario.change_load(with_load(config, kLightLoad, registry), registry);
  return load;
}

SaturationSearch find_saturation(const Config& given, const Registry& registry,
                                 const RunOptions& options) {
  const Config config = lasting(given);
  const Config light = with_load(config, kLightLoad, registry);
  Scenario scenario(light, registry);
  if (offered_load(scenario) == 0) {
    throw InputError(config.root.find(key::kTraffic.name)->place(),
                     "no node sends anything under this traffic, so nothing saturates");
  }
  SaturationSearch search{.bound = load_bound(scenario, kMostBoundSteps)};
  if (const auto model = QueueingModel::if_it_applies(scenario, kMostModelSteps)) {
    search.predicted = model->saturation().load;
  }
  const double most = most_load(scenario);
  // Sources that wait for the network offer only what it carries, however high their load is set.
  const bool throttled = scenario.traffic()->throttled();
  double ceiling = std::min(most, search.bound.value_or(most));
  std::optional<Simulation> simulation;
  const auto attempt = [&](double load, const TrialPlan& planned) {
    if (simulation && !simulation->can_restart_traffic()) simulation.reset();
    // For a list or flows, `with_load` would build the whole network again.
    scenario.change_load(sets_one_load(config, registry)
                             ? with_load(config, load, registry)
                             : scaled(light, load / kLightLoad, registry),
                         registry);
    const auto replication = static_cast<std::uint32_t>(search.trials.size());
    if (simulation) {
      simulation->restart_traffic(replication);
    } else {
      simulation.emplace(scenario, options, replication).skip_startup(scenario.timing().ts);
    }
    LoadTrial& trial = search.trials.emplace_back(try_load(*simulation, planned));
    if (load > ceiling && !throttled && trial.status != Status::deadlocked) {
      trial.status = Status::saturated;
    }
    const LoadTrial measured = trial;
    // Nothing piles up at a source that waits, so the estimate must not go by the shortfall.
    if (throttled) trial.shortfall = {.error = 1};
    return measured;
  };
  const auto conclude = [&](double load, double low, double high, double offered = 1) {
    search.set_load = std::min(load, ceiling);
    search.saturation_load = offered * search.set_load;
    search.low = offered * std::clamp(low, 0.0, ceiling);
    search.high = offered * std::min(high, ceiling);
    return search;
  };

  const double effort = trial_effort(scenario);
  double load = std::min(most, kOverload * std::min(ceiling, search.predicted.value_or(ceiling)));
  if (throttled) {
    const LoadTrial trial = attempt(most, {.length = effort, .ends_in_overload = false});
    if (trial.status == Status::deadlocked) return search;
    if (trial.status != Status::saturated) {
      if (trial.status == Status::completed) search.limited_by = "outstanding";
      const double error = kErrorsAt95 * trial.shortfall.error * trial.load;
      return conclude(trial.accepted, trial.accepted - error, trial.accepted + error);
    }
    // Some sources fall behind all the same. The bound is for the load that is set, not offered.
    ceiling = most;
    load = trial.accepted;
  }

  TrialPlan plan{.length = kFirstLength, .cost = kFirstLength};
  double half_width = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (;;) {
    const LoadTrial trial = attempt(load, plan);
    if (trial.status == Status::deadlocked) return search;
    spent += trial.cost;
    const LimitEstimate found = estimate_limit(search.trials, ceiling);
    const double wider = std::exchange(half_width, (found.high - found.low) / (2 * found.load));
    // Short trials can all miss a state in which the network carries less.
    const bool tried_long = plan.length >= 1 || spent >= 1;
    if ((tried_long && has_answer(half_width, least_scatter(search.trials), spent, effort)) ||
        found.high < kLeastLoad) {
      if (found.load == most && most < most_injected(scenario)) search.limited_by = "injection";
      const double offered = throttled ? share_offered(search.trials) : 1;
      if (offered == 1) search.jammed_load = found.jammed;
      if (offered < 1 || found.load > search.bound.value_or(most)) search.bound.reset();
      return conclude(found.load, found.low, found.high, offered);
    }
    load = std::min(most, found.next);
    // Trials stay short for as long as they close in quickly from afar.
    plan = next_plan(plan, half_width < kNear || half_width > kQuickly * wider, spent, effort);
  }
}

}  // namespace flitsim
