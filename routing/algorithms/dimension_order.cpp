#include <algorithm>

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
/// At half-way, the parity of the sum of both ends' coordinates decides. The ring's own two add up
/// to the same parity for all such pairs, so `alternate` leaves out the destination's.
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
        })) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const std::uint32_t dimension = grid_.first_difference(at, to);
    const RingHop::Ring ring{grid_.extent(dimension), one_way_};
    const std::uint32_t there = grid_.coordinate(to, dimension);
    const RouteState odd = header.state & kOddSum;
    const std::uint32_t here = grid_.coordinate(at, dimension);
    const bool wrapping = (header.state & kWraps) != 0;
    RingHop hop(ring, here, there, odd != (there & alternate_), wrapping);
    RouteState state = (header.state & kLaterTie) != 0 ? kOddSum | kLaterTie : 0;
    if (after_dateline_) {
      const std::uint32_t next = (here + (hop.down ? ring.extent - 1 : 1)) % ring.extent;
      const bool crossed = wrapping || (next < here) != hop.down;
      hop.vc_class = crossed ? 1 : 0;
      hop.still_wrapping = crossed && next != there;
      if (crossed && next == there) state |= kLeftCrossed;
    }
    out.add({.port = grid_.port(header.at, {dimension, hop.down}),
             .vc_class = datelines_ && ring.needs_dateline() ? hop.vc_class : kAnyVc,
             .state = state | (hop.still_wrapping ? kWraps : 0)});
  }

  /// Pairs without a tie all start alike, which halves the states that an analysis must walk.
  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    const Grid::Point from = grid_.point(source);
    const Grid::Point to = grid_.point(destination);
    if (!has_ties_ || !grid_.odd_sum(from, to)) return 0;
    for (std::uint32_t dimension = grid_.dimensions(); dimension-- > 0;) {
      const std::uint32_t here = grid_.coordinate(from, dimension);
      const std::uint32_t there = grid_.coordinate(to, dimension);
      if (2 * (std::max(here, there) - std::min(here, there)) == grid_.extent(dimension))
        return dimension == grid_.first_difference(from, to) ? kOddSum : kOddSum | kLaterTie;
    }
    return 0;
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

  const Grid& grid_;
  bool one_way_;
  bool datelines_;
  /// Whether every packet starts along a ring in class 0, and takes 1 from the wrap-around link on.
  bool after_dateline_;
  std::uint32_t alternate_;
  bool has_ties_;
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
  if (grid.wrap() == Grid::Wrap::none) return std::make_unique<MeshOrder>(grid);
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
