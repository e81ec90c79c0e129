#include "sim/experiment/saturation_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <span>

#include "core/read.h"
#include "sim/config/keys.h"
#include "sim/experiment/steady_state.h"
#include "sim/model/load_bound.h"

namespace flitsim {
namespace {

constexpr std::string_view kLoadKey = "load";
constexpr std::string_view kScaleKey = "scale";
/// Makes any traffic light enough for its injection process.
constexpr double kLight = 0x1p-10;
constexpr double kResolution = 0.01;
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

/// No node can inject more. It is above 1 with several ports, or a link faster than a node's first.
double most_load(const NetworkSetup& network) {
  std::uint32_t ports = network.ports;
  for (Node node; network.ports == kAllPorts && node.index < network.graph->nodes(); ++node.index) {
    ports = std::max({ports, network.graph->degree(node), 1U});
  }
  const auto [fastest, slowest] = std::ranges::minmax(network.timing.links, {}, &LinkTiming::tw);
  return ports * static_cast<double>(slowest.tw.count) / static_cast<double>(fastest.tw.count);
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

}  // namespace

Config with_load(Config config, double load, const Registry& registry) {
  Value* traffic = config.root.find(key::kTraffic.name);
  if (traffic == nullptr || traffic->is_null()) return config;
  if (!traffic->is_list() && load_key(*traffic, registry) == kLoadKey) {
    merge_at(*traffic, kLoadKey, Value::scalar(fmt::format("{}", load), traffic->place()),
             registry);
    return config;
  }
  // Only the traffic itself knows which nodes send, and how much.
  const double offered = offered_load(Scenario(scaled(config, kLight, registry), registry));
  return scaled(std::move(config), offered == 0 ? 0 : kLight * load / offered, registry);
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

SaturationSearch find_saturation(const Config& config, const Registry& registry,
                                 const RunOptions& options) {
  SaturationSearch search;
  double sustained = 0;
  double too_much = 1;
  while (too_much - sustained > kResolution * sustained && too_much > kLeastLoad) {
    // The load at most doubles, since the upper end may be very far off.
    const double load = std::min((sustained + too_much) / 2, std::max(0.5, 2 * sustained));
    const Scenario scenario(with_load(config, load, registry), registry);
    Simulation simulation(scenario, options);
    if (simulation.sources().senders().empty()) {
      throw InputError(config.root.find(key::kTraffic.name)->place(),
                       "no node sends anything under this traffic, so nothing saturates");
    }
    if (search.trials.empty()) too_much = most_load(scenario.network());
    const Status status = try_load(simulation);
    search.trials.push_back({load, status});
    if (status == Status::deadlocked) return search;
    (status == Status::completed ? sustained : too_much) = load;
  }
  search.saturation_load = sustained;
  return search;
}

}  // namespace flitsim
