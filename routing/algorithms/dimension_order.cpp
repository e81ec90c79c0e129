#include <algorithm>
#include <array>
#include <bit>

#include "core/read.h"
#include "core/registry.h"
#include "core/topology/topology.h"
#include "routing/adapters/terminal_vcs.h"
#include "routing/algorithms/lattice.h"
#include "routing/algorithms/product_order.h"
#include "routing/algorithms/ring_hop.h"
#include "routing/algorithms/ring_partition.h"
#include "routing/algorithms/twisted_order.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

constexpr Option kDateline{"dateline", Option::Type::flag, "true",
                           "split the VCs of a ring in two classes, which prevents deadlock"};
constexpr Option kTies{"ties", Option::Type::text, Option::kOptional,
                       "half-way round a ring: alternate, so that neighbours go opposite ways, or "
                       "coordinate_sum; by default alternate, unless dateline is false"};
constexpr Option kPartition{"partition", Option::Type::text, Option::kOptional,
                            "how a torus's VCs are shared out: after_dateline, or as in BookSim "
                            "by_coordinate or balanced, with ties broken at random"};

/// Corrects the lowest differing dimension first, on a grid without rings.
class MeshOrder final : public Routing {
 public:
  explicit MeshOrder(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const Grid::Axis& axis = grid_.first_difference(at, to);
    out.add(grid_.port(header.at, axis, axis.descends(at, to)));
  }
  bool deterministic() const override { return true; }

 private:
  const Grid& grid_;
};

/// The same on a hypercube, where a dimension's number is that of its bit and of its port.
class CubeOrder final : public Routing {
 public:
  void route(const Header& header, Candidates& out) const override {
    out.add(Port{std::countr_zero(header.at.index ^ header.destination.index)});
  }
  bool deterministic() const override { return true; }
};

/// The same on a torus, the shorter way round each ring.
///
/// At half-way, the parity of the sum of both ends' coordinates decides. The ring's own two add up
/// to the same parity for all such pairs, so `alternate` leaves out the destination's.
///
/// With `after_dateline`, every packet starts along a ring in class 0, and takes 1 from the
/// wrap-around link on.
class TorusOrder final : public Routing, public TerminalVcs {
 public:
  TorusOrder(const Grid& grid, bool datelines, bool alternate, bool after_dateline)
      : grid_(grid),
        one_way_(grid.wrap() == Grid::Wrap::one_way),
        datelines_(datelines &&
                   RingHop::Ring{std::ranges::max(grid.extents()), one_way_}.needs_dateline()),
        after_dateline_(after_dateline),
        alternate_(alternate ? 1 : 0),
        has_ties_(!one_way_ && std::ranges::any_of(grid.extents(), [](std::uint32_t extent) {
          return extent > 2 && extent % 2 == 0;
        })) {
    for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
      tabulate(dimension);
    }
  }

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const Grid::Axis& axis = grid_.first_difference(at, to);
    const std::uint32_t here = axis.of(at);
    const std::uint32_t there = axis.of(to);
    const std::uint32_t row = middle_rows_[axis.dimension] + there - here;
    const bool at_end = here - 1 >= axis.extent - 2;
    const RouteState column = (header.state ^ (there & alternate_)) & (kOddSum | kWraps);
    const Hop& hop = hops_[row][at_end ? 1 : 0][column];
    out.add({.port = Port{hop.port},
             .vc_class = hop.vc_class,
             .state = hop.state | (header.state & kLaterTie) / kLaterTie * (kOddSum | kLaterTie)});
  }

  /// Pairs without a tie all start alike, which halves the states that an analysis must walk.
  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    const Grid::Point from = grid_.point(source);
    const Grid::Point to = grid_.point(destination);
    if (!has_ties_ || !grid_.odd_sum(from, to)) return 0;
    RouteState state = 0;
    RouteState on_tie = kOddSum;
    for (std::uint32_t dimension = 0; dimension < grid_.dimensions(); ++dimension) {
      const std::uint32_t here = grid_.coordinate(from, dimension);
      const std::uint32_t there = grid_.coordinate(to, dimension);
      const std::uint32_t apart = std::max(here, there) - std::min(here, there);
      state |= on_tie * RouteState{2 * apart == grid_.extent(dimension)};
      on_tie |= kLaterTie * RouteState{apart != 0};
    }
    return state;
  }
  int vc_classes() const override { return datelines_ ? 2 : 1; }
  std::uint8_t terminal_class(RouteState state) const override {
    if (!after_dateline_ || !datelines_) return kAnyVc;
    return (state & kLeftCrossed) != 0 ? 1 : 0;
  }
  bool deterministic() const override { return true; }

 private:
  static constexpr RouteState kOddSum = 1;
  static constexpr RouteState kWraps = 2;
  /// The last hop left a ring whose dateline the packet had crossed.
  static constexpr RouteState kLeftCrossed = 4;
  /// Without it, `kOddSum` matters only for the first hop.
  static constexpr RouteState kLaterTie = 8;

  struct Hop {
    std::uint8_t port = 0;
    std::uint8_t vc_class = 0;
    std::uint16_t state = 0;
  };
  /// By whether the packet is at an end of the dimension, and then by the state's two lowest bits.
  using Row = std::array<std::array<Hop, 4>, 2>;

  /// Nothing else matters to a hop but the difference of the coordinates, so that picks the row.
  void tabulate(std::uint32_t dimension) {
    const std::uint32_t extent = grid_.extent(dimension);
    const std::uint32_t middle = static_cast<std::uint32_t>(hops_.size()) + extent - 1;
    middle_rows_.at(dimension) = middle;
    hops_.resize(middle + extent);
    for (std::uint32_t apart = 1; apart < extent; ++apart) {
      for (std::uint32_t at_end = 0; at_end < 2; ++at_end) {
        const std::uint32_t low = 1 - at_end;
        const std::uint32_t high = extent - 1 - low;
        if (apart > high) continue;
        for (RouteState state = 0; state <= (kOddSum | kWraps); ++state) {
          hops_[middle + apart][at_end][state] = hop_of(dimension, low, low + apart, state);
          hops_[middle - apart][at_end][state] = hop_of(dimension, high, high - apart, state);
        }
      }
    }
  }

  Hop hop_of(std::uint32_t dimension, std::uint32_t here, std::uint32_t there,
             RouteState state) const {
    const RingHop::Ring ring{grid_.extent(dimension), one_way_};
    RingHop hop(ring, here, there, (state & kOddSum) != 0, (state & kWraps) != 0);
    RouteState next = hop.still_wrapping ? kWraps : 0;
    if (after_dateline_) {
      hop.vc_class = hop.crossed ? 1 : 0;
      if (hop.crossed) next = hop.is_last ? kLeftCrossed : kWraps;
    }
    return {static_cast<std::uint8_t>(grid_.port(Vertex{0}, {dimension, hop.down}).index),
            datelines_ && ring.needs_dateline() ? hop.vc_class : kAnyVc,
            static_cast<std::uint16_t>(next)};
  }

  const Grid& grid_;
  bool one_way_;
  bool datelines_;
  bool after_dateline_;
  std::uint32_t alternate_;
  bool has_ties_;
  std::vector<Row> hops_;
  /// By dimension, the row for a difference of 0.
  std::array<std::uint32_t, Grid::kMostDimensions> middle_rows_{};
};

