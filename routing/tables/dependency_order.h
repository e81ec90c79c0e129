#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/topology/graph.h"

namespace flitsim {

/// A channel dependency graph that grows without ever closing a cycle, and a topological order of
/// it. Its vertices are lanes, each one VC class of one channel, and its edges are turns.
class DependencyOrder {
 public:
  using Lane = std::uint32_t;
  enum class Turn : std::uint8_t { open, taken, closed };

  DependencyOrder(const Graph& graph, std::uint32_t classes);

  Lane lane(Channel channel, std::uint32_t vc_class) const {
    return channel.index * classes_ + vc_class;
  }
  Channel channel(Lane of) const { return channels_[of]; }
  std::uint32_t vc_class(Lane of) const { return of % classes_; }
  std::size_t turns() const { return turns_.size(); }
  /// From the lanes of a channel, each to all the lanes that leave the router at which it ends.
  const Turn* turns_from(Channel channel) const {
    return turns_.data() + first_turn_[lane(channel, 0)];
  }
  /// Every turn that is taken leads to a later lane.
  std::span<const Lane> order() const { return order_; }

  /// Takes a turn unchecked. `sort` must follow.
  void insert(Lane from, Lane to) { turns_[slot(from, to)] = Turn::taken; }
  /// False if the turns have a cycle.
  bool sort();
  /// Takes all the turns of a path, or none. One that would make a cycle is closed for good.
  bool take(std::span<const Lane> path);

 private:
  Lane first_after(Lane from) const {
    return lane(graph_.channel(graph_.target(channel(from)), Port{0}), 0);
  }
  std::size_t slot(Lane from, Lane to) const {
    return first_turn_[from] + (to - first_after(from));
  }
  template <class Visitor>
  void for_each_taken(Lane from, Visitor visit) const;
  bool put_before(Lane from, Lane to);

  const Graph& graph_;
  std::uint32_t classes_;
  /// By lane, which spares a division.
  std::vector<Channel> channels_;
  /// By lane, and one more.
  std::vector<std::size_t> first_turn_ = {0};
  std::vector<Turn> turns_;
  std::vector<Lane> order_;
  /// By lane: its position in `order_`.
  std::vector<std::uint32_t> ranks_;
  /// Room for `put_before`.
  std::vector<std::uint8_t> reached_;
  std::vector<Lane> moved_;
};

}  // namespace flitsim
