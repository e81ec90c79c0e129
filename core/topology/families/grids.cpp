// The grid family: line, ring, mesh, torus and hypercube.

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/read.h"
#include "core/registry.h"
#include "core/setting.h"
#include "core/topology/families/twisted_torus.h"
#include "core/topology/grid.h"
#include "core/topology/wiring.h"

namespace flitsim {
namespace {

using Extents = std::vector<std::uint32_t>;

constexpr Option kDims{"dims", Option::Type::list, Option::kRequired,
                       "the size of each dimension, such as [8, 8]"};
constexpr Option kDimension{"dimension", Option::Type::integer, Option::kRequired,
                            "the number of dimensions; there are 2^dimension nodes"};
constexpr Option kUnidirectional{"unidirectional", Option::Type::flag, "false",
                                 "links lead only towards higher coordinates"};
constexpr Option kDoubled{"doubled", Option::Type::flag, Option::kOptional,
                          "a dimension of size 2 has its wrap-around link too, beside the other"};
constexpr Option kTwisted{"twisted", Option::Type::flag, Option::kOptional,
                          "with sizes of k and 2k: wrapping round a short dimension also moves "
                          "half-way round the long ones"};

std::size_t count_channels(const Grid& grid) {
  std::size_t count = 0;
  for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
    const std::size_t extent = grid.extent(dimension);
    const std::size_t ways = grid.wrap() == Grid::Wrap::one_way ? 1 : 2;
    count += grid.nodes() / extent * (grid.is_ring(dimension) ? ways * extent : 2 * (extent - 1));
  }
  return count;
}

void wire_grid(const Grid& grid, Wiring& wiring) {
  for (Node node; node.index < grid.nodes(); ++node.index) {
    for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
      const std::uint32_t at = grid.coordinate(node, dimension);
      const std::uint32_t last = grid.extent(dimension) - 1;
      const auto link_to = [&](std::uint32_t to) {
        wiring.one_way(node.index, node.index + (to - at) * grid.stride(dimension), dimension);
      };
      if (grid.is_ring(dimension)) {
        link_to(at == last ? 0 : at + 1);
        if (grid.wrap() == Grid::Wrap::both_ways) link_to(at == 0 ? last : at - 1);
      } else {
        if (at < last) link_to(at + 1);
        if (at > 0) link_to(at - 1);
      }
    }
  }
}

/// Gives each dimension of size 2 a second link. Its ports follow those that `Grid` numbers.
void double_pairs(Topology& topology, const Extents& extents) {
  std::vector<ChannelSpec> channels = topology.graph.specs();
  for (const ChannelSpec& channel : topology.graph.specs()) {
    if (extents[channel.link_class] == 2) channels.push_back(channel);
  }
  if (channels.size() == topology.graph.channels()) return;
  topology.graph = Graph(topology.graph.nodes(), 0, channels);
  if (topology.bisection && std::ranges::max(extents) == 2) {
    *topology.bisection *= 2;
  } else if (std::ranges::max(extents) % 2 != 0) {
    topology.bisection.reset();
  }
}

/// The best cut crosses the longest dimension. If that is odd, its middle slice is cut in turn.
std::optional<std::int64_t> bisection_of(const Grid& grid) {
  Extents extents(grid.extents().begin(), grid.extents().end());
  std::erase(extents, 1);
  std::ranges::sort(extents, std::greater{});
  std::int64_t slice = grid.nodes();
  std::int64_t width = 0;
  for (const std::uint32_t extent : extents) {
    const bool wraps = grid.wrap() != Grid::Wrap::none;
    // The result is known for products of paths and for products of rings, not for a mixture.
    if (wraps && extents.front() % 2 == 1 && extents.back() == 2) return std::nullopt;
    slice /= extent;
    width += wraps && extent > 2 ? 2 * slice : slice;
    if (extent % 2 == 0) break;
  }
  return width;
}

