#include <algorithm>

#include "core/setting.h"
#include "core/topology/grid.h"
#include "core/topology/topology.h"
#include "routing/algorithms/ring_hop.h"
#include "routing/build.h"
#include "routing/tables/computed_table.h"

namespace flitsim {
namespace {

/// Duato's protocol: any hop on a shortest path may take an adaptive VC, and a packet that finds
/// none free can always fall back on a deadlock-free routing. That has one VC for each of its
/// classes, and the rest are adaptive.
class Adaptive : public Routing {
 public:
  explicit Adaptive(std::unique_ptr<Routing> escape)
      : escape_(std::move(escape)), escape_vcs_(escape_->vc_classes()) {}

  bool has_escape() const override { return true; }
  int vc_classes() const override { return escape_vcs_ + 1; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    if (vc_class < escape_vcs_) return escape_->vcs_of(vc_class, escape_vcs_);
    return first_vcs(vcs) & ~first_vcs(escape_vcs_);
  }

 protected:
  std::uint8_t adaptive_class() const { return static_cast<std::uint8_t>(escape_vcs_); }
  void add_adaptive(Port port, Candidates& out) const {
    out.add({.port = port, .vc_class = adaptive_class()});
  }
  /// The escape routing's state for a packet that joins it here.
  RouteState joining(const Header& header) const {
    return escape_->start(header.at, header.destination, 0);
  }
  /// Returns the hops added.
  std::span<Candidate> add_escapes(const Header& header, RouteState state, Candidates& out) const {
    const std::size_t before = out.size();
    escape_->route({header.at, header.destination, state}, out);
    const std::span<Candidate> added = out.all().subspan(before);
    for (Candidate& hop : added) {
      hop.escape = true;
      if (hop.vc_class == kAnyVc) hop.vc_class = 0;
    }
    return added;
  }

 private:
  std::unique_ptr<Routing> escape_;
  int escape_vcs_;
};

/// On a grid a packet may leave the escape VCs again: shortest hops never undo dimension order.
/// Without rings, the escape is the first of those hops.
class MeshAdaptive final : public Adaptive {
 public:
  MeshAdaptive(std::unique_ptr<Routing> escape, const Grid& grid)
      : Adaptive(std::move(escape)), grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const std::size_t first = out.size();
    for (Grid::Point apart = at ^ to; apart != 0;) {
      const Grid::Axis& axis = grid_.first_difference(apart, 0);
      add_adaptive(grid_.port(header.at, axis, axis.descends(at, to)), out);
      apart &= ~axis.mask;
    }
    out.add({.port = out.all()[first].port, .escape = true});
  }

 private:
  const Grid& grid_;
};

class TorusAdaptive final : public Adaptive {
 public:
  TorusAdaptive(std::unique_ptr<Routing> escape, const Grid& grid)
      : Adaptive(std::move(escape)), grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const bool both_ways = grid_.wrap() == Grid::Wrap::both_ways;
    for (Grid::Point apart = at ^ to; apart != 0;) {
      const Grid::Axis& axis = grid_.first_difference(apart, 0);
      const std::uint32_t up = hops_up(axis.of(at), axis.of(to), axis.extent);
      add_adaptive(axis.full_port(2 * up > axis.extent), out);
      if (both_ways && axis.extent > 2 && 2 * up == axis.extent) {
        add_adaptive(axis.full_port(true), out);
      }
      apart &= ~axis.mask;
    }
    for (Candidate& hop : add_escapes(header, joining(header), out)) hop.state = 0;
  }

 private:
  const Grid& grid_;
};

/// Elsewhere a packet stays on the escape VCs once it has taken one, since adaptive hops between
/// them could close a cycle. Its state is that of the table of fastest paths, doubled, or else the
/// escape routing's, doubled, plus one.
class GraphAdaptive final : public Adaptive {
 public:
  GraphAdaptive(std::unique_ptr<Routing> escape, std::unique_ptr<Routing> fastest)
      : Adaptive(std::move(escape)), fastest_(std::move(fastest)) {}

  void route(const Header& header, Candidates& out) const override {
    RouteState state = header.state / 2;
    if (header.state % 2 == 0) {
      const std::size_t first = out.size();
      fastest_->route({header.at, header.destination, state}, out);
      for (Candidate& hop : out.all().subspan(first)) {
        hop = {.port = hop.port, .vc_class = adaptive_class(), .state = header.state};
      }
      state = joining(header);
    }
    for (Candidate& hop : add_escapes(header, state, out)) hop.state = 2 * hop.state + 1;
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    return 2 * fastest_->start(source, destination, which);
  }
  bool knows_links() const override { return true; }

 private:
  std::unique_ptr<Routing> fastest_;
};

std::unique_ptr<Routing> make_adaptive(Options& options, const Routing::Context& context) {
  const Topology& topology = context.topology;
  const Graph& graph = topology.graph;
  const Routing::Context for_escape{context.setting, topology,
                                    context.vcs == 0 ? 0 : std::max(1, context.vcs - 1), nullptr,
                                    context.timing};
  const Value by_default = Value::null(options.place());
  if (const Grid* grid = topology.view<Grid>(); grid != nullptr && !graph.has_failures()) {
    std::unique_ptr<Routing> escape = build_part(by_default, for_escape).product;
    if (grid->wrap() == Grid::Wrap::none) {
      return std::make_unique<MeshAdaptive>(std::move(escape), *grid);
    }
    return std::make_unique<TorusAdaptive>(std::move(escape), *grid);
  }
  const auto table = [&](TableRequest::Use use) {
    return compute_table(context, {use, for_escape.vcs, Spread::Kind::adaptive}, options.place());
  };
  std::unique_ptr<Routing> fastest = table(TableRequest::Use::unrestricted);
  // A family's routing is known to be safe only along its own paths from nodes.
  const bool by_family = graph.vertices() == graph.nodes() && !graph.has_failures() &&
                         topology.default_routing != "table";
  return std::make_unique<GraphAdaptive>(
      by_family ? build_part(by_default, for_escape).product : table(TableRequest::Use::escape),
      std::move(fastest));
}

}  // namespace

void register_adaptive(Registry& registry) {
  registry.add<Routing>({"adaptive",
                         "any shortest path, with escape VCs against deadlock",
                         {},
                         {"minimal_adaptive", "duato"}},
                        make_adaptive);
}

}  // namespace flitsim
