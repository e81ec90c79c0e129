#include "core/topology/families/chordal_ring.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kChords{"chords", Option::Type::list, Option::kRequired,
                         "every node is also linked to the nodes this far round, such as [8]"};

/// Lengths are at most half the ring. Links of length 1 are `local`, and the others `global`.
std::unique_ptr<Topology> ring_with_chords(std::string description, const Place& place,
                                           std::uint32_t nodes,
                                           const std::set<std::uint32_t>& lengths) {
  ChordalRing ring;
  for (const std::uint32_t length : lengths) {
    ring.steps.push_back(static_cast<std::int32_t>(length));
    if (2 * length != nodes) ring.steps.push_back(-ring.steps.back());
  }
  Wiring wiring(std::move(description), place, nodes, 0,
                1.0 * nodes * static_cast<double>(ring.steps.size()));
  for (std::uint32_t node = 0; node < nodes; ++node) {
    for (const std::int32_t step : ring.steps) {
      wiring.one_way(node, (node + nodes + step) % nodes, step == 1 || step == -1 ? 0 : 1);
    }
  }
  std::unique_ptr<Topology> topology = wiring.finish("chord_order");
  topology->link_classes = {{"local"}, {"global"}};
  topology->shape = {nodes};
  topology->views.emplace_back(std::move(ring));
  return topology;
}

std::unique_ptr<Topology> make_chordal_ring(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount], 3);
  std::set<std::uint32_t> lengths = {1};
  for (const Value& chord : read_list(options[kChords])) {
    const auto length = static_cast<std::uint32_t>(read_integer(chord, 1, nodes - 1));
    lengths.insert(std::min(length, nodes - length));
  }
  return ring_with_chords(fmt::format("{}-node chordal ring", nodes), options.place(), nodes,
                          lengths);
}

std::unique_ptr<Topology> make_pm2i(Options& options, const Setting& /*setting*/) {
  const std::uint32_t nodes = read_count(options[kNodeCount], 2);
  std::set<std::uint32_t> lengths;
  for (std::uint32_t length = 1; length < nodes; length *= 2)
    lengths.insert(std::min(length, nodes - length));
  return ring_with_chords(fmt::format("{}-node PM2I network", nodes), options.place(), nodes,
                          lengths);
}

}  // namespace

void register_chordal_ring(Registry& registry) {
  registry.add<Topology>(
      {"chordal_ring", "a ring with chords of fixed lengths", {kNodeCount, kChords}},
      make_chordal_ring);
  registry.add<Topology>({"pm2i",
                          "node n is linked to n plus and minus every power of 2",
                          {kNodeCount},
                          {"barrel_shifter"}},
                         make_pm2i);
}

}  // namespace flitsim