std::unique_ptr<Topology> make_grid(const Options& options, const Extents& extents, Grid::Wrap wrap,
                                    const std::string& name,
                                    std::string routing = "dimension_order") {
  Grid grid(extents, wrap);
  Wiring wiring((wrap == Grid::Wrap::one_way ? "one-way " : "") + name, options.place(),
                grid.nodes(), 0, static_cast<double>(count_channels(grid)));
  wire_grid(grid, wiring);
  std::unique_ptr<Topology> topology = wiring.finish(std::move(routing));
  topology->link_classes.clear();
  for (std::size_t dimension = 0; dimension < extents.size(); ++dimension) {
    topology->link_classes.push_back({fmt::format("dim_{}", dimension)});
  }
  topology->shape = extents;
  topology->bisection = bisection_of(grid);
  topology->views.emplace_back(std::move(grid));
  return topology;
}

Grid::Wrap read_wrap(const Options& options) {
  return read_flag(options[kUnidirectional]) ? Grid::Wrap::one_way : Grid::Wrap::both_ways;
}

std::string name_of(const Extents& extents, std::string_view family) {
  return fmt::format("{}{} {}", show_dims(extents), extents.size() == 1 ? "-node" : "", family);
}

std::unique_ptr<Topology> make_line(Options& options, const Setting& /*setting*/) {
  const Extents extents{read_count(options[kNodeCount])};
  return make_grid(options, extents, Grid::Wrap::none, name_of(extents, "line"));
}

std::unique_ptr<Topology> make_ring(Options& options, const Setting& /*setting*/) {
  const Extents extents{read_count(options[kNodeCount])};
  return make_grid(options, extents, read_wrap(options), name_of(extents, "ring"));
}

std::unique_ptr<Topology> make_mesh(Options& options, const Setting& /*setting*/) {
  const Extents extents = read_dims(options[kDims]);
  return make_grid(options, extents, Grid::Wrap::none, name_of(extents, "mesh"),
                   extents.size() == 2 ? "xy" : "dimension_order");
}

std::unique_ptr<Topology> make_torus(Options& options, const Setting& /*setting*/) {
  const Extents extents = read_dims(options[kDims]);
  if (options.has(kTwisted) && read_flag(options[kTwisted])) {
    if (read_flag(options[kUnidirectional]))
      options[kUnidirectional].reject("false, since a twisted torus has two-way links");
    return make_twisted_torus(extents, options[kDims]);
  }
  std::unique_ptr<Topology> torus =
      make_grid(options, extents, read_wrap(options), name_of(extents, "torus"));
  if (options.has(kDoubled) && read_flag(options[kDoubled])) double_pairs(*torus, extents);
  return torus;
}

std::unique_ptr<Topology> make_hypercube(Options& options, const Setting& /*setting*/) {
  const std::int64_t dimension = read_integer(options[kDimension], 0);
  if (dimension > std::countr_zero(kMostNodes)) {
    options[kDimension].reject(fmt::format("at most {}, which gives the limit of {} nodes",
                                           std::countr_zero(kMostNodes), kMostNodes));
  }
  return make_grid(options,
                   dimension == 0 ? Extents{1} : Extents(static_cast<std::size_t>(dimension), 2),
                   Grid::Wrap::none, fmt::format("{}-cube", dimension), "ecube");
}

}  // namespace

void register_grids(Registry& registry) {
  registry.add<Topology>({"line", "nodes in a row", {kNodeCount}, {"linear_array"}}, make_line);
  registry.add<Topology>({"ring", "nodes in a cycle", {kNodeCount, kUnidirectional}}, make_ring);
  registry.add<Topology>({"mesh", "a grid of any number of dimensions", {kDims}}, make_mesh);
  registry.add<Topology>(
      {"torus", "a mesh with wrap-around links", {kDims, kUnidirectional, kDoubled, kTwisted}},
      make_torus);
  registry.add<Topology>(
      {"hypercube", "links join nodes whose numbers differ in one bit", {kDimension}},
      make_hypercube);
}

}  // namespace flitsim
