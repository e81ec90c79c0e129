#include "core/registry.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

/// A turn model. No packet turns to the west, and every cycle of links needs such a turn.
class WestFirst final : public Routing {
 public:
  explicit WestFirst(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Offset offset = grid_.offset(header.at, header.destination);
    if (offset.x != 0) out.add(grid_.port(header.at, offset.along_x()));
    if (offset.x >= 0 && offset.y != 0) out.add(grid_.port(header.at, offset.along_y()));
  }

 private:
  const Grid& grid_;
};

}  // namespace

void register_west_first(Registry& registry) {
  registry.add<Routing>(
      {"west_first", "adaptive on a 2-D mesh: all westward hops come first"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<WestFirst>(require_plane(context, "west_first", options.place()));
      });
}

}  // namespace flitsim
