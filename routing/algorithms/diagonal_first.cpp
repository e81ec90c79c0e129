#include "core/registry.h"
#include "core/topology/families/hex.h"
#include "routing/algorithms/require_view.h"

namespace flitsim {
namespace {

/// Dimension order on a hexagonal grid: the diagonal while it helps both coordinates, then x, then
/// y.
class DiagonalFirst final : public Routing {
 public:
  DiagonalFirst(Hex hex, const Graph& graph) : width_(hex.width), graph_(graph) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t at = header.at.index;
    const std::uint32_t to = header.destination.index;
    const int x = towards(at % width_, to % width_);
    const int y = towards(at / width_, to / width_);
    const Vertex next{at + x + (x == 0 || x == y ? y * width_ : 0)};
    Port port;
    while (graph_.neighbor(header.at, port) != next) ++port.index;
    out.add(port);
  }
  bool deterministic() const override { return true; }

 private:
  static int towards(std::uint32_t from, std::uint32_t to) {
    return (to > from ? 1 : 0) - (to < from ? 1 : 0);
  }

  std::uint32_t width_;
  const Graph& graph_;
};

}  // namespace

void register_diagonal_first(Registry& registry) {
  registry.add<Routing>(
      {"diagonal_first", "on a hexagonal grid: the diagonal, then x, then y"},
      [](Options& options, const Routing::Context& context) -> std::unique_ptr<Routing> {
        return std::make_unique<DiagonalFirst>(
            require_view<Hex>(context, "diagonal_first", "a hexagonal grid", options.place()),
            context.topology.graph);
      });
}

}  // namespace flitsim
