#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/topology/graph.h"
#include "routing/search.h"

namespace flitsim {

/// Chooses one deadlock-free path from every vertex to every node.
///
/// A layer is one VC class with an order of the vertices. Within it a path goes up, to earlier
/// vertices, and then down, which closes no cycle. To go up again it must drop to a lower layer.
/// Phases count from the end of a path: phase 2l is the descent of layer l, and 2l + 1 its ascent.
///
/// Even layers order the vertices by their distance from the root, so the root can descend to any.
/// Odd layers order them by their distance to it, so any can ascend to the root. Two layers thus
/// connect any strongly connected graph, and one will do if every link is two-way.
class LayerPlanner {
 public:
  /// As a number of layers: any shortest path, all in one class.
  static constexpr std::uint32_t kUnrestricted = 0;

  struct Survey {
    /// The fewest layers that give paths as short as those of the layers allowed.
    std::uint32_t layers = 1;
    /// The pairs of nodes that they connect.
    std::uint64_t pairs = 0;
  };
  using Sink = std::function<void(Vertex at, Node destination, Port port, std::uint32_t layer)>;

  LayerPlanner(const Graph& graph, Vertex root);

  /// Whether every working channel has an opposite.
  bool two_way() const { return two_way_; }
  Survey survey(std::uint32_t layers);
  /// Among a vertex's shortest paths within the layers, takes the one that is least used so far.
  void plan(std::uint32_t layers, const Sink& sink);

 private:
  /// A hop that starts one of a vertex's shortest paths.
  struct Offer {
    Channel channel;
    /// The vertex's previous offer, or `kOutOfReach`.
    std::uint32_t previous;
  };
  /// A vertex's way to the destination.
  struct Way {
    std::uint32_t links = kOutOfReach;
    /// The lowest phase in which a way can start; later, that of the way chosen.
    std::uint32_t phase = kOutOfReach;
    /// The highest phase that the paths which join it leave for it.
    std::uint32_t ceiling = kOutOfReach;
    std::uint32_t last_offer = kOutOfReach;
    /// Of the least used way.
    double cost = 0;
    Channel channel;
    std::uint32_t senders = 0;
  };

  void search(Node destination);
  void offer(Vertex start, Channel channel);
  void choose(Vertex start);
  /// `home_` starts at the destination, and any other start at its own vertex.
  Vertex vertex_of(Vertex start) const { return start == home_ ? reached_.front() : start; }
  bool fits(Vertex start, Channel channel, std::uint32_t phase) const;
  std::uint32_t lowest_phase(Vertex start, Channel channel) const;
  double cost(Channel channel) const;
  Way& beyond(Channel channel) { return ways_[graph_.target(channel).index]; }
  const Way& beyond(Channel channel) const { return ways_[graph_.target(channel).index]; }

  const Graph& graph_;
  Graph incoming_;
  /// One past the last vertex. It stands for a node that sends to itself through a switch.
  Vertex home_;
  bool two_way_ = true;
  /// For even and for odd layers.
  std::array<std::vector<std::uint32_t>, 2> ranks_;
  std::uint32_t layers_ = 0;
  /// By channel, the paths chosen so far.
  std::vector<double> loads_;
  std::vector<Way> ways_;
  std::vector<Offer> offers_;
  /// The destination, then each start after all that its offers lead to.
  std::vector<Vertex> reached_;
};

}  // namespace flitsim
