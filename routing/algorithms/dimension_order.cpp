#include <algorithm>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "routing/algorithms/lattice.h"
#include "routing/algorithms/product_order.h"
#include "routing/algorithms/ring_partition.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

constexpr Option kDateline{"dateline", Option::Type::flag, "true",
                           "split the VCs of a ring in two classes, which prevents deadlock"};
constexpr Option kPartition{"partition", Option::Type::text, Option::kOptional,
                            "on a torus, in place of the dateline: by_coordinate or balanced, with "
                            "ties broken at random, as in BookSim"};

/// Corrects the lowest differing dimension first, on a grid without rings.
class MeshOrder final : public Routing {
 public:
  explicit MeshOrder(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const std::uint32_t dimension = grid_.first_difference(at, to);
    const bool down = grid_.coordinate(to, dimension) < grid_.coordinate(at, dimension);
    out.add(grid_.port(header.at, {dimension, down}));
  }
  bool deterministic() const override { return true; }

 private:
  const Grid& grid_;
};

/// The same on a torus, the shorter way round each ring.
///
/// A packet whose way along a two-way ring crosses the dateline, the wrap-around link, keeps to one
/// VC class for all of that way. No such way passes the far side of the ring, and no other way the
/// dateline, so neither class closes a cycle. Ways round a one-way ring are too long for that
/// argument, so there a packet changes class as it crosses.
class TorusOrder final : public Routing {
 public:
  TorusOrder(const Grid& grid, bool datelines)
      : grid_(grid),
        one_way_(grid.wrap() == Grid::Wrap::one_way),
        safe_extent_(datelines ? (one_way_ ? 2 : 3) : kMostNodes),
        classes_(std::ranges::max(grid.extents()) > safe_extent_ ? 2 : 1),
        has_ties_(!one_way_ && std::ranges::any_of(grid.extents(), [](std::uint32_t extent) {
          return extent > 2 && extent % 2 == 0;
        })) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const std::uint32_t dimension = grid_.first_difference(at, to);
    const std::uint32_t extent = grid_.extent(dimension);
    const std::uint32_t here = grid_.coordinate(at, dimension);
    const std::uint32_t there = grid_.coordinate(to, dimension);

    const auto tie = static_cast<std::uint32_t>(header.state & kTiesGoDown);
    const std::uint32_t hops_up = there - here + (there < here ? extent : 0);
    const bool down = !one_way_ && 2 * hops_up + tie > extent;
    const bool wraps = ((there < here) != down) | ((header.state & kWraps) != 0);
    const bool stays = !one_way_ & ((down ? extent - hops_up : hops_up) > 1);
    // With an odd number of VCs class 1 has more, so it takes the more common ways.
    const std::uint8_t vc_class = wraps ? 0 : 1;
    out.add({.port = grid_.port(header.at, {dimension, down}),
             .vc_class = extent > safe_extent_ ? vc_class : kAnyVc,
             .state = tie | ((wraps & stays) ? kWraps : 0)});
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    return has_ties_ && grid_.odd_sum(grid_.point(source), grid_.point(destination)) ? kTiesGoDown
                                                                                     : 0;
  }
  int vc_classes() const override { return classes_; }
  bool deterministic() const override { return true; }

 private:
  static constexpr RouteState kTiesGoDown = 1;
  static constexpr RouteState kWraps = 2;

  const Grid& grid_;
  bool one_way_;
  /// A ring of at most this size has no dateline: no packet takes two hops along it.
  std::uint32_t safe_extent_;
  int classes_;
  bool has_ties_;
};

std::unique_ptr<Routing> make_order(std::string_view name, const Options& options,
                                    const Routing::Context& context) {
  const Topology& topology = context.topology;
  if (options.has(kPartition)) {
    const std::size_t partition = read_choice(options[kPartition], {"by_coordinate", "balanced"});
    return make_ring_partition(topology, static_cast<RingPartition>(partition), false, options);
  }
  if (options.has(kOverlapVcs)) options[kOverlapVcs].reject("no overlap_vcs without partition");
  if (const auto lattice = Lattice::of(topology, options[kExpress]);
      lattice && topology.view<Grid>() == nullptr) {
    return make_lattice_order(*lattice);
  }
  const bool datelines = read_flag(options[kDateline]);
  if (const auto* product = topology.view<CartesianProduct>()) {
    if (!datelines) options[kDateline].reject("true, since a graph from a file has no coordinates");
    return make_product_order(*product, context, options.place());
  }
  const Grid& grid = require_grid(context, name, options.place());
  if (grid.wrap() == Grid::Wrap::none) return std::make_unique<MeshOrder>(grid);
  return std::make_unique<TorusOrder>(grid, datelines);
}

}  // namespace

void register_dimension_order(Registry& registry) {
  const std::vector<Option> declared{kDateline, kPartition, kOverlapVcs, kExpress};
  registry.add<Routing>(
      {"dimension_order", "one dimension after another, the lowest first", declared, {"dor"}},
      [](Options& options, const Routing::Context& context) {
        return make_order("dimension_order", options, context);
      });
  registry.add<Routing>({"xy", "dimension order: along x, then along y", declared},
                        [](Options& options, const Routing::Context& context) {
                          return make_order("xy", options, context);
                        });
  registry.add<Routing>({"ecube", "dimension order: the lowest differing bit first", declared},
                        [](Options& options, const Routing::Context& context) {
                          return make_order("ecube", options, context);
                        });
}

}  // namespace flitsim
