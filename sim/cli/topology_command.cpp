#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/topology/families/multistage.h"
#include "core/topology/files/export.h"
#include "core/topology/living.h"
#include "core/topology/metrics/family.h"
#include "core/topology/metrics/metrics.h"
#include "sim/cli/command.h"
#include "sim/config/scenario.h"
#include "sim/output/interrupt_guard.h"
#include "sim/output/output_file.h"
#include "sim/output/result_directory.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

constexpr Argument kConfigs{"CONFIG", "", "The YAML config; several are compared in one table",
                            Argument::Count::one_or_more};
constexpr Argument kExportGraph{"--export", "FILE", "Also write the graph: .dot, .graphml or .csv"};
constexpr Argument kFrom{"--from", "SRC",
                         "Count the paths from this node (default: between the farthest two)"};
constexpr Argument kTo{"--to", "DST", "Count them to this node (default: the farthest from SRC)"};

/// By link class: words per cycle, or with units bytes per nanosecond, which is GB/s.
std::vector<double> link_rates(const Scenario& scenario) {
  const Clock& clock = scenario.clock();
  const double word =
      clock.physical() ? static_cast<double>(scenario.network().framing.word_bytes) : 1;
  std::vector<double> rates;
  for (const LinkTiming& link : scenario.timing().links)
    rates.push_back(word / clock.units(link.tw));
  return rates;
}

PairChoice read_pair(const Invocation& invocation, const Topology& topology) {
  PairChoice pair;
  if (invocation.has(kFrom)) pair.source = read_living_node(invocation.value(kFrom), topology);
  if (!invocation.has(kTo)) return pair;
  if (!pair.source) throw InputError("--to names one end of a pair; give --from too");
  pair.destination = read_living_node(invocation.value(kTo), topology);
  if (pair.source == pair.destination) invocation.value(kTo).reject("another node than --from");
  return pair;
}

Field diversity_fields(const PairMetrics& pair) {
  constexpr double kMostExact = 0x1p53;
  Field paths = std::isfinite(pair.shortest_paths) ? Field(pair.shortest_paths) : Field();
  if (pair.shortest_paths <= kMostExact) paths = static_cast<std::int64_t>(pair.shortest_paths);
  return Field::object({{"src", pair.source.index},
                        {"dst", pair.destination.index},
                        {"distance", pair.distance},
                        {"shortest_paths", paths},
                        {"disjoint_paths", pair.disjoint_paths}});
}

Field metric_fields(const Scenario& scenario, const PairChoice& chosen) {
  const Topology& topology = scenario.topology();
  const Value& used = *scenario.used().find("topology");
  const Metrics metrics = measure(topology, link_rates(scenario), chosen);
  const std::optional<PairMetrics>& pair = metrics.pair;
  const auto* stages = topology.view<Multistage>();
  const Distances& distances = metrics.distances;
  return Field::object({
      {"description", topology.description},
      {"nodes", Living(topology).count()},
      {"switches", topology.graph.vertices() - topology.graph.nodes()},
      {"links", metrics.links},
      {"channels", metrics.channels},
      {"degree", Field::object({{"min", metrics.least_degree}, {"max", metrics.most_degree}})},
      {"diameter", distances.diameter},
      {"switches_crossed", metrics.switches_crossed},
      {"mean_distance", distances.mean},
      {"mean_distance_with_self", metrics.mean_with_self},
      {"distances_exact", distances.exact},
      {"connectivity", metrics.connectivity},
      {"bisection",
       Field::object({{"width", static_cast<std::int64_t>(metrics.bisection.weight)},
                      {"exact", metrics.bisection.exact},
                      {"bandwidth", metrics.bandwidth.weight},
                      {"bandwidth_unit", scenario.clock().physical() ? "GB/s" : "words/cycle"},
                      {"bandwidth_exact", metrics.bandwidth.exact}})},
      {"path_diversity", pair ? diversity_fields(*pair) : Field()},
      {"pair_throughput", pair ? Field(pair->throughput) : Field()},
      {"pair_bandwidth", pair ? Field(pair->bandwidth) : Field()},
      {"growth", measure_growth(topology, used)},
      {"wire_length", measure_wire_length(used)},
      {"control_signals",
       stages != nullptr && stages->is_two_by_two() ? Field(stages->signals()) : Field()},
      {"cost", Field::object(
                   {{"links", metrics.links},
                    {"crosspoints", metrics.crosspoints},
                    {"diameter_degree", std::int64_t{distances.diameter} * metrics.most_degree}})},
  });
}

std::string diversity_text(const Field& pair) {
  const Field& paths = pair["shortest_paths"];
  return fmt::format("{} from {} to {}, {} with no link in common",
                     paths.is_null()                     ? "over 1e308"
                     : paths.type() == Field::Type::real ? fmt::format("{:.3g}", paths.number())
                                                         : format_count(paths.integer()),
                     pair["src"].integer(), pair["dst"].integer(),
                     pair["disjoint_paths"].integer());
}

