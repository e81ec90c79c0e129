#include "sim/sweep/design_search.h"

#include <algorithm>
#include <utility>

#include "core/config/number.h"
#include "core/read.h"
#include "core/topology/living.h"
#include "core/topology/metrics/metrics.h"
#include "sim/config/search_keys.h"
#include "sim/energy/energy.h"
#include "sim/fields/fill_in.h"
#include "sim/output/result_fields.h"
#include "sim/output/saturation_fields.h"
#include "switching/router.h"

namespace flitsim {
namespace {

constexpr std::array<std::pair<std::string_view, const char*>, 7> kShortNames{
    {{"latency", kLatencyField},
     {"saturation", kSaturationField},
     {"energy", "energy.per_bit"},
     {"area", "area.total"},
     {"links", "cost.links"},
     {"switches", "cost.switches"},
     {"buffer_flits", "cost.buffer_flits"}}};
/// More is better for a field whose name has one of these words.
constexpr std::array<std::string_view, 10> kGains{
    "saturation", "throughput", "load",         "bandwidth", "bisection",
    "speedup",    "efficiency", "connectivity", "bound",     "fairness.index"};

Objective read_objective(const Value& given) {
  std::string_view name = trimmed(read_text(given));
  std::optional<bool> maximise;
  if (name.starts_with("min ") || name.starts_with("max ")) {
    maximise = name.starts_with("max ");
    name = trimmed(name.substr(4));
  }
  for (const auto& [short_name, field] : kShortNames) {
    if (name == short_name) name = field;
  }
  const auto is_in_name = [&](std::string_view word) {
    return name.find(word) != std::string_view::npos;
  };
  return {std::string(name), maximise.value_or(std::ranges::any_of(kGains, is_in_name)),
          given.place()};
}

std::optional<std::size_t> read_simulated(const Value& given) {
  if (canonical_name(given.text()) == "all") return std::nullopt;
  if (canonical_name(given.text()) == "none") return 0;
  try {
    return static_cast<std::size_t>(read_integer(given, 0));
  } catch (const InputError&) {
    given.reject("all, or how many of the predicted points to simulate, such as 20 or 0");
  }
}

}  // namespace

DesignSearch DesignSearch::read(const Value& root) {
  const auto given = [&](const Option& option) {
    const Value* value = root.find(option.name);
    return value == nullptr || value->is_null() ? nullptr : value;
  };
  DesignSearch search;
  if (const Value* where = given(key::kWhere)) search.conditions = read_list(*where);
  if (const Value* count = given(key::kSimulate)) search.simulated = read_simulated(*count);
  if (const Value* measure = given(key::kSweepMeasure)) {
    search.measures_saturation = read_choice(*measure, {"latency", "saturation"}) == 1;
  }
  if (const Value* pareto = given(key::kPareto)) {
    if (pareto->items().size() != 2) {
      pareto->reject("two result fields, such as [cost.buffer_flits, saturation_load]");
    }
    for (const Value& item : pareto->items()) {
      const std::string& field = search.objectives.emplace_back(read_objective(item)).field;
      if (field == kSaturationField || field == "throughput.saturation")
        search.measures_saturation = true;
    }
  }
  return search;
}

Field cost_fields(const Scenario& scenario) {
  const NetworkSetup& network = scenario.network();
  const Graph& graph = *network.graph;
  std::int64_t flits = 0;
  for (Channel channel; channel.index < graph.channels(); ++channel.index) {
    if (graph.failed(channel)) continue;
    const RouterType::LinkBuffers buffers = network.router->buffers(network, channel);
    flits += buffers.input + buffers.output;
  }
  const Framing& framing = network.framing;
  const auto flit_bytes =
      static_cast<double>(framing.flit.count) * static_cast<double>(framing.word_bytes);
  return Field::object(
      {{"nodes", Living(scenario.topology()).count()},
       {"cost", Field::object({{"links", Links(graph).size()},
                               {"switches", graph.vertices() - graph.nodes()},
                               {"buffer_flits", flits},
                               {"buffer_bytes", static_cast<double>(flits) * flit_bytes}})},
       {"area", area_fields(scenario)}});
}

Field graph_fields(const Scenario& scenario) {
  const Topology& topology = scenario.topology();
  const Metrics metrics = measure(topology, std::vector(topology.link_classes.size(), 1.0));
  const std::int64_t diameter = metrics.distances.diameter;
  return Field::object(
      {{"diameter", diameter},
       {"mean_distance", metrics.distances.mean},
       {"connectivity", metrics.connectivity},
       {"degree", Field::object({{"min", metrics.least_degree}, {"max", metrics.most_degree}})},
       {"bisection",
        Field::object({{"width", static_cast<std::int64_t>(metrics.bisection.weight)}})},
       {"cost", Field::object({{"crosspoints", metrics.crosspoints},
                               {"diameter_degree", diameter * metrics.most_degree}})}});
}

std::span<const char* const> graph_field_names() {
  static constexpr std::array kNames{"diameter",         "mean_distance",       "connectivity",
                                     "degree.min",       "degree.max",          "bisection.width",
                                     "cost.crosspoints", "cost.diameter_degree"};
  return kNames;
}

Field possible_fields(const Scenario& scenario, const DesignSearch& search) {
  RunResult run;
  run.latency = run.round_trip = LatencySummary();
  run.carried.load = LoadSummary();
  run.carried.fairness = Fairness();
  Field fields = result_fields(run, scenario);
  fields.set("config", Field::object());
  if (search.measures_saturation) {
    SaturationSearch found;
    found.saturation_load = kLightLoad;
    fill_in(fields, saturation_fields(found, scenario));
  }
  if (search.simulated) {
    fields.set("prediction",
               Field::object({{"latency", Field::object({{"mean", 0}})}, {kSaturationField, 0}}));
  }
  return fields;
}

bool may_be_number(const Field& tree, std::string_view path) {
  if (tree.is_null() || tree.type() == Field::Type::list) return true;
  if (path.empty()) return tree.is_number();
  return std::ranges::any_of(tree.members(), [&](const Field::Member& member) {
    const auto& [name, part] = member;
    if (path == name) return may_be_number(part, {});
    return path.starts_with(name + ".") && may_be_number(part, path.substr(name.size() + 1));
  });
}

void add_number_names(const Field& tree, const std::string& prefix, std::set<std::string>& names) {
  for (const auto& [name, field] : tree.members()) {
    add_number_names(field, prefix + name + ".", names);
    if (field.is_number()) names.insert(prefix + name);
  }
}

std::string suggest_objective(std::string_view given, const std::set<std::string>& names) {
  std::vector<std::string> all;
  for (const auto& [short_name, field] : kShortNames) {
    if (field != given) all.emplace_back(short_name);
  }
  all.insert(all.end(), names.begin(), names.end());
  return suggest(given, all);
}

std::vector<std::vector<Score>> pareto_fronts(std::vector<Score> scores) {
  std::ranges::stable_sort(scores, {}, &Score::values);
  std::vector<std::vector<Score>> fronts;
  for (const Score& score : scores) {
    // The last score of a front has its least second value, and those rise from front to front.
    const auto first_free = std::ranges::partition_point(fronts, [&](const auto& front) {
      return front.back().values[1] <= score.values[1] && front.back().values != score.values;
    });
    (first_free == fronts.end() ? fronts.emplace_back() : *first_free).push_back(score);
  }
  return fronts;
}

std::vector<std::size_t> pareto_points(std::vector<Score> scores) {
  std::vector<std::size_t> points;
  if (scores.empty()) return points;
  const std::vector<std::vector<Score>> fronts = pareto_fronts(std::move(scores));
  for (const Score& score : fronts.front()) points.push_back(score.point);
  return points;
}

std::vector<std::size_t> most_promising(std::vector<Score> scores, std::size_t count) {
  std::vector<std::size_t> points;
  const auto take = [&](const std::vector<std::size_t>& some) {
    const std::size_t wanted = std::min(some.size(), count - points.size());
    for (std::size_t i = 0; i < wanted; ++i) {
      points.push_back(some[wanted == 1 ? some.size() / 2 : i * (some.size() - 1) / (wanted - 1)]);
    }
  };
  for (const std::vector<Score>& front : pareto_fronts(std::move(scores))) {
    std::vector<std::size_t> different;
    std::vector<std::size_t> repeats;
    for (std::size_t i = 0; i < front.size(); ++i) {
      const bool is_repeat = i > 0 && front[i].values == front[i - 1].values;
      (is_repeat ? repeats : different).push_back(front[i].point);
    }
    take(different);
    take(repeats);
  }
  std::ranges::sort(points);
  return points;
}

}  // namespace flitsim
