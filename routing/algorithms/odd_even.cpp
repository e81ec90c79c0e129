#include "core/registry.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

/// Chiu's odd-even turn model. No packet turns from the east in an even column, nor to the west in
/// an odd one, so no column can be the eastern side of a cycle.
class OddEven final : public Routing {
 public:
  explicit OddEven(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const Grid::Offset offset = grid_.offset(header.at, header.destination);
    const bool odd_column = grid_.coordinate(header.at, 0) % 2 == 1;
    // A packet that enters its last column from the west must be able to turn there.
    const bool dead_end = offset.x == 1 && odd_column && offset.y != 0;
    if (offset.x != 0 && !dead_end) {
      out.add({.port = grid_.port(header.at, offset.along_x()),
               .state = offset.x > 0 && odd_column ? kCannotTurn : 0});
    }
    if (offset.y != 0 && header.state != kCannotTurn && !(offset.x < 0 && odd_column)) {
      out.add(grid_.port(header.at, offset.along_y()));
    }
  }

 private:
  /// The packet has just come eastwards into an even column.
  static constexpr RouteState kCannotTurn = 1;

  const Grid& grid_;
};

}  // namespace

void register_odd_even(Registry& registry) {
  registry.add<Routing>(
      {"odd_even", "adaptive on a 2-D mesh: odd and even columns forbid different turns"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<OddEven>(require_plane(context, "odd_even", options.place()));
      });
}

}  // namespace flitsim
