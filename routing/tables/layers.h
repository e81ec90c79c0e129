#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "routing/tables/router_graph.h"

namespace flitsim {

/// The turns that a deadlock-free path may take.
///
/// A layer is one VC class with an order of the routers. Within it a path goes up, to earlier
/// routers, and then down, which closes no cycle. To go up again it must drop to a lower layer.
/// Phases count from the end of a path: phase 2l is the descent of layer l, and 2l + 1 its ascent.
///
/// Even layers order the routers by their distance from a root, so the root can descend to any.
/// Odd layers order them by their distance to it, so any can ascend to the root. Two layers thus
/// connect any strongly connected graph, and one will do if every link is two-way.
class Layers {
 public:
  struct Link {
    Vertex from;
    Vertex to;
    Channel arc;
    std::uint8_t speed = 0;
  };
  /// The phases repeat after an even and an odd layer.
  static constexpr unsigned kPeriod = 4;

  /// Allows every turn, in one phase. Its orders only guide a search.
  explicit Layers(const RouterGraph& routers);
  /// With `hosts_last`, the order is that of the graph without its hosts. One layer then connects
  /// all that needs no host, but each host on a path costs a layer.
  Layers(const RouterGraph& routers, Vertex root, bool hosts_last);

  bool restricts() const { return restricts_; }
  /// Half of `kPeriod` if the two kinds of layer are alike.
  int period() const { return period_; }

  /// By arc: how far below this phase the highest lies in which it may be taken. That may be below
  /// 0.
  std::span<const std::uint8_t> drops(int phase) const {
    return drops_[static_cast<unsigned>(phase) % kPeriod];
  }
  /// The routers, such that every arc of the phase leads to an earlier one. That holds for any
  /// target, so one pass in this order finds the paths to many.
  std::span<const Vertex> order(int phase) const {
    return orders_[static_cast<unsigned>(phase) % kPeriod];
  }
  /// The arcs of the phase, in that order of the routers that they leave.
  std::span<const Link> links(int phase) const {
    return links_[static_cast<unsigned>(phase) % kPeriod];
  }

 private:
  std::array<std::vector<std::uint8_t>, kPeriod> drops_;
  std::array<std::vector<Vertex>, kPeriod> orders_;
  std::array<std::vector<Link>, kPeriod> links_;
  int period_ = kPeriod;
  bool restricts_ = true;
};

}  // namespace flitsim
