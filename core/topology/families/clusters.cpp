#include "core/topology/families/clusters.h"

#include <fmt/core.h>

#include "core/setting.h"
#include "core/topology/build.h"
#include "core/topology/concentration.h"
#include "core/topology/families/one_hop.h"
#include "core/topology/reach.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kOuter{"outer", Option::Type::component, Option::kRequired,
                        "the topology that joins the clusters"};
constexpr Option kInner{"inner", Option::Type::component, Option::kRequired,
                        "the topology of each cluster"};
constexpr Option kGateway{
    "gateway", Option::Type::node, Option::kOptional,
    "the inner node that has the outer links; by default node 0, or a crossbar's switch"};

std::shared_ptr<const Topology> build_part(Options& options, const Option& option,
                                           const Setting& setting) {
  Registry::Built<Topology> built;
  try {
    built = build_topology(options[option], setting);
  } catch (const CutNetwork& cut) {
    // Its pair is numbered within the part, so it must not pass for one of the whole network.
    throw InputError(cut.what());
  }
  if (!Living(*built.product).all()) {
    throw InputError(options[option].place(),
                     "the nodes of a part cannot die; give failed_switches beside 'inner' and "
                     "'outer', with the numbers of the whole network");
  }
  options.record(option, std::move(built.used));
  return std::move(built.product);
}

void rename(std::span<LinkClass> classes, const char* name) {
  for (LinkClass& link_class : classes) link_class.name = name;
}

void copy_channels(const Clusters& clusters, Wiring& wiring) {
  const Graph& inner = clusters.inner->graph;
  const Graph& outer = clusters.outer->graph;
  const std::vector<ChannelSpec> inner_channels = inner.specs();
  for (Vertex cluster; cluster.index < outer.nodes(); ++cluster.index) {
    for (ChannelSpec channel : inner_channels) {
      channel.from = clusters.vertex({cluster, channel.from});
      channel.to = clusters.vertex({cluster, channel.to});
      if (channel.medium != kNoMedium)
        channel.medium.index += outer.media() + cluster.index * inner.media();
      wiring.add(channel);
    }
  }
  for (ChannelSpec channel : outer.specs()) {
    channel.from = clusters.vertex({channel.from, clusters.gateway});
    channel.to = clusters.vertex({channel.to, clusters.gateway});
    channel.link_class += static_cast<std::uint32_t>(clusters.inner->link_classes.size());
    wiring.add(channel);
  }
}

std::unique_ptr<Topology> join(const Clusters& clusters, const std::string& description,
                               const Place& place) {
  const Graph& inner = clusters.inner->graph;
  const Graph& outer = clusters.outer->graph;
  const double count = outer.nodes();
  Wiring wiring(description, place, count * inner.nodes(),
                count * clusters.inner_switches() + outer.vertices() - count,
                count * inner.channels() + outer.channels());
  copy_channels(clusters, wiring);

  std::unique_ptr<Topology> topology = wiring.finish("hierarchical");
  std::vector<LinkClass>& classes = topology->link_classes;
  classes = clusters.inner->link_classes;
  rename(classes, "local");
  classes.insert(classes.end(), clusters.outer->link_classes.begin(),
                 clusters.outer->link_classes.end());
  rename(std::span(classes).last(clusters.outer->link_classes.size()), "global");
  for (const Topology* part : {clusters.inner.get(), clusters.outer.get()}) {
    topology->shape.insert(topology->shape.end(), part->shape.begin(), part->shape.end());
    if (part->shape.empty()) topology->shape.push_back(part->graph.nodes());
  }
  topology->views.emplace_back(clusters);
  return topology;
}

bool is_plain_crossbar(const Topology& topology) {
  const auto* one_hop = topology.view<OneHop>();
  return one_hop != nullptr && one_hop->hub && !topology.graph.is_node(*one_hop->hub) &&
         topology.graph.media() == 0;
}

std::unique_ptr<Topology> make_clusters(Options& options, const Setting& setting) {
  Clusters clusters{build_part(options, kOuter, setting), build_part(options, kInner, setting)};
  const Topology& inner = *clusters.inner;
  const Graph& outer = clusters.outer->graph;
  const std::string description =
      fmt::format("{} of clusters ({})", clusters.outer->description, inner.description);
  if (options.has(kGateway)) {
    clusters.gateway = read_node(options[kGateway], inner);
  } else if (is_plain_crossbar(inner) && outer.vertices() == outer.nodes()) {
    std::unique_ptr<Topology> topology =
        concentrate(clusters.outer, inner.graph.nodes(), options.place());
    topology->description = description;
    rename(topology->link_classes, "global");
    topology->link_classes.back() = inner.link_classes.front();
    topology->link_classes.back().name = "local";
    return topology;
  }
  return join(clusters, description, options.place());
}

}  // namespace

void register_clusters(Registry& registry) {
  registry.add<Topology>({"clusters",
                          "each node of one topology becomes a copy of another",
                          {kOuter, kInner, kGateway}},
                         make_clusters);
}

}  // namespace flitsim
