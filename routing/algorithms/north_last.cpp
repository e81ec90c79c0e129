#include "core/registry.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

/// A turn model. No packet turns from the north, and every cycle of links needs such a turn.
class NorthLast final : public Routing {
 public:
  explicit NorthLast(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Offset offset = grid_.offset(header.at, header.destination);
    if (offset.x != 0) out.add(grid_.port(header.at, offset.along_x()));
    if (offset.x == 0 || offset.y < 0) out.add(grid_.port(header.at, offset.along_y()));
  }

 private:
  const Grid& grid_;
};

}  // namespace

void register_north_last(Registry& registry) {
  registry.add<Routing>(
      {"north_last", "adaptive on a 2-D mesh: all northward hops come last"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<NorthLast>(require_plane(context, "north_last", options.place()));
      });
}

}  // namespace flitsim
