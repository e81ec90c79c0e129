#include "core/topology/grid.h"
#include "routing/adapters/adapt.h"
#include "routing/algorithms/ring_hop.h"
#include "sim/booksim/routing/functions.h"

namespace flitsim::booksim {
namespace {

/// BookSim's `min_adapt`. Of the minimal ports only the lowest dimension's is offered, so the
/// choice is between VCs, and a packet that has taken an escape VC keeps to those. A mesh has one
/// escape VC, and the rest are open to all. A torus has two, and opens only its fourth.
class MinAdapt final : public RoutingWrapper {
 public:
  MinAdapt(std::unique_ptr<Routing> escape, const Grid& grid, bool ranked)
      : RoutingWrapper(std::move(escape)),
        grid_(grid),
        wraps_(grid.wrap() != Grid::Wrap::none),
        ranked_(ranked),
        open_(wraps_ ? 3 : 1) {}

  void route(const Header& header, Candidates& out) const override {
    const std::size_t first = out.size();
    inner().route(header, out);
    const bool escaped = (header.state & kEscaped) != 0;
    for (Candidate& escape : out.all().subspan(first)) {
      escape.state |= kEscaped;
      escape.escape = ranked_ && !escaped;
    }
    if (escaped) return;
    const Port port = wraps_ && out.size() == first + 1 ? way_round(header) : out.all().back().port;
    out.add({.port = port, .vc_class = open_, .state = header.state});
  }

  Choice choice() const override { return Choice::adaptive; }
  bool deterministic() const override { return false; }
  int vc_classes() const override { return open_ + 1; }
  VcMask vcs_of(int vc_class, int vcs) const override {
    const bool takes_the_rest = !wraps_ && vc_class == open_;
    return first_vcs(takes_the_rest ? vcs : vc_class + 1) & ~first_vcs(vc_class);
  }

 private:
  static constexpr RouteState kEscaped = kDetour >> 1U;

  /// The shorter way, or down on a tie.
  Port way_round(const Header& header) const {
    const Grid::Point at = grid_.point(header.at);
    const Grid::Point to = grid_.point(header.destination);
    const Grid::Axis& axis = grid_.first_difference(at, to);
    return axis.full_port(2 * hops_up(axis.of(at), axis.of(to), axis.extent) >= axis.extent);
  }

  const Grid& grid_;
  bool wraps_;
  bool ranked_;
  /// The class that is no escape.
  std::uint8_t open_;
};

}  // namespace

std::unique_ptr<Routing> make_min_adapt(std::unique_ptr<Routing> escape, const Grid& grid,
                                        bool ranked) {
  return std::make_unique<MinAdapt>(std::move(escape), grid, ranked);
}

}  // namespace flitsim::booksim
