#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/topology/families/multistage.h"
#include "core/topology/grid.h"
#include "core/topology/living.h"
#include "routing/analysis/multicast_paths.h"
#include "sim/cli/command.h"
#include "sim/cli/destinations.h"
#include "sim/config/scenario.h"
#include "sim/output/output_file.h"
#include "sim/output/routing_table.h"
#include "sim/output/text.h"

namespace flitsim {
namespace {

constexpr Argument kSource{"SRC", "", "The source: a number, coordinates (2,1), binary or a name"};
constexpr Argument kDestination{"DST", "", "The destination; several, or 'all', for a multicast",
                                Argument::Count::any};
constexpr Argument kExportTable{"--export", "FILE.csv", "Write the whole routing table instead"};

/// Such as "east", on a 2-D grid. Elsewhere, the class of the link.
std::string name_of_hop(const Topology& topology, Vertex from, Channel channel) {
  const Graph& graph = topology.graph;
  const Grid* grid = topology.view<Grid>();
  if (grid == nullptr || grid->dimensions() != 2) {
    return topology.link_classes[graph.link_class(channel)].name;
  }
  const Grid::Offset offset = grid->offset(from, graph.target(channel));
  const int step = offset.x + offset.y;
  const bool up = step == 1 || step < -1;
  if (offset.x != 0) return up ? "east" : "west";
  return up ? "north" : "south";
}

/// One pair's path, ready to print.
class PathReport {
 public:
  PathReport(const Scenario& scenario, Node source, Node destination)
      : scenario_(scenario),
        topology_(scenario.topology()),
        trace_(trace_route(topology_, scenario.routing(), source, destination)),
        path_(vertices_along(topology_.graph, source, channels_of(trace_))) {
    const Multistage* stages = topology_.view<Multistage>();
    const auto is_node = [&](Vertex vertex) { return topology_.graph.is_node(vertex); };
    if (stages == nullptr || std::ranges::count_if(path_, is_node) != 2) return;
    // Switches are numbered stage by stage, so these come in the path's order.
    for (const auto& [at, state] : stages->states({&path_, 1})) settings_.push_back(state);
    if (stages->is_omega) {
      tag_ = fmt::format("{:0{}b}", source.index ^ destination.index, stages->stages.size());
    }
  }

  Field fields() const {
    Field path = Field::list();
    Field names = topology_.names.empty() ? Field() : Field::list();
    for (const Vertex vertex : path_) {
      path.push(vertex.index);
      if (!names.is_null()) names.push(topology_.names[vertex.index]);
    }
    return Field::object(
        {{"path", path},
         {"hops", trace_.steps.size()},
         {"names", names},
         {"only_path", !trace_.has_alternatives},
         {"switches",
          settings_.empty() ? Field() : Field::list({settings_.begin(), settings_.end()})},
         {"xor_tag", tag_}});
  }

  std::string text() const {
    const std::size_t hops = trace_.steps.size();
    std::string text =
        fmt::format("{} to {} on the {}, routing {}: {}\n\n", describe(path_.front(), topology_),
                    describe(path_.back(), topology_), topology_.description,
                    scenario_.used().find("routing")->find("type")->text(),
                    counted(std::ssize(trace_.steps), "hop"));
    text += hops == 0 ? "The message does not leave its node.\n" : format_table(rows(), "r", 2);
    if (tag_) text += fmt::format("\nXOR tag: {}\n", *tag_);
    if (trace_.has_alternatives) text += "\nThe routing has other paths for this pair too.\n";
    return text;
  }

 private:
  std::vector<std::vector<std::string>> rows() const {
    const bool has_classes = scenario_.routing().vc_classes() > 1;
    std::vector<std::vector<std::string>> rows = {{"hop", "from", "to", "link"}};
    if (has_classes) rows.back().emplace_back("VC class");
    if (!settings_.empty()) rows.back().emplace_back("switch");
    for (std::size_t hop = 0; hop < trace_.steps.size(); ++hop) {
      const auto [channel, vc_class] = trace_.steps[hop];
      rows.push_back({std::to_string(hop + 1), describe(path_[hop], topology_),
                      describe(path_[hop + 1], topology_),
                      name_of_hop(topology_, path_[hop], channel)});
      if (has_classes) rows.back().push_back(vc_class == kAnyVc ? "any" : std::to_string(vc_class));
      if (hop < settings_.size()) rows.back().emplace_back(settings_[hop]);
    }
    return rows;
  }

