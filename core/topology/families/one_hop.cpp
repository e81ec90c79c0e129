#include "core/topology/families/one_hop.h"

#include <fmt/core.h>

#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kBuses{"buses", Option::Type::integer, "1", "how many buses join all the nodes"};

void join_all_pairs(Wiring& wiring, Medium medium) {
  for (Node from; from.index < wiring.nodes(); ++from.index) {
    for (Node to; to.index < wiring.nodes(); ++to.index) {
      if (from != to) wiring.add({from, to, 0, medium});
    }
  }
}

std::unique_ptr<Topology> finish(const Wiring& wiring, std::optional<Vertex> hub,
                                 std::int64_t bisection) {
  std::unique_ptr<Topology> topology = wiring.finish("direct");
  topology->bisection = bisection;
  topology->views.emplace_back(OneHop{hub});
  return topology;
}

std::unique_ptr<Topology> make_complete(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount]);
  Wiring wiring(fmt::format("{}-node complete network", nodes), options.place(), nodes, 0,
                nodes * (nodes - 1.0));
  join_all_pairs(wiring, kNoMedium);
  return finish(wiring, std::nullopt, std::int64_t{nodes / 2} * (nodes - nodes / 2));
}

std::unique_ptr<Topology> make_bus(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount], 2);
  const std::uint32_t buses = read_count(options[kBuses]);
  Wiring wiring(buses == 1 ? fmt::format("{}-node bus", nodes)
                           : fmt::format("{}-node network of {} buses", nodes, buses),
                options.place(), nodes, 0, nodes * (nodes - 1.0) * buses);
  for (Medium bus; bus.index < buses; ++bus.index) join_all_pairs(wiring, bus);
  return finish(wiring, std::nullopt, buses);
}

std::unique_ptr<Topology> make_star(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount]);
  Wiring wiring(fmt::format("{}-node star", nodes), options.place(), nodes, 0, 2.0 * nodes);
  for (std::uint32_t leaf = 1; leaf < nodes; ++leaf) wiring.link(0, leaf);
  return finish(wiring, Vertex{0}, nodes / 2);
}

std::unique_ptr<Topology> make_crossbar(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount]);
  Wiring wiring(fmt::format("{}-node crossbar", nodes), options.place(), nodes, 1, 2.0 * nodes);
  for (std::uint32_t node = 0; node < nodes; ++node) wiring.link(node, nodes);
  std::unique_ptr<Topology> topology = finish(wiring, Vertex{nodes}, nodes / 2);
  topology->link_classes = level_classes(1);
  return topology;
}

}  // namespace

void register_one_hop(Registry& registry) {
  registry.add<Topology>(
      {"complete", "a link between every two nodes", {kNodeCount}, {"fully_connected"}},
      make_complete);
  registry.add<Topology>(
      {"bus", "shared media that carry one transfer at a time", {kNodeCount, kBuses}}, make_bus);
  registry.add<Topology>({"star", "node 0 is linked to every other node", {kNodeCount}}, make_star);
  registry.add<Topology>({"crossbar", "every node on one switch", {kNodeCount}}, make_crossbar);
}

}  // namespace flitsim
