#include <algorithm>

#include "sim/booksim/networks/groups.h"
#include "sim/booksim/routing/functions.h"

namespace flitsim::booksim {
namespace {

/// A dragonfly's minimal routing, or UGAL. A packet enters on a random VC. From then on it has only
/// the VC of its phase, however many there are, and that holds for the link to its node too.
///
/// The state has, from the lowest bit: the router to go by, the VC, and whether it is undecided.
class GroupRouting final : public Routing {
 public:
  GroupRouting(const Groups& groups, int vcs, bool by_queues)
      : groups_(groups),
        routers_(groups.count() * groups.size),
        nodes_(routers_ * groups.k),
        last_vc_(by_queues ? 2 : 1),
        vcs_(static_cast<std::uint32_t>(std::max(vcs, last_vc_ + 1))) {}

  void route(const Header& header, Candidates& out) const override {
    const auto via = static_cast<std::uint32_t>(header.state & kVia);
    const auto vc = static_cast<int>((header.state & ~(kDetour | kUndecided)) >> kVcShift);
    const std::uint32_t to = header.destination.index / groups_.k;
    if (header.at.index < nodes_) {
      out.add({.vc_class = static_cast<std::uint8_t>(vc),
               .state = first_phase(header.at.index / groups_.k, via, to)});
      return;
    }
    const std::uint32_t at = header.at.index - nodes_;
    if ((header.state & kDetour) == 0 || at == via) {
      add_minimal(at, header.destination, (header.state & kDetour) == 0 ? vc : 1, out);
      return;
    }
    if ((header.state & kUndecided) != 0) add_minimal(at, header.destination, 1, out);
    out.add({.port = groups_.toward(at, via), .weight = 2, .state = kDetour | via});
  }

  std::uint64_t starts(Node /*source*/, Node /*destination*/) const override {
    return static_cast<std::uint64_t>(vcs_) * (by_queues() ? routers_ : 1);
  }
  RouteState start(Node /*source*/, Node /*destination*/, std::uint64_t which) const override {
    const auto start = static_cast<std::uint32_t>(which);
    return RouteState{start % vcs_} << kVcShift | start / vcs_;
  }

  Choice choice() const override { return by_queues() ? Choice::least_delay : Choice::oblivious; }
  std::int64_t threshold() const override { return 30; }
  int vc_classes() const override { return static_cast<int>(vcs_); }

 private:
  static constexpr unsigned kVcShift = 24;
  static constexpr RouteState kVia = (RouteState{1} << kVcShift) - 1;
  static constexpr RouteState kUndecided = RouteState{1} << 32U;

  static RouteState on_vc(int vc) { return static_cast<RouteState>(vc) << kVcShift; }
  bool by_queues() const { return last_vc_ == 2; }

  RouteState first_phase(std::uint32_t from, std::uint32_t via, std::uint32_t to) const {
    if (!by_queues()) return on_vc(0);
    if (groups_.of(from) == groups_.of(to)) return on_vc(2);
    return groups_.of(from) == groups_.of(via) ? on_vc(1) : kDetour | kUndecided | via;
  }

  void add_minimal(std::uint32_t at, Node destination, int vc, Candidates& out) const {
    const std::uint32_t to = destination.index / groups_.k;
    Port port{3 * groups_.k - 1 + destination.index % groups_.k};
    if (at != to) {
      port = groups_.toward(at, to);
      if (groups_.is_global(port)) vc = last_vc_;
    }
    out.add({.port = port, .vc_class = static_cast<std::uint8_t>(vc), .state = on_vc(vc)});
  }

  Groups groups_;
  std::uint32_t routers_;
  std::uint32_t nodes_;
  int last_vc_;
  Divisor vcs_;
};

}  // namespace

std::unique_ptr<Routing> make_group_routing(const Groups& groups, int vcs, bool by_queues) {
  return std::make_unique<GroupRouting>(groups, vcs, by_queues);
}

}  // namespace flitsim::booksim
