#include "routing/algorithms/two_phase.h"

#include <algorithm>

namespace flitsim {
namespace {

/// In the first phase the state has `kDetour` and the router to go by.
class TwoPhase final : public VcHalves {
 public:
  TwoPhase(Lattice lattice, Detour detour, const Options& options, UgalRule rule)
      : VcHalves(options), lattice_(std::move(lattice)), detour_(detour), rule_(rule) {}

  void route(const Header& header, Candidates& out) const override {
    const std::uint32_t at = header.at.index;
    const std::uint32_t to = header.destination.index;
    const auto via = static_cast<std::uint32_t>(header.state);
    const bool undecided = (header.state & kUndecided) != 0;
    if (header.state == 0 || undecided) {
      out.add({.port = lattice_.toward(at, to, false),
               .vc_class = 1,
               .weight = static_cast<std::uint16_t>(undecided ? differences(at, to) : 1)});
    }
    if (header.state == 0) return;
    const Port port = lattice_.toward(at, via, false);
    const std::uint32_t next = lattice_.beyond(at, port);
    const bool ends = next == via || (next == to && detour_ == Detour::until_met);
    out.add({.port = port,
             .weight = static_cast<std::uint16_t>(
                 undecided ? differences(at, via) + differences(via, to) : 1),
             .state = ends ? 0 : kDetour | via});
  }

  std::uint64_t starts(Node source, Node destination) const override {
    std::uint64_t count = 1;
    for_each_range(source, destination, [&](Range range) { count *= range.count; });
    return count;
  }

  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    std::uint64_t via = 0;
    for_each_range(source, destination, [&](Range range) {
      via += (range.first + which % range.count) * range.stride;
      which /= range.count;
    });
    if (via == source.index) return 0;
    return kDetour | via | (detour_ == Detour::by_queues ? kUndecided : 0);
  }

  Choice choice() const override {
    return detour_ == Detour::by_queues ? Choice::least_delay : Choice::oblivious;
  }
  std::int64_t threshold() const override { return rule_.threshold; }
  bool sees_whole_paths() const override { return rule_.global; }
  bool leaves_own_switch() const override { return detour_ == Detour::anywhere; }

 private:
  static constexpr RouteState kUndecided = RouteState{1} << 32U;

  /// The coordinates that the detour may have in one dimension.
  struct Range {
    std::uint32_t first = 0;
    std::uint32_t count = 1;
    std::uint32_t stride = 1;
  };

  template <class Visitor>
  void for_each_range(Node source, Node destination, const Visitor& visit) const {
    const Grid& grid = lattice_.grid;
    for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
      const auto [low, high] = std::minmax(
          {grid.coordinate(source, dimension), grid.coordinate(destination, dimension)});
      const bool is_bounded =
          detour_ == Detour::in_box || (detour_ == Detour::by_queues && low == high);
      const std::uint32_t stride = grid.stride(dimension);
      visit(is_bounded ? Range{low, high - low + 1, stride}
                       : Range{0, grid.extent(dimension), stride});
    }
  }

  std::uint32_t differences(std::uint32_t a, std::uint32_t b) const {
    const Grid& grid = lattice_.grid;
    const Grid::Point apart = grid.point(Vertex{a}) ^ grid.point(Vertex{b});
    std::uint32_t count = 0;
    for (std::uint32_t dimension = 0; dimension < grid.dimensions(); ++dimension) {
      count += grid.coordinate(apart, dimension) != 0 ? 1 : 0;
    }
    return count;
  }

  Lattice lattice_;
  Detour detour_;
  UgalRule rule_;
};

}  // namespace

std::unique_ptr<Routing> make_two_phase(const Lattice& lattice, Detour detour,
                                        const Options& options, UgalRule rule) {
  return with_terminals(std::make_unique<TwoPhase>(lattice, detour, options, rule),
                        *lattice.topology);
}

}  // namespace flitsim
