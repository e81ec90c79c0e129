#include "sim/experiment/saturation_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/read.h"
#include "sim/config/keys.h"
#include "sim/experiment/steady_state.h"

namespace flitsim {
namespace {

constexpr std::string_view kLoadKey = "load";
constexpr double kResolution = 0.01;
/// Far below what any network within the limit on nodes sustains.
constexpr double kLeastLoad = 1e-12;

double weight_of(const Value& entry, const Registry& registry) {
  const ComponentInfo& info = registry.find(Traffic::kKind, entry).info;
  const Value* count = entry.find("count");
  if (std::ranges::find(info.options, kLoadKey, &Option::name) == info.options.end() ||
      (count != nullptr && !count->is_null())) {
    throw InputError(entry.place(),
                     "the search for saturation varies the traffic's load, so it needs traffic "
                     "that takes 'load' and has no 'count': uniform, hotspot or permutation");
  }
  const Value* load = entry.find(kLoadKey);
  return load == nullptr || load->is_null()
             ? 1
             : read_real(*load, 0, std::numeric_limits<double>::max());
}

void set_load(Value& entry, double load, const Registry& registry) {
  merge_at(entry, kLoadKey, Value::scalar(fmt::format("{}", load), entry.place()), registry);
}

}  // namespace

Config with_load(Config config, double load, const Registry& registry) {
  Value* traffic = config.root.find(key::kTraffic.name);
  if (traffic == nullptr) return config;
  if (!traffic->is_list()) {
    weight_of(*traffic, registry);
    set_load(*traffic, load, registry);
    return config;
  }
  double total = 0;
  for (const Value& entry : traffic->items()) total += weight_of(entry, registry);
  for (Value& entry : traffic->items()) {
    set_load(entry, total == 0 ? 0 : load * weight_of(entry, registry) / total, registry);
  }
  return config;
}

SaturationSearch find_saturation(const Config& config, const Registry& registry,
                                 const RunOptions& options) {
  SaturationSearch search;
  double sustained = 0;
  double too_much = 1;
  while (too_much - sustained > kResolution * sustained && too_much > kLeastLoad) {
    const double load = (sustained + too_much) / 2;
    const Scenario scenario(with_load(config, load, registry), registry);
    Simulation simulation(scenario, options);
    if (simulation.sources().senders().empty()) {
      throw InputError(config.root.find(key::kTraffic.name)->place(),
                       "no node sends anything under this traffic, so nothing saturates");
    }
    const Status status = try_load(simulation);
    search.trials.push_back({load, status});
    if (status == Status::deadlocked) return search;
    (status == Status::completed ? sustained : too_much) = load;
  }
  search.saturation_load = sustained;
  return search;
}

}  // namespace flitsim
