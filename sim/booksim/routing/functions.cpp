#include "sim/booksim/routing/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/registry.h"
#include "core/setting.h"
#include "core/topology/attachment.h"
#include "core/topology/families/concentrated_mesh.h"
#include "core/topology/families/switch_tree.h"
#include "core/topology/grid.h"
#include "routing/algorithms/lattice.h"
#include "routing/algorithms/require_view.h"
#include "sim/booksim/networks/groups.h"
#include "sim/booksim/translation.h"

namespace flitsim::booksim {
namespace {

constexpr Option kFunction{"function", Option::Type::text, Option::kRequired,
                           "BookSim's routing_function for this topology"};
constexpr Option kRanked{"ranked", Option::Type::flag, "true",
                         "min_adapt takes an escape VC only when no other is free"};

struct Function {
  std::string_view family;
  std::string_view name;
  /// As YAML. Empty if only the routing `booksim` makes the same choices.
  std::string_view routing = {};
};

constexpr auto kFunctions = std::to_array<Function>({
    {"mesh", "dor", "type: dimension_order"},
    {"mesh", "dim_order", "type: dimension_order"},
    {"mesh", "xy_yx", "{type: o1turn, overlap_vcs: true}"},
    {"mesh", "adaptive_xy_yx", "{type: o1turn, adaptive: true, overlap_vcs: true}"},
    {"mesh", "romm", "{type: romm, overlap_vcs: true}"},
    {"mesh", "valiant", "{type: valiant, via: router, overlap_vcs: true}"},
    {"mesh", "min_adapt"},
    {"torus", "dim_order", "{type: dimension_order, partition: by_coordinate, overlap_vcs: true}"},
    {"torus", "dim_order_bal", "{type: dimension_order, partition: balanced, overlap_vcs: true}"},
    {"torus", "valiant", "{type: valiant, via: router, overlap_vcs: true}"},
    {"torus", "min_adapt"},
    {"fly", "dest_tag", "type: destination_tag"},
    {"fattree", "nca", "type: nca"},
    {"fattree", "anca", "type: anca"},
    {"cmesh", "dor", "type: dimension_order"},
    {"cmesh", "dor_no_express", "{type: dimension_order, express: false}"},
    {"cmesh", "xy_yx", "{type: o1turn, overlap_vcs: true}"},
    {"cmesh", "xy_yx_no_express", "{type: o1turn, express: false, overlap_vcs: true}"},
    {"flatfly", "ran_min", "type: dimension_order"},
    {"flatfly", "xyyx", "{type: o1turn, overlap_vcs: true}"},
    {"flatfly", "adaptive_xyyx", "{type: o1turn, adaptive: true, overlap_vcs: true}"},
    {"flatfly", "valiant", "{type: valiant, via: router_until_met, overlap_vcs: true}"},
    {"flatfly", "ugal", "{type: ugal, threshold: 2, overlap_vcs: true}"},
    {"dragonflynew", "min"},
    {"dragonflynew", "ugal"},
    {"anynet", "min"},
});

/// BookSim's name for the topology.
std::string_view family_of(const Topology& topology, const Place& place) {
  if (const auto* grid = topology.view<Grid>()) {
    return grid->wrap() == Grid::Wrap::none ? "mesh" : "torus";
  }
  if (topology.view<SwitchTree>() != nullptr) return "fattree";
  if (topology.view<ConcentratedMesh>() != nullptr) return "cmesh";
  if (topology.view<Groups>() != nullptr) return "dragonflynew";
  if (const auto* attachment = topology.view<Attachment>()) {
    return attachment->hyperx ? "flatfly" : "anynet";
  }
  refuse_topology(topology, "booksim", "one of the topologies that BookSim has", place);
}

std::unique_ptr<Routing> make_function(Options& options, const Routing::Context& context) {
  const Value& function = options[kFunction];
  const Topology& topology = context.topology;
  const std::string_view family = family_of(topology, options.place());
  const auto build = [&](const Value& spec) {
    return context.setting.registry.build<Routing>(spec, context).product;
  };
  const Value routing = routing_of(family, function);
  if (routing.find(kFunction.name) == nullptr) return build(routing);
  if (const auto* grid = topology.view<Grid>()) {
    return make_min_adapt(build(routing_of(family, derived("dim_order", function))), *grid,
                          read_flag(options[kRanked]));
  }
  if (const auto* groups = topology.view<Groups>()) {
    return make_group_routing(*groups, context.vcs, function.text() == "ugal");
  }
  return with_terminals(make_shortest(topology, function.place()), topology);
}

}  // namespace

Value routing_of(std::string_view family, const Value& function) {
  std::vector<std::string> names;
  std::vector<std::string_view> routings;
  for (const Function& known : kFunctions) {
    if (known.family != family) continue;
    names.emplace_back(known.name);
    routings.push_back(known.routing);
  }
  const std::string text(
      routings[choose(function, names, fmt::format("a routing function for {}", family))]);
  if (text.empty()) return component("booksim", function, {{"function", function}});
  const Value parsed = parse_yaml(text, "routing_function");
  Value routing = Value::map(function.place());
  for (const auto& [key, value] : parsed.entries()) {
    routing.append(key, derived(value.text(), function));
  }
  return routing;
}

}  // namespace flitsim::booksim

namespace flitsim {

void register_functions(Registry& registry) {
  registry.add<Routing>({"booksim",
                         "a routing function of BookSim, with its ties and its VCs",
                         {booksim::kFunction, booksim::kRanked}},
                        booksim::make_function);
}

}  // namespace flitsim
