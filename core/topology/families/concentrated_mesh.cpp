#include "core/topology/families/concentrated_mesh.h"

#include <fmt/core.h>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/attachment.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

constexpr Option kRoutersAlong{"k", Option::Type::integer, Option::kRequired,
                               "routers along a dimension"};
constexpr Option kLengths{"lengths", Option::Type::flag, "true",
                          "a link takes a cycle for each node that it spans, and not 1 in all"};
/// A router has a square of this many by this many nodes.
constexpr std::uint32_t kTile = 2;

std::unique_ptr<Topology> make_concentrated_mesh(Options& options, const Setting& /*setting*/) {
  const std::uint32_t k = read_count(options[kRoutersAlong], 2);
  if (k % 2 != 0) options[kRoutersAlong].reject("an even number, so that express links pair up");
  const bool lengths = read_flag(options[kLengths]);
  const double routers = 1.0 * k * k;
  Wiring wiring(fmt::format("{0}x{0} concentrated mesh", k), options.place(), 4 * routers, routers,
                12 * routers);
  std::vector<LinkClass> classes{{"local", Duration{lengths ? kTile : 1}}};
  if (k > 2) classes.push_back({"express", Duration{lengths ? k : 1}});
  classes.push_back({kTerminal, Duration{1}});

  const std::uint32_t nodes = wiring.nodes();
  for (std::uint32_t at = 0; at < k * k; ++at) {
    for (const auto& [stride, across] : {std::pair(1U, k), std::pair(k, 1U)}) {
      const std::uint32_t express =
          at / across % k < k / 2 ? at + k / 2 * across : at - k / 2 * across;
      for (const bool down : {false, true}) {
        if (at / stride % k != (down ? 0 : k - 1)) {
          wiring.one_way(nodes + at, nodes + (down ? at - stride : at + stride));
        } else if (k > 2) {
          wiring.one_way(nodes + at, nodes + express, 1);
        }
      }
    }
  }
  for (std::uint32_t node = 0; node < nodes; ++node) {
    wiring.link(node, nodes + router_of_tile(node, k, kTile),
                static_cast<std::uint32_t>(classes.size() - 1));
  }
  std::unique_ptr<Topology> topology = wiring.finish("table");
  topology->link_classes = std::move(classes);
  topology->shape = {kTile * k, kTile * k};
  // The centres of equal cells of the chip, which has a length of 1 for each router.
  for (const std::uint32_t side : {kTile * k, k}) {
    const auto centre = [&](std::uint32_t cell) {
      return (static_cast<float>(cell) + 0.5F) * static_cast<float>(k) / static_cast<float>(side);
    };
    for (std::uint32_t at = 0; at < side * side; ++at) {
      topology->positions.push_back({centre(at % side), centre(at / side)});
    }
  }
  topology->views.emplace_back(Attachment(topology->graph));
  topology->views.emplace_back(ConcentratedMesh{k});
  return topology;
}

}  // namespace

void register_concentrated_mesh(Registry& registry) {
  registry.add<Topology>({"concentrated_mesh",
                          "a mesh with 2x2 nodes per router, and express links along its edges",
                          {kRoutersAlong, kLengths},
                          {"cmesh", "booksim_cmesh"}},
                         make_concentrated_mesh);
}

}  // namespace flitsim
