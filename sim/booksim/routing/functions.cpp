#include "sim/booksim/routing/functions.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/grid.h"
#include "core/topology/switch_tree.h"
#include "routing/adapt.h"
#include "sim/booksim/networks/floorplan.h"
#include "sim/booksim/networks/views.h"

namespace flitsim::booksim {
namespace {

constexpr Option kFunction{"function", Option::Type::text, Option::kRequired,
                           "BookSim's routing_function for this topology"};
constexpr Option kRanked{"ranked", Option::Type::flag, "true",
                         "min_adapt takes an escape VC only when no other is free"};

/// Adds the hops from and to the nodes to a routing between routers.
class Seated final : public RoutingWrapper {
 public:
  Seated(std::unique_ptr<Routing> between_routers, const Seating& seating)
      : RoutingWrapper(std::move(between_routers)), seating_(seating) {}

  void route(const Header& header, Candidates& out) const override {
    Port terminal;
    if (header.at.index >= seating_.router.size()) {
      const Header between{Vertex{header.at.index - seating_.router.size()},
                           router_of(header.destination), header.state};
      if (!between.arrived()) {
        inner().route(between, out);
        return;
      }
      terminal = seating_.port[header.destination.index];
    }
    out.add({.port = terminal, .vc_class = kAnyVc, .state = header.state});
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return inner().starts(router_of(source), router_of(destination));
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    const Vertex from = router_of(source);
    const Vertex to = router_of(destination);
    return from == to ? 0 : inner().start(from, to, which);
  }

 private:
  Vertex router_of(Node node) const { return Vertex{seating_.router[node.index]}; }

  const Seating& seating_;
};

std::unique_ptr<Routing> on_grid(const Options& options, const Grid& grid, const Graph& graph) {
  const Value& function = options[kFunction];
  const bool ranked = read_flag(options[kRanked]);
  if (grid.wrap() == Grid::Wrap::both_ways && std::ranges::min(grid.extents()) > 2) {
    const std::size_t which =
        read_choice(function, {"dim_order", "dim_order_bal", "valiant", "min_adapt"});
    std::unique_ptr<Routing> rings = make_ring_routing(grid, graph, which == 1, which == 2);
    return which == 3 ? make_min_adapt(std::move(rings), grid, ranked) : std::move(rings);
  }
  if (grid.wrap() != Grid::Wrap::none) {
    throw InputError(function.place(), "this needs two-way rings of at least 3 routers");
  }
  const auto toward = [&grid](std::uint32_t from, std::uint32_t goal, bool reversed) {
    const Grid::Point at = grid.point(Vertex{from});
    const Grid::Point to = grid.point(Vertex{goal});
    const std::uint32_t along =
        reversed ? grid.last_difference(at, to) : grid.first_difference(at, to);
    return grid.port(Vertex{from},
                     {along, grid.coordinate(to, along) < grid.coordinate(at, along)});
  };
  const Lattice lattice{&graph, 0, {grid.extents().begin(), grid.extents().end()}, toward};
  const std::size_t which =
      read_choice(function, {"xy_yx", "adaptive_xy_yx", "romm", "valiant", "min_adapt"});
  if (which == 4) return make_min_adapt(make_one_order(lattice), grid, ranked);
  if (which < 2) return make_either_order(lattice, which == 1);
  return make_two_phase(lattice, which == 2 ? Detour::in_box : Detour::anywhere);
}

/// A packet on the edge with half the mesh or more to go along it takes the express link.
std::unique_ptr<Routing> on_cmesh(const Value& function, std::uint32_t k, const Graph& graph) {
  const std::size_t which =
      read_choice(function, {"dor", "xy_yx", "dor_no_express", "xy_yx_no_express"});
  const auto toward = [k, express = which < 2](std::uint32_t at, std::uint32_t to, bool reversed) {
    const bool along_x = reversed ? at / k == to / k : at % k != to % k;
    if (k == 2) return Port{along_x ? 0 : 1};
    const std::uint32_t here = along_x ? at % k : at / k;
    const std::uint32_t there = along_x ? to % k : to / k;
    const std::uint32_t across = along_x ? at / k : at % k;
    const bool is_far = std::max(here, there) - std::min(here, there) >= k / 2;
    if (express && is_far && (across == 0 || across == k - 1)) {
      return Port{(along_x ? 2 : 0) + (across == 0 ? 1 : 0)};
    }
    return Port{(along_x ? 0 : 2) + (there < here ? 1 : 0)};
  };
  const Lattice lattice{&graph, graph.nodes(), {k, k}, toward};
  return which % 2 == 0 ? make_one_order(lattice) : make_either_order(lattice, false);
}

std::unique_ptr<Routing> on_flatfly(const Value& function, FlattenedButterfly shape,
                                    const Graph& graph) {
  const auto toward = [k = shape.k](std::uint32_t at, std::uint32_t to, bool reversed) {
    Port port;
    for (std::uint32_t first = 0; at != to; first += k - 1, at /= k, to /= k) {
      if (at % k == to % k) continue;
      port = Port{first + to % k - (to % k > at % k ? 1 : 0)};
      if (!reversed) break;
    }
    return port;
  };
  const Lattice lattice{&graph, graph.nodes(), std::vector(shape.n, shape.k), toward};
  const std::size_t which =
      read_choice(function, {"ran_min", "xyyx", "adaptive_xyyx", "valiant", "ugal"});
  if (which == 0) return make_one_order(lattice);
  if (which < 3) return make_either_order(lattice, which == 2);
  return make_two_phase(lattice, which == 3 ? Detour::until_met : Detour::by_queues);
}

std::unique_ptr<Routing> between_routers(const Value& function, const Topology& topology) {
  if (const auto* mesh = topology.view<ConcentratedMesh>()) {
    return on_cmesh(function, mesh->k, topology.graph);
  }
  if (const auto* shape = topology.view<FlattenedButterfly>()) {
    return on_flatfly(function, *shape, topology.graph);
  }
  read_choice(function, {"min"});
  return make_shortest(topology, function.place());
}

std::unique_ptr<Routing> make_function(Options& options, const Routing::Context& context) {
  const Value& function = options[kFunction];
  const Topology& topology = context.topology;
  if (const auto* grid = topology.view<Grid>()) {
    return on_grid(options, *grid, topology.graph);
  }
  if (const auto* groups = topology.view<Groups>()) {
    return make_group_routing(*groups, context.vcs, read_choice(function, {"min", "ugal"}) == 1);
  }
  if (const auto* seating = topology.view<Seating>()) {
    return std::make_unique<Seated>(between_routers(function, topology), *seating);
  }
  const auto* tree = topology.view<SwitchTree>();
  if (tree == nullptr || std::ranges::max(tree->levels, {}, &SwitchTree::Level::width).width > 1) {
    throw InputError(
        options.place(),
        fmt::format("routing 'booksim' needs a mesh, a torus, a fat tree or one of the "
                    "booksim topologies, but this is a {}",
                    topology.description));
  }
  read_choice(function, {"anca"});
  return make_better_of_two(*tree);
}

}  // namespace
}  // namespace flitsim::booksim

namespace flitsim {

void register_functions(Registry& registry) {
  registry.add<Routing>({"booksim",
                         "a routing function of BookSim, with its ties and its VCs",
                         {booksim::kFunction, booksim::kRanked}},
                        booksim::make_function);
}

}  // namespace flitsim
