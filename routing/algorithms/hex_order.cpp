#include "core/registry.h"
#include "core/topology/families/hex.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

/// Shortest paths with one turn on a hexagonal grid: the diagonal while it helps both coordinates,
/// then x, then y.
///
/// That crowds a few links, so the balanced form goes north before north-east, and takes y first
/// for every other pair that has no use for the diagonal. A path then takes its directions in the
/// order south-west; north or west; north-east; south or east, which closes no cycle.
class HexOrder final : public Routing {
 public:
  HexOrder(Hex hex, const Graph& graph, bool balanced)
      : width_(hex.width), graph_(graph), balanced_(balanced) {}

  void route(const Header& header, Candidates& out) const override {
    const auto [east, north] = offset(header.at, header.destination);
    int x = sign(east);
    int y = sign(north);
    if (x == -y) {
      (header.state == kYFirst ? x : y) = 0;
    } else if (balanced_ && east > 0 && north > east) {
      x = 0;
    }
    const Vertex next{header.at.index + x + y * width_};
    Port port;
    while (graph_.neighbor(header.at, port) != next) ++port.index;
    out.add({.port = port, .state = header.state});
  }

  RouteState start(Node source, Node destination, std::uint64_t /*which*/) const override {
    const auto [east, north] = offset(source, destination);
    return balanced_ && sign(east) == -sign(north) && (east + north) % 2 != 0 ? kYFirst : 0;
  }
  bool deterministic() const override { return true; }

 private:
  static constexpr RouteState kYFirst = 1;

  static int sign(int value) { return (value > 0 ? 1 : 0) - (value < 0 ? 1 : 0); }
  std::pair<int, int> offset(Vertex from, Vertex to) const {
    return {static_cast<int>(to.index % width_) - static_cast<int>(from.index % width_),
            static_cast<int>(to.index / width_) - static_cast<int>(from.index / width_)};
  }

  std::uint32_t width_;
  const Graph& graph_;
  bool balanced_;
};

std::unique_ptr<Routing> make_hex_routing(std::string_view name, bool balanced,
                                          const Options& options, const Routing::Context& context) {
  return std::make_unique<HexOrder>(
      require_view<Hex>(context, name, "a hexagonal grid", options.place()), context.topology.graph,
      balanced);
}

}  // namespace

void register_hex_order(Registry& registry) {
  registry.add<Routing>(
      {"hex_order", "on a hexagonal grid: shortest paths with one turn, which spread the load"},
      [](Options& options, const Routing::Context& context) {
        return make_hex_routing("hex_order", true, options, context);
      });
  registry.add<Routing>({"diagonal_first", "on a hexagonal grid: the diagonal, then x, then y"},
                        [](Options& options, const Routing::Context& context) {
                          return make_hex_routing("diagonal_first", false, options, context);
                        });
}

}  // namespace flitsim
