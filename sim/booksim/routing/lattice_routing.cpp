#include <algorithm>

#include "sim/booksim/routing/functions.h"

namespace flitsim::booksim {
namespace {

class OneOrder final : public Routing {
 public:
  explicit OneOrder(Lattice lattice) : lattice_(std::move(lattice)) {}

  void route(const Header& header, Candidates& out) const override {
    out.add(lattice_.toward(header.at.index, header.destination.index, false));
  }

 private:
  Lattice lattice_;
};

/// The state's lowest bit is the order and the VC class. By the queues, it only breaks a tie.
class EitherOrder final : public Routing {
 public:
  EitherOrder(Lattice lattice, bool by_queues)
      : lattice_(std::move(lattice)), by_queues_(by_queues) {}

  void route(const Header& header, Candidates& out) const override {
    const auto add = [&](RouteState order) {
      out.add({.port = lattice_.toward(header.at.index, header.destination.index, order != 0),
               .vc_class = static_cast<std::uint8_t>(order),
               .state = order});
    };
    add(header.state & 1U);
    if ((header.state & kUndecided) != 0) add(~header.state & 1U);
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override { return 2; }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    return which | (by_queues_ ? kUndecided : 0);
  }
  Choice choice() const override { return by_queues_ ? Choice::least_delay : Choice::oblivious; }
  int vc_classes() const override { return 2; }
  VcMask vcs_of(int vc_class, int vcs) const override { return half_of(vc_class, vcs); }

 private:
  static constexpr RouteState kUndecided = 2;

  Lattice lattice_;
  bool by_queues_;
};

/// In the first phase the state has `kDetour` and the router to go by.
class TwoPhase final : public Routing {
 public:
  TwoPhase(Lattice lattice, Detour detour) : lattice_(std::move(lattice)), detour_(detour) {}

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
  std::int64_t threshold() const override { return 2; }
  bool leaves_own_switch() const override { return detour_ == Detour::anywhere; }
  int vc_classes() const override { return 2; }
  VcMask vcs_of(int vc_class, int vcs) const override { return half_of(vc_class, vcs); }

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
    std::uint32_t stride = 1;
    for (const std::uint32_t extent : lattice_.extents) {
      const auto [low, high] =
          std::minmax({source.index / stride % extent, destination.index / stride % extent});
      const bool is_bounded =
          detour_ == Detour::in_box || (detour_ == Detour::by_queues && low == high);
      visit(is_bounded ? Range{low, high - low + 1, stride} : Range{0, extent, stride});
      stride *= extent;
    }
  }

  std::uint32_t differences(std::uint32_t a, std::uint32_t b) const {
    std::uint32_t count = 0;
    for (const std::uint32_t extent : lattice_.extents) {
      count += a % extent != b % extent ? 1 : 0;
      a /= extent;
      b /= extent;
    }
    return count;
  }

  Lattice lattice_;
  Detour detour_;
};

}  // namespace

std::unique_ptr<Routing> make_one_order(Lattice lattice) {
  return std::make_unique<OneOrder>(std::move(lattice));
}

std::unique_ptr<Routing> make_either_order(Lattice lattice, bool by_queues) {
  return std::make_unique<EitherOrder>(std::move(lattice), by_queues);
}

std::unique_ptr<Routing> make_two_phase(Lattice lattice, Detour detour) {
  return std::make_unique<TwoPhase>(std::move(lattice), detour);
}

}  // namespace flitsim::booksim
