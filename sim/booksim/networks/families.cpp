// The topologies that BookSim wires, numbers or measures in a way of its own.

#include <fmt/core.h>

#include <cmath>

#include "core/read.h"
#include "core/setting.h"
#include "sim/booksim/networks/anynet.h"
#include "sim/booksim/networks/groups.h"

namespace flitsim {
namespace {

using booksim::BookSimBuilder;
using booksim::Terminal;

constexpr std::int64_t kLocalLength = 10;
constexpr std::int64_t kGlobalLength = 100;

constexpr Option kRadix{"k", Option::Type::integer, Option::kRequired, "routers along a dimension"};
constexpr Option kDimensions{"n", Option::Type::integer, Option::kRequired, "dimensions"};
constexpr Option kColumns{"x", Option::Type::integer, Option::kRequired,
                          "routers in each row of the chip"};
constexpr Option kTile{"xr", Option::Type::integer, "1", "a router has xr by xr nodes"};
constexpr Option kLengths{"lengths", Option::Type::flag, "true",
                          "a link takes a cycle for each node that it spans, and not 1 in all"};
constexpr Option kPerRouter{"k", Option::Type::integer, Option::kRequired, "nodes per router"};
constexpr Option kFile{"file", Option::Type::file, Option::kRequired,
                       "the routers and their links"};

std::int64_t apart(std::uint32_t a, std::uint32_t b) { return std::max(a, b) - std::min(a, b); }

/// A node that does not touch its router is a cycle further from it for each one between.
std::vector<Terminal> tiled_terminals(std::uint32_t nodes, std::uint32_t columns,
                                      std::uint32_t tile, bool lengths) {
  const auto between = [&](std::uint32_t offset) {
    return std::max<std::int64_t>(0, (apart(2 * (offset % tile) + 1, tile) - 1) / 2);
  };
  std::vector<Terminal> terminals;
  const std::uint32_t width = columns * tile;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const std::uint32_t x = node % width;
    const std::uint32_t y = node / width;
    terminals.push_back(
        {router_of_tile(node, columns, tile), lengths ? 1 + between(x) + between(y) : 1});
  }
  return terminals;
}

std::unique_ptr<Topology> make_flatfly(Options& options, const Setting& /*setting*/) {
  const std::uint32_t k = read_count(options[kRadix], 2);
  const std::uint32_t n = read_count(options[kDimensions]);
  const std::uint32_t columns = read_count(options[kColumns]);
  const std::uint32_t tile = read_count(options[kTile]);
  const bool lengths = read_flag(options[kLengths]);
  const double routers = std::pow(k, n);
  BookSimBuilder builder(fmt::format("{}-ary {}-dimensional flattened butterfly", k, n),
                         options.place(), routers * tile * tile, routers, routers * n * (k - 1));
  if (tile > 1 && builder.routers() % columns != 0) {
    options[kColumns].reject(fmt::format("a divisor of the {} routers", builder.routers()));
  }
  for (std::uint32_t at = 0; at < builder.routers(); ++at) {
    for (std::uint32_t stride = 1; stride < builder.routers(); stride *= k) {
      const std::uint32_t first = at - at / stride % k * stride;
      for (std::uint32_t to = first; to < first + k * stride; to += stride) {
        const std::int64_t span =
            apart(at % columns, to % columns) + apart(at / columns, to / columns);
        if (to != at) builder.link(at, to, lengths ? tile * span : 1);
      }
    }
  }
  return builder.finish(tiled_terminals(builder.nodes(), columns, tile, lengths),
                        HyperX{std::vector(n, k)});
}

std::unique_ptr<Topology> make_dragonfly(Options& options, const Setting& /*setting*/) {
  const booksim::Groups groups{read_count(options[kPerRouter])};
  const double k = groups.k;
  const double routers = 2 * k * (2 * k * k + 1);
  BookSimBuilder builder(fmt::format("dragonfly of {} nodes per router", std::uint32_t{groups.k}),
                         options.place(), routers * k, routers, routers * 3 * k);
  std::vector<Terminal> terminals;
  for (std::uint32_t at = 0; at < builder.routers(); ++at) {
    const std::uint32_t group = groups.of(at);
    for (std::uint32_t to = group * groups.size; groups.of(to) == group; ++to) {
      if (to != at) builder.link(at, to, kLocalLength);
    }
    for (std::uint32_t port = 0; port < groups.k; ++port) {
      const std::uint32_t slot = at % groups.size * groups.k + port;
      builder.link(at, groups.gateway(slot + (slot >= group ? 1 : 0), group), kGlobalLength,
                   "global");
      terminals.push_back({at});
    }
  }
  std::unique_ptr<Topology> topology = builder.finish(terminals);
  topology->views.emplace_back(groups);
  return topology;
}

std::unique_ptr<Topology> make_anynet(Options& options, const Setting& setting) {
  const booksim::Anynet net = booksim::read_anynet(setting.file(options, kFile));
  BookSimBuilder builder(fmt::format("network of {} routers", net.routers), options.place(),
                         static_cast<double>(net.terminals.size()), net.routers,
                         static_cast<double>(net.lengths.size()));
  for (const auto& [ends, length] : net.lengths) builder.link(ends.first, ends.second, length);
  return builder.finish(net.terminals);
}

}  // namespace

void register_families(Registry& registry) {
  registry.add<Topology>({"booksim_flatfly",
                          "BookSim's flattened butterfly, laid out on a chip",
                          {kRadix, kDimensions, kColumns, kTile, kLengths}},
                         make_flatfly);
  registry.add<Topology>(
      {"booksim_dragonfly", "BookSim's dragonfly, with links of 10 and 100 cycles", {kPerRouter}},
      make_dragonfly);
  registry.add<Topology>({"booksim_anynet", "a network in BookSim's anynet format", {kFile}},
                         make_anynet);
}

}  // namespace flitsim