  const Scenario& scenario_;
  const Topology& topology_;
  Trace trace_;
  std::vector<Vertex> path_;
  /// Of the 2x2 switches on the path.
  std::vector<std::string_view> settings_;
  std::optional<std::string> tag_;
};

/// The tree along which the routers copy one message to several nodes.
class TreeReport {
 public:
  TreeReport(const Scenario& scenario, Node source, const std::vector<Node>& group)
      : topology_(scenario.topology()) {
    for (const auto& channels : multicast_paths(topology_, scenario.routing(), source, group)) {
      paths_.push_back(vertices_along(topology_.graph, source, channels));
      links_.insert(channels.begin(), channels.end());
    }
    if (const auto* stages = topology_.view<Multistage>()) states_ = stages->states(paths_);
  }

  Field fields() const {
    Field paths = Field::list();
    for (const std::vector<Vertex>& path : paths_) {
      Field numbers = Field::list();
      for (const Vertex vertex : path) numbers.push(vertex.index);
      paths.push(std::move(numbers));
    }
    Field switches = states_.empty() ? Field() : Field::list();
    for (const auto& [at, state] : states_) {
      switches.push(Field::object({{"switch", at.index}, {"state", state}}));
    }
    return Field::object({{"paths", paths}, {"links", links_.size()}, {"switches", switches}});
  }

  std::string text() const {
    std::string text = fmt::format("{} to {} on the {}, by a tree of {}\n\n",
                                   describe(paths_.front().front(), topology_),
                                   counted(std::ssize(paths_), "node"), topology_.description,
                                   counted(std::ssize(links_), "link"));
    for (const std::vector<Vertex>& path : paths_) {
      for (std::size_t hop = 0; hop < path.size(); ++hop) {
        text += (hop == 0 ? "  " : " -> ") + describe(path[hop], topology_);
      }
      text += '\n';
    }
    std::vector<std::vector<std::string>> rows;
    rows.reserve(states_.size());
    for (const auto& [at, state] : states_) {
      rows.push_back({describe(at, topology_), std::string(state)});
    }
    return rows.empty() ? text : text + "\n" + format_table(rows, "", 2);
  }

 private:
  const Topology& topology_;
  std::vector<std::vector<Vertex>> paths_;
  std::set<Channel> links_;
  std::map<Vertex, std::string_view> states_;
};

class RouteCommand final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kSource, kDestination, kExportTable};
  }

  Exit run(const Invocation& invocation) const override {
    if (invocation.has(kExportTable) ? invocation.has(kSource) : !invocation.has(kDestination)) {
      throw InputError(
          "route takes either two nodes, as in 'flitsim route CONFIG SRC DST', or --export "
          "FILE.csv");
    }
    const Scenario scenario(invocation.config(), invocation.registry(), Scenario::Extent::network);
    invocation.report(scenario.findings());
    const Topology& topology = scenario.topology();
    if (invocation.has(kExportTable)) {
      const std::string file = invocation.text(kExportTable);
      protect_inputs(file, invocation.text(kConfigArgument), scenario.findings().files);
      const std::int64_t rows = write_routing_table(file, topology, scenario.routing());
      invocation.print(Field::object({{"file", file}, {"rows", rows}}),
                       fmt::format("Wrote {} rows to {}\n", format_count(rows), file));
      return Exit::done;
    }
    const Node source = read_living_node(invocation.value(kSource), topology);
    const std::vector<Node> group = read_destinations(
        invocation.texts(kDestination), invocation.value(kDestination).place(), topology);
    if (group.size() == 1) {
      const PathReport report(scenario, source, group.front());
      invocation.print(report.fields(), report.text());
    } else {
      const TreeReport report(scenario, source, group);
      invocation.print(report.fields(), report.text());
    }
    return Exit::done;
  }
};

}  // namespace

void register_route_command(Registry& registry) {
  add_command<RouteCommand>(registry, "route",
                            "Show the path of a message, or export the routing table");
}

}  // namespace flitsim
