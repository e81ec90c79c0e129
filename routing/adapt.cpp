#include "routing/adapt.h"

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
  return name == "table" || name == "source" || name == "up_down";
}

}  // namespace

Registry::Built<Routing> build_on_structure(const Value& spec, const Routing::Context& context) {
  const Registry& registry = context.setting.registry;
  const Topology& topology = context.topology;
  const Value named = spec.is_null() ? Value::scalar(topology.default_routing, spec.place()) : spec;
  const std::string_view name = registry.find(Routing::kKind, named).info.name;
  if (!wants_whole_graph(name, topology)) {
    if (topology.view<Planes>() != nullptr) return build_across_planes(named, context);
    if (topology.view<Concentration>() != nullptr) return build_concentrated(named, context);
    if (topology.view<Clusters>() != nullptr && name != "hierarchical")
      return build_clustered(named, context);
  }
  return registry.build<Routing>(named, context);
}

}  // namespace flitsim
