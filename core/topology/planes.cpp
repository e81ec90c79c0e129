#include "core/topology/planes.h"

#include <fmt/core.h>

#include "core/registry.h"
#include "core/topology/build.h"
#include "core/topology/cluster_links.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kPlaneCount{"count", Option::Type::integer, Option::kRequired,
                             "the number of planes"};
constexpr Option kBase{"base", Option::Type::component, Option::kRequired,
                       "the topology of each plane, whose nodes hang off switches"};

std::unique_ptr<Topology> make_planes(Options& options, const Setting& setting) {
  auto [built, used] = build_topology(options[kBase], setting);
  options.record(kBase, std::move(used));
  const Planes planes{std::move(built), read_count(options[kPlaneCount])};
  const Topology& base = *planes.base;
  const Graph& graph = base.graph;
  if (graph.has_failures()) {
    options[kBase].reject("a network without failures; name those beside 'count'");
  }
  for (Node node; node.index < graph.nodes(); ++node.index) {
    if (graph.hangs_off_switch(node)) continue;
    options[kBase].reject("a network whose nodes hang off switches, as with 'terminals: true'");
  }

  const double count = planes.count;
  Wiring wiring(fmt::format("{} in {} planes", base.description, planes.count), options.place(),
                graph.nodes(), count * planes.switches_per_plane(), count * graph.channels());
  const std::vector<ChannelSpec> channels = graph.specs();
  std::vector<std::string> names;
  for (std::uint32_t plane = 0; plane < planes.count; ++plane) {
    for (ChannelSpec channel : channels) {
      for (Vertex* end : {&channel.from, &channel.to}) {
        if (!graph.is_node(*end)) end->index += plane * planes.switches_per_plane();
      }
      if (channel.medium != kNoMedium) channel.medium.index += plane * graph.media();
      wiring.add(channel);
    }
    for (Vertex at{plane == 0 ? 0 : graph.nodes()}; at.index < base.names.size(); ++at.index) {
      const std::string& name = base.names[at.index];
      names.push_back(graph.is_node(at) ? name : fmt::format("{}/{}", name, plane));
    }
  }
  std::unique_ptr<Topology> topology = wiring.finish(base.default_routing);
  topology->link_classes = base.link_classes;
  topology->shape = base.shape;
  topology->names = std::move(names);
  if (base.bisection) topology->bisection = *base.bisection * planes.count;
  if (const auto* links = base.view<ClusterLinks>()) topology->views.emplace_back(*links);
  topology->views.emplace_back(planes);
  return topology;
}

}  // namespace

void register_planes(Registry& registry) {
  registry.add<Topology>({"planes",
                          "several copies of a network, to each of which every node is linked",
                          {kPlaneCount, kBase},
                          {"subnets"}},
                         make_planes);
}

}  // namespace flitsim
