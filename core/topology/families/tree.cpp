#include "core/topology/families/tree.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kTreeArity{"arity", Option::Type::integer, "2", "the children of each inner node"};
constexpr Option kTreeHeight{"height", Option::Type::integer, Option::kRequired,
                             "the links between the root and a leaf"};
constexpr Option kRings{"rings", Option::Type::text, "none",
                        "none; half joins each set of siblings in a ring; full joins each level; "
                        "cousins joins neighbours with different parents"};

enum class Rings : std::uint8_t { none, half, full, cousins };

void join_ring(Wiring& wiring, std::uint32_t first, std::uint32_t count, std::uint32_t link_class) {
  for (std::uint32_t i = 0; i < (count == 2 ? 1 : count); ++i) {
    wiring.link(first + i, first + (i + 1) % count, link_class);
  }
}

std::unique_ptr<Topology> make_tree(Options& options, const Setting& /*setting*/) {
  const std::uint32_t arity = read_count(options[kTreeArity], 2);
  const std::uint32_t height = read_count(options[kTreeHeight], 0);
  const auto rings =
      static_cast<Rings>(read_choice(options[kRings], {"none", "half", "full", "cousins"}));
  const double nodes = (std::pow(arity, height + 1) - 1) / (arity - 1);
  constexpr std::array kWith{"", " with half rings", " with full rings", " with linked cousins"};
  Wiring wiring(fmt::format("{}-ary tree of height {}{}", arity, height,
                            kWith.at(static_cast<std::size_t>(rings))),
                options.place(), nodes, 0, (rings == Rings::none ? 2 : 4) * nodes);
  std::uint32_t first = 1;
  std::uint32_t width = arity;
  for (std::uint32_t level = height; level-- > 0; first += width, width *= arity) {
    for (std::uint32_t node = first; node < first + width; ++node)
      wiring.link(node, (node - 1) / arity, level);
    if (rings == Rings::cousins) {
      for (std::uint32_t node = first + arity; node < first + width; node += arity)
        wiring.link(node - 1, node, height);
    }
    if (rings == Rings::none || rings == Rings::cousins) continue;
    const std::uint32_t size = rings == Rings::half ? arity : width;
    for (std::uint32_t node = first; node < first + width; node += size)
      join_ring(wiring, node, size, height);
  }
  // Shortest paths over links between families have no simple rule.
  const bool joins_families = rings == Rings::full || rings == Rings::cousins;
  std::unique_ptr<Topology> topology = wiring.finish(joins_families ? "table" : "nca");
  topology->link_classes.clear();
  for (std::uint32_t level = 0; level < height; ++level)
    topology->link_classes.push_back({fmt::format("level_{}", level)});
  if (rings != Rings::none || height == 0) topology->link_classes.push_back({"ring"});
  if (arity == 2 && height > 0 && !joins_families)
    topology->bisection = rings == Rings::half ? 2 : 1;
  topology->views.emplace_back(Tree{arity});
  return topology;
}

}  // namespace

void register_tree(Registry& registry) {
  registry.add<Topology>(
      {"tree", "a tree whose every vertex is a node", {kTreeArity, kTreeHeight, kRings}},
      make_tree);
}

}  // namespace flitsim