/// A metric's label and value, which is empty where it does not apply.
std::vector<std::pair<std::string, std::string>> metric_texts(const Field& fields) {
  const auto count = [&](std::string_view path) {
    return fields[path].is_null() ? "" : format_count(fields[path].integer());
  };
  const auto real = [&](std::string_view path) {
    return fields[path].is_null() ? "" : format_number(fields[path].number());
  };
  const bool has_pair = !fields["path_diversity"].is_null();
  const auto unless = [&](std::string_view exact, const char* mark) {
    return std::string(fields[exact].flag() ? "" : mark);
  };
  const bool regular = fields["degree.min"] == fields["degree.max"];
  return {
      {"topology", fields["description"].text()},
      {"nodes", count("nodes")},
      {"switches", count("switches")},
      {"links", count("links")},
      {"channels", count("channels")},
      {"degree", count("degree.min") + (regular ? "" : " to " + count("degree.max"))},
      {"diameter", unless("distances_exact", "at least ") + count("diameter")},
      {"switches crossed", fields["switches"].integer() == 0 ? "" : count("switches_crossed")},
      {"mean distance", unless("distances_exact", "about ") + real("mean_distance")},
      {"  with self", unless("distances_exact", "about ") + real("mean_distance_with_self")},
      {"connectivity", count("connectivity")},
      {"bisection width", unless("bisection.exact", "at most ") + count("bisection.width")},
      {"bisection bandwidth", unless("bisection.bandwidth_exact", "at most ") +
                                  format_number(fields["bisection.bandwidth"].number()) + " " +
                                  fields["bisection.bandwidth_unit"].text()},
      {"shortest paths", has_pair ? diversity_text(fields["path_diversity"]) : ""},
      {"pair throughput",
       has_pair ? fmt::format("{}, {} {}", counted(fields["pair_throughput"].integer(), "link"),
                              real("pair_bandwidth"), fields["bisection.bandwidth_unit"].text())
                : ""},
      {"growth", fields["growth"].is_null() ? "" : counted(fields["growth"].integer(), "node")},
      {"wire length", real("wire_length")},
      {"control signals", count("control_signals")},
      {"crosspoints", count("cost.crosspoints")},
      {"diameter x degree", unless("distances_exact", "at least ") + count("cost.diameter_degree")},
  };
}

/// A column for each network.
std::string metric_table(const std::vector<Field>& networks) {
  std::vector<std::vector<std::string>> rows;
  for (const Field& network : networks) {
    auto texts = metric_texts(network);
    if (networks.size() > 1) texts.emplace(texts.begin(), "config", network["config"].text());
    rows.resize(texts.size());
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (rows[i].empty()) rows[i].push_back(texts[i].first);
      rows[i].push_back(texts[i].second);
    }
  }
  std::erase_if(rows, [](const std::vector<std::string>& row) {
    return std::ranges::count(row, "") + 1 == std::ssize(row);
  });
  return format_table(rows);
}

/// How an exported graph starts.
std::string_view opening_of(GraphFormat format) {
  if (format == GraphFormat::csv) return "from,to,from_kind,to_kind,directed,class,*";
  if (format == GraphFormat::dot) return "*graph network {\n  \"*\" \\[kind=\"*\"];";
  return "<?xml *\n<graphml *\n  <key id=\"kind\" for=\"node\" *";
}

void export_to(const Value& path, const Scenario& scenario, const std::string& config, Log& log) {
  const GraphFormat format = graph_format(path.text(), path.place());
  protect_inputs(path.text(), config, scenario.findings().files);
  OutputFile file(path.text(), opening_of(format));
  const InterruptGuard guard({file.partial()});
  export_graph(scenario.topology(), format, scenario.clock().physical(),
               [&](std::string_view text) { file.write(text); });
  commit_export(file, path.text(), log);
}

class TopologyCommand final : public Command {
 public:
  std::vector<Argument> arguments() const override { return {kConfigs, kExportGraph, kFrom, kTo}; }

  Exit run(const Invocation& invocation) const override {
    std::vector<std::string> configs = invocation.texts(kConfigs);
    if (configs.empty()) configs.emplace_back();
    if (invocation.has(kExportGraph) && configs.size() > 1) {
      throw InputError(
          fmt::format("--export writes one network, but {} configs are given", configs.size()));
    }
    std::vector<Field> networks;
    for (const std::string& config : configs) {
      const Scenario scenario(invocation.config(config), invocation.registry(),
                              Scenario::Extent::topology);
      invocation.report(scenario.findings());
      if (invocation.has(kExportGraph))
        export_to(invocation.value(kExportGraph), scenario, config, invocation.log());
      networks.push_back(metric_fields(scenario, read_pair(invocation, scenario.topology())));
      if (configs.size() > 1) networks.back().set("config", config);
    }
    invocation.print(configs.size() == 1 ? networks.front()
                                         : Field::object({{"topologies", Field::list(networks)}}),
                     metric_table(networks));
    return Exit::done;
  }
};

}  // namespace

void register_topology_command(Registry& registry) {
  add_command<TopologyCommand>(registry, "topology",
                               "Measure a network's structure, or export its graph");
}

}  // namespace flitsim
