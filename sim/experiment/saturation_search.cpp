#include "sim/experiment/saturation_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "core/read.h"
#include "sim/config/keys.h"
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
/// The least share by which a trial is below one that saturated, while none has been sustained.
constexpr double kLeastDescent = 0.03;
/// The search ends once the relative half-width is within one of these after so many whole trials.
struct Goal {
  double half_width;
  double effort;
};
constexpr std::array<Goal, 3> kGoals{{{0.01, 0}, {0.02, 2.5}, {1e9, 8}}};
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

/// What the trials so far say of the limit, and where to try next.
class Bracket {
 public:
  explicit Bracket(double ceiling) : overloaded_(ceiling) {}

  void add(const LoadTrial& trial) {
    if (trial.status == Status::completed) {
      sustained_ = std::min(trial.load, overloaded_);
    } else if (trial.status == Status::undecided) {
      close_.push_back(trial);
    } else {
      // The mean accepted load is a fair first guess. From there on, the worst sources' is better.
      const double worst = std::max(trial.load * (1 - trial.drift), kLeastServed * trial.accepted);
      const double served = saturated_ ? worst : trial.accepted;
      overloaded_ = std::min(trial.load, overloaded_);
      descent_ = std::clamp(served, overloaded_ / kMostDescent, overloaded_ * (1 - kLeastDescent));
      saturated_ = trial;
    }
    std::erase_if(close_, [&](const LoadTrial& close) {
      return close.load <= sustained_ || (saturated_ && close.load >= saturated_->load);
    });
  }

  struct Estimate {
    double load = 0;
    double low = 0;
    double high = 0;
  };
  /// Within the bracket, where the drift of the undecided trials would come to 0.
  Estimate estimate() const {
    if (close_.empty()) return {(sustained_ + overloaded_) / 2, sustained_, overloaded_};
    double weights = 0;
    double load = 0;
    double drift = 0;
    for (const LoadTrial& trial : close_) {
      const double weight = 1 / (trial.drift_error * trial.drift_error);
      weights += weight;
      load += weight * trial.load;
      drift += weight * trial.drift;
    }
    load /= weights;
    drift /= weights;
    // If all sources shared the excess, drift would be the excess. Often a few bear all of it.
    const double slope =
        saturated_ ? std::max(1.0, (saturated_->drift - drift) / (1 - (load / saturated_->load)))
                   : 1;
    const double root = std::clamp(load * (1 - (drift / slope)), sustained_, overloaded_);
    const double error = 2 * load / slope / std::sqrt(weights);
    return {root, std::max(root - error, sustained_), std::min(root + error, overloaded_)};
  }

  double next_load() const {
    if (close_.empty() && sustained_ == 0) return descent_;
    const Estimate now = estimate();
    const double margin = (now.high - now.low) / 4;
    return std::clamp(now.load, now.low + margin, now.high - margin);
  }

 private:
  static constexpr double kMostDescent = 64;
  /// A source that starves altogether says little of how far off the limit is.
  static constexpr double kLeastServed = 0.8;

  double sustained_ = 0;
  double overloaded_;
  double descent_ = 0;
  /// The lowest trial that saturated, and the undecided ones within the bracket.
  std::optional<LoadTrial> saturated_;
  std::vector<LoadTrial> close_;
};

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
  std::optional<Simulation> simulation;
  const auto attempt = [&](double load, TrialAim aim) {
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
    return search.trials.emplace_back(try_load(*simulation, aim));
  };
  const double ceiling = std::min(most, search.bound.value_or(most));
  const auto conclude = [&](const Bracket::Estimate& found) {
    const LoadTrial& last = search.trials.back();
    if (last.status == Status::deadlocked) return search;
    const double blur = found.load * last.resolution;
    search.saturation_load = std::min(found.load, ceiling);
    search.low = std::max(0.0, std::min(found.low, *search.saturation_load - blur));
    search.high = std::min(std::max(found.high, found.load + blur), ceiling);
    return search;
  };

  // Sources that wait for the network offer only what it carries, however high their load is set.
  if (scenario.traffic()->throttled()) {
    const LoadTrial trial = attempt(most, TrialAim::throughput);
    if (trial.status == Status::completed) search.limited_by = "outstanding";
    return conclude({trial.accepted, trial.accepted, trial.accepted});
  }

  Bracket bracket(ceiling);
  double effort = 0;
  const double expected = std::min(ceiling, search.predicted.value_or(ceiling));
  for (double load = std::min(most, kOverload * expected);; load = bracket.next_load()) {
    const LoadTrial trial = attempt(load, load > ceiling ? TrialAim::overload : TrialAim::verdict);
    if (trial.status == Status::deadlocked) return search;
    if (trial.status == Status::completed && load == most && most < most_injected(scenario)) {
      search.limited_by = "injection";
    }
    bracket.add(trial);
    effort += trial.effort;
    const Bracket::Estimate found = bracket.estimate();
    const auto is_met = [&](const Goal& goal) {
      return effort >= goal.effort && found.high - found.low <= 2 * goal.half_width * found.load;
    };
    if (std::ranges::any_of(kGoals, is_met) || found.high < kLeastLoad) return conclude(found);
  }
}

}  // namespace flitsim
