#include "core/topology/families/rail.h"

#include <fmt/core.h>

#include "core/registry.h"

namespace flitsim {
namespace {

constexpr Option kServers{"servers", Option::Type::integer, Option::kRequired,
                          "the number of servers"};
constexpr Option kGpus{"gpus", Option::Type::integer, "8", "the GPUs of a server, each with a NIC"};
constexpr Option kRailRadix{"radix", Option::Type::integer, "64",
                            "the ports of each switch between the servers"};
constexpr Option kOversubscription{"oversubscription", Option::Type::any, "1",
                                   "links down per link up at the leaves, such as 3 or 5:3"};

std::uint32_t groups_of(std::uint64_t count, std::uint32_t size) {
  return static_cast<std::uint32_t>((count + size - 1) / size);
}

/// The folded Clos network with the fewest levels for so many leaves. Its top has as few switches
/// as can take the links from below in equal shares.
SwitchTree clos_over(std::uint32_t leaves, SwitchTree::Level leaf, std::uint32_t radix) {
  SwitchTree tree{{{}, leaf}};
  std::uint32_t subtrees = leaves;
  for (; subtrees > radix; subtrees = groups_of(subtrees, radix / 2)) {
    tree.levels.push_back({.children = radix / 2, .parents = radix / 2});
  }
  if (subtrees == 1) return tree;
  SwitchTree::Level& below = tree.levels.back();
  below.width = radix / subtrees;
  while (below.parents % below.width != 0) below.width = below.width - 1;
  below.parents = below.parents / below.width;
  tree.levels.push_back({.children = subtrees});
  return tree;
}

std::unique_ptr<Topology> make_rail(Options& options, const Setting& /*setting*/) {
  Rails rails{.servers = read_count(options[kServers]), .gpus = read_count(options[kGpus])};
  const std::string description = fmt::format(
      "rail network of {} server{} with {} GPU{}", rails.servers, rails.servers == 1 ? "" : "s",
      std::uint32_t{rails.gpus}, rails.gpus == 1 ? "" : "s");
  const double nodes = 1.0 * rails.servers * rails.gpus;
  Wiring::require_nodes(description, options.place(), nodes);
  const std::uint32_t radix = read_count(options[kRailRadix], 4);
  const std::uint32_t up = read_ports_up(options[kOversubscription], radix);
  const std::uint32_t per_leaf = std::min(rails.servers, radix - up);
  const std::uint32_t leaves = groups_of(rails.servers, per_leaf) * rails.gpus;
  // With fewer servers than a leaf can take, it keeps the ratio by having fewer links up.
  rails.tree = clos_over(
      leaves,
      {.children = per_leaf, .parents = groups_of(std::uint64_t{per_leaf} * up, radix - up)},
      radix);

  Wiring wiring = rails.tree.lay_out(description, options.place(), nodes, leaves, rails.servers);
  const auto height = static_cast<std::uint32_t>(rails.tree.levels.size() - 1);
  // A single leaf has no links up, but a config may still give their times.
  const std::uint32_t scale_up_class = std::max(height, 2U);
  for (Node gpu; gpu.index < wiring.nodes(); ++gpu.index) {
    wiring.link(gpu.index, rails.first_scale_up() + gpu.index / rails.gpus, scale_up_class);
    wiring.link(gpu.index, wiring.nodes() + rails.nic_of(gpu) / per_leaf);
  }
  for (std::uint32_t level = 1; level < height; ++level) rails.tree.link_upwards(level, wiring);

  std::unique_ptr<Topology> topology = wiring.finish("nca");
  topology->link_classes = level_classes(scale_up_class);
  topology->link_classes.push_back({"scale_up"});
  topology->shape = {rails.gpus, rails.servers};
  std::vector<std::string> names = rails.tree.vertex_names();
  for (std::uint32_t server = 0; server < rails.servers; ++server) {
    names.push_back(fmt::format("scale_up{}", server));
  }
  topology->names = std::move(names);
  topology->views.emplace_back(std::move(rails));
  return topology;
}

}  // namespace

void register_rail(Registry& registry) {
  registry.add<Topology>({"rail",
                          "GPU servers with a scale-up switch each, and NICs in rails",
                          {kServers, kGpus, kRailRadix, kOversubscription}},
                         make_rail);
}

}  // namespace flitsim
