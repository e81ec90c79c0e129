// The topologies that BookSim wires, numbers or measures in a way of its own.

#include <fmt/core.h>

#include <cmath>

#include "core/read.h"
#include "core/setting.h"
#include "sim/booksim/networks/anynet.h"
#include "sim/booksim/networks/views.h"

namespace flitsim {
namespace {

using booksim::Floorplan;
using booksim::Seat;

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

/// Nodes are numbered along the rows of the chip, and each square tile of them shares a router. A
/// node that does not touch its router is a cycle further from it for each one between.
std::vector<Seat> tiled_seats(std::uint32_t nodes, std::uint32_t columns, std::uint32_t tile,
                              bool lengths) {
  const auto between = [&](std::uint32_t offset) {
    return std::max<std::int64_t>(0, (apart(2 * (offset % tile) + 1, tile) - 1) / 2);
  };
  std::vector<Seat> seats;
  const std::uint32_t width = columns * tile;
  for (std::uint32_t node = 0; node < nodes; ++node) {
    const std::uint32_t x = node % width;
    const std::uint32_t y = node / width;
    seats.push_back({y / tile * columns + x / tile, lengths ? 1 + between(x) + between(y) : 1});
  }
  return seats;
}

/// A 2x2 mesh gets no express links. They would run beside the others, and each of BookSim's
/// routing functions uses only one link of such a pair.
std::unique_ptr<Topology> make_cmesh(Options& options, const Setting& /*setting*/) {
  const std::uint32_t k = read_count(options[kRadix], 2);
  if (k % 2 != 0) options[kRadix].reject("an even number, so that express links pair up");
  const bool lengths = read_flag(options[kLengths]);
  const double routers = 1.0 * k * k;
  Floorplan plan(fmt::format("{0}x{0} concentrated mesh", k), options.place(), 4 * routers, routers,
                 4 * routers);
  for (std::uint32_t at = 0; at < plan.routers(); ++at) {
    for (const auto& [stride, across] : {std::pair(1U, k), std::pair(k, 1U)}) {
      const std::uint32_t along = at / stride % k;
      const std::uint32_t express =
          at / across % k < k / 2 ? at + k / 2 * across : at - k / 2 * across;
      for (const bool down : {false, true}) {
        if (along != (down ? 0 : k - 1)) {
          plan.link(at, down ? at - stride : at + stride, lengths ? 2 : 1);
        } else if (k > 2) {
          plan.link(at, express, lengths ? k : 1, "express");
        }
      }
    }
  }
  std::unique_ptr<Topology> topology = plan.finish(tiled_seats(plan.nodes(), k, 2, lengths));
  topology->shape = {2 * k, 2 * k};
  topology->views.emplace_back(booksim::ConcentratedMesh{k});
  return topology;
}

std::unique_ptr<Topology> make_flatfly(Options& options, const Setting& /*setting*/) {
  const std::uint32_t k = read_count(options[kRadix], 2);
  const std::uint32_t n = read_count(options[kDimensions]);
  const std::uint32_t columns = read_count(options[kColumns]);
  const std::uint32_t tile = read_count(options[kTile]);
  const bool lengths = read_flag(options[kLengths]);
  const double routers = std::pow(k, n);
  Floorplan plan(fmt::format("{}-ary {}-dimensional flattened butterfly", k, n), options.place(),
                 routers * tile * tile, routers, routers * n * (k - 1));
  if (tile > 1 && plan.routers() % columns != 0) {
    options[kColumns].reject(fmt::format("a divisor of the {} routers", plan.routers()));
  }
  for (std::uint32_t at = 0; at < plan.routers(); ++at) {
    for (std::uint32_t stride = 1; stride < plan.routers(); stride *= k) {
      const std::uint32_t first = at - at / stride % k * stride;
      for (std::uint32_t to = first; to < first + k * stride; to += stride) {
        const std::int64_t span =
            apart(at % columns, to % columns) + apart(at / columns, to / columns);
        if (to != at) plan.link(at, to, lengths ? tile * span : 1);
      }
    }
  }
  std::unique_ptr<Topology> topology =
      plan.finish(tiled_seats(plan.nodes(), columns, tile, lengths));
  topology->views.emplace_back(booksim::FlattenedButterfly{k, n});
  return topology;
}

std::unique_ptr<Topology> make_dragonfly(Options& options, const Setting& /*setting*/) {
  const booksim::Groups groups{read_count(options[kPerRouter])};
  const double k = groups.k;
  const double routers = 2 * k * (2 * k * k + 1);
  Floorplan plan(fmt::format("dragonfly of {} nodes per router", groups.k), options.place(),
                 routers * k, routers, routers * 3 * k);
  std::vector<Seat> seats;
  for (std::uint32_t at = 0; at < plan.routers(); ++at) {
    const std::uint32_t group = groups.of(at);
    for (std::uint32_t to = group * groups.size(); groups.of(to) == group; ++to) {
      if (to != at) plan.link(at, to, kLocalLength);
    }
    for (std::uint32_t port = 0; port < groups.k; ++port) {
      const std::uint32_t slot = at % groups.size() * groups.k + port;
      plan.link(at, groups.gateway(slot + (slot >= group ? 1 : 0), group), kGlobalLength, "global");
      seats.push_back({at});
    }
  }
  std::unique_ptr<Topology> topology = plan.finish(seats);
  topology->views.emplace_back(groups);
  return topology;
}

std::unique_ptr<Topology> make_anynet(Options& options, const Setting& setting) {
  const booksim::Anynet net = booksim::read_anynet(setting.file(options, kFile));
  Floorplan plan(fmt::format("network of {} routers", net.routers), options.place(),
                 static_cast<double>(net.seats.size()), net.routers,
                 static_cast<double>(net.lengths.size()));
  for (const auto& [ends, length] : net.lengths) plan.link(ends.first, ends.second, length);
  return plan.finish(net.seats);
}

}  // namespace

void register_families(Registry& registry) {
  registry.add<Topology>({"booksim_cmesh",
                          "BookSim's mesh of 4 nodes per router, with express links",
                          {kRadix, kLengths}},
                         make_cmesh);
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
