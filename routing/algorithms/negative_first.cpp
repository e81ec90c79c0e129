#include "core/registry.h"
#include "routing/grid_routing.h"

namespace flitsim {
namespace {

/// A turn model for any number of dimensions. No packet turns from going up to going down.
class NegativeFirst final : public Routing {
 public:
  explicit NegativeFirst(const Grid& grid) : grid_(grid) {}

  void route(const Header& header, Candidates& out) const override {
    const std::size_t before = out.size();
    add_hops(header, true, out);
    if (out.size() == before) add_hops(header, false, out);
  }

 private:
  void add_hops(const Header& header, bool down, Candidates& out) const {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    for (std::uint32_t dimension = 0; dimension < grid_.dimensions(); ++dimension) {
      const std::uint32_t here = grid_.coordinate(at, dimension);
      const std::uint32_t there = grid_.coordinate(to, dimension);
      if (down ? there < here : there > here) out.add(grid_.port(header.at, {dimension, down}));
    }
  }

  const Grid& grid_;
};

}  // namespace

void register_negative_first(Registry& registry) {
  registry.add<Routing>(
      {"negative_first", "adaptive on a mesh: all hops to lower coordinates come first"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<NegativeFirst>(
            require_mesh(context, "negative_first", options.place()));
      });
}

}  // namespace flitsim