std::unique_ptr<Routing> make_order(std::string_view name, const Options& options,
                                    const Routing::Context& context) {
  const Topology& topology = context.topology;
  const bool datelines = read_flag(options[kDateline]);
  // Without datelines the point is to show a deadlock, which needs packets that follow each other.
  const bool alternate = options.has(kTies)
                             ? read_choice(options[kTies], {"alternate", "coordinate_sum"}) == 0
                             : datelines;
  if (const auto* twisted = topology.view<TwistedTorus>()) {
    if (!datelines || options.has(kTies) || options.has(kPartition)) {
      throw InputError(options.place(),
                       "on a twisted torus, dimension order always has datelines and draws among "
                       "equal paths; routing 'twisted_order' has the option 'spread'");
    }
    return make_twisted_order(*twisted, Spread::Kind::random);
  }
  if (options.has(kPartition)) {
    constexpr std::size_t kAfterDateline = 2;
    const std::size_t partition =
        read_choice(options[kPartition], {"by_coordinate", "balanced", "after_dateline"});
    if (partition == kAfterDateline) {
      const Grid& grid = require_grid(context, name, options.place());
      if (grid.wrap() == Grid::Wrap::none || !datelines || options.has(kOverlapVcs)) {
        throw InputError(options[kPartition].place(),
                         "after_dateline needs a ring or torus with datelines, and no overlap_vcs");
      }
      return std::make_unique<TorusOrder>(grid, true, alternate, true);
    }
    if (options.has(kTies)) options[kTies].reject("no ties beside partition, which tosses a coin");
    return make_ring_partition(topology, static_cast<RingPartition>(partition), false, options);
  }
  if (options.has(kOverlapVcs)) options[kOverlapVcs].reject("no overlap_vcs without partition");
  if (const auto lattice = Lattice::of(topology, options[kExpress]);
      lattice && topology.view<Grid>() == nullptr) {
    return make_lattice_order(*lattice);
  }
  if (const auto* product = topology.view<CartesianProduct>()) {
    if (!datelines) options[kDateline].reject("true, since a graph from a file has no coordinates");
    if (!alternate)
      options[kTies].reject("alternate, since a graph from a file has no coordinates");
    return make_product_order(*product, context, options.place());
  }
  const Grid& grid = require_grid(context, name, options.place());
  if (grid.wrap() == Grid::Wrap::none) {
    const auto is_bit = [](std::uint32_t extent) { return extent <= 2; };
    if (std::ranges::all_of(grid.extents(), is_bit)) return std::make_unique<CubeOrder>();
    return std::make_unique<MeshOrder>(grid);
  }
  return std::make_unique<TorusOrder>(grid, datelines, alternate, false);
}

}  // namespace

void register_dimension_order(Registry& registry) {
  const std::vector<Option> declared{kDateline, kTies, kPartition, kOverlapVcs, kExpress};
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
