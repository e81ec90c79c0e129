#include "routing/adapters/adapt.h"

#include "core/setting.h"
#include "core/topology/clusters.h"
#include "core/topology/concentration.h"
#include "core/topology/planes.h"

namespace flitsim {
namespace {

/// These work on any graph, and must see all of it: their files name its vertices, or they go round
/// its failures. Valiant's detour is among the switches of an intact concentrated network.
bool wants_whole_graph(std::string_view name, const Topology& topology) {
  if (name == "valiant")
    return topology.graph.has_failures() || topology.view<Clusters>() != nullptr;
  if (name == "adaptive") return topology.graph.has_failures();
  return name == "table" || name == "source" || name == "up_down" || name == "fault_tolerant";
}

}  // namespace

Registry::Built<Routing> build_on_structure(const Value& spec, const Routing::Context& context) {
  const Registry& registry = context.setting.registry;
  const Topology& topology = context.topology;
  if (spec.is_null() || (spec.is_map() && spec.find("type") == nullptr)) {
    // This lets `--set routing.dateline=false` reach the default.
    Value usual = spec.is_map() ? spec : Value::map(spec.place());
    const bool table = usual.find("file") != nullptr;
    usual.set("type", Value::scalar(table ? "table" : topology.default_routing, spec.place()));
    return build_fault_tolerant(usual, context);
  }
  const std::string_view name = registry.find(Routing::kKind, spec).info.name;
  if (!wants_whole_graph(name, topology)) {
    if (topology.view<Planes>() != nullptr) return build_across_planes(spec, context);
    if (topology.view<Concentration>() != nullptr) return build_concentrated(spec, context);
    if (topology.view<Clusters>() != nullptr && name != "hierarchical")
      return build_clustered(spec, context);
  }
  return registry.build<Routing>(spec, context);
}

}  // namespace flitsim
