#include "core/registry.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

/// Each packet takes the dimensions in rising or in falling order. Its state says which, and is
/// also its VC class.
class O1Turn final : public Routing {
 public:
  explicit O1Turn(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const std::uint32_t dimension =
        header.state == 0 ? grid_.first_difference(at, to) : grid_.last_difference(at, to);
    const bool down = grid_.coordinate(to, dimension) < grid_.coordinate(at, dimension);
    out.add({.port = grid_.port(header.at, {dimension, down}),
             .vc_class = static_cast<std::uint8_t>(header.state),
             .state = header.state});
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override { return 2; }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    return which;
  }
  Choice choice() const override { return Choice::oblivious; }
  int vc_classes() const override { return 2; }

 private:
  const Grid& grid_;
};

}  // namespace

void register_o1turn(Registry& registry) {
  registry.add<Routing>(
      {"o1turn", "on a mesh: X-Y or Y-X at random, each on its own VCs"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<O1Turn>(require_mesh(context, "o1turn", options.place()));
      });
}

}  // namespace flitsim
