#include "routing/algorithms/lattice.h"

#include <algorithm>

#include "core/divisor.h"
#include "core/read.h"
#include "core/topology/attachment.h"
#include "core/topology/families/concentrated_mesh.h"
#include "routing/adapters/adapt.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

class LatticeOrder final : public Routing {
 public:
  explicit LatticeOrder(Lattice lattice) : lattice_(std::move(lattice)) {}

  void route(const Header& header, Candidates& out) const override {
    out.add(lattice_.toward(header.at.index, header.destination.index, false));
  }
  bool deterministic() const override { return true; }

 private:
  Lattice lattice_;
};

class Attached final : public RoutingWrapper {
 public:
  Attached(std::unique_ptr<Routing> between_routers, const Attachment& attachment)
      : RoutingWrapper(std::move(between_routers)), attachment_(attachment) {}

  void route(const Header& header, Candidates& out) const override {
    Port terminal;
    if (header.at.index >= attachment_.router.size()) {
      const Header between{Vertex{header.at.index - attachment_.router.size()},
                           router_of(header.destination), header.state};
      if (!between.arrived()) {
        inner().route(between, out);
        return;
      }
      terminal = attachment_.port[header.destination.index];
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
  bool deterministic() const override { return inner().deterministic(); }

 private:
  Vertex router_of(Node node) const { return Vertex{attachment_.router[node.index]}; }

  const Attachment& attachment_;
};

Lattice of_mesh(const Topology& topology, const Grid& grid) {
  const auto toward = [&grid](std::uint32_t from, std::uint32_t goal, bool reversed) {
    const Grid::Point at = grid.point(Vertex{from});
    const Grid::Point to = grid.point(Vertex{goal});
    const Grid::Axis& axis =
        reversed ? grid.last_difference(at, to) : grid.first_difference(at, to);
    return grid.port(Vertex{from}, axis, axis.descends(at, to));
  };
  return {&topology, 0, grid, toward};
}

Lattice of_hyperx(const Topology& topology, const HyperX& hyperx, std::uint32_t first) {
  std::vector<std::uint32_t> extents;
  std::vector<std::uint32_t> first_ports = {0};
  for (const std::uint32_t extent : hyperx.extents) {
    if (extent == 1) continue;
    extents.push_back(extent);
    first_ports.push_back(first_ports.back() + extent - 1);
  }
  const Grid grid(extents, Grid::Wrap::both_ways);
  const auto toward = [grid, first_ports](std::uint32_t from, std::uint32_t goal, bool reversed) {
    const Grid::Point at = grid.point(Vertex{from});
    const Grid::Point to = grid.point(Vertex{goal});
    const Grid::Axis& axis =
        reversed ? grid.last_difference(at, to) : grid.first_difference(at, to);
    return Port{first_ports[axis.dimension] + axis.of(to) - (axis.descends(at, to) ? 0 : 1)};
  };
  return {&topology, first, grid, toward};
}

/// A packet on the edge with half the mesh or more to go along it takes the express link.
Lattice of_concentrated_mesh(const Topology& topology, Divisor k, bool express) {
  const auto toward = [k, express](std::uint32_t at, std::uint32_t to, bool reversed) {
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
  return {&topology, topology.graph.nodes(), Grid({k, k}, Grid::Wrap::both_ways), toward};
}

}  // namespace

std::optional<Lattice> Lattice::of(const Topology& topology, const Value& express) {
  const bool takes_express = express.is_null() || read_flag(express);
  if (const auto* grid = topology.view<Grid>()) {
    if (grid->wrap() != Grid::Wrap::none && std::ranges::max(grid->extents()) > 2) return {};
    return of_mesh(topology, *grid);
  }
  if (const auto* hyperx = topology.view<HyperX>()) return of_hyperx(topology, *hyperx, 0);
  if (const auto* mesh = topology.view<ConcentratedMesh>()) {
    return of_concentrated_mesh(topology, mesh->k, takes_express);
  }
  const auto* attachment = topology.view<Attachment>();
  if (attachment == nullptr || !attachment->hyperx) return {};
  return of_hyperx(topology, *attachment->hyperx, topology.graph.nodes());
}

Lattice Lattice::require(const Topology& topology, std::string_view algorithm, const Place& place,
                         const Value& express) {
  std::optional<Lattice> lattice = of(topology, express);
  if (!lattice) refuse_topology(topology, algorithm, "a line, mesh, hypercube or HyperX", place);
  return std::move(*lattice);
}

std::unique_ptr<Routing> make_lattice_order(const Lattice& lattice) {
  return with_terminals(std::make_unique<LatticeOrder>(lattice), *lattice.topology);
}

std::unique_ptr<Routing> with_terminals(std::unique_ptr<Routing> between_routers,
                                        const Topology& topology) {
  const auto* attachment = topology.view<Attachment>();
  if (attachment == nullptr) return between_routers;
  return std::make_unique<Attached>(std::move(between_routers), *attachment);
}

}  // namespace flitsim
