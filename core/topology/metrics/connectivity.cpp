// The least cut parts some node from all the nodes before it, in any order. So it is the least of
// the flows from each node into its predecessors. In a random order these soon lie all round it and
// each search stays near home, whereas Boost's least-cut and flow algorithms walk the whole graph
// for every node.

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "core/random.h"
#include "core/topology/metrics/metrics.h"

namespace flitsim {
namespace {

/// A flow network in which every arc has room for one unit.
class UnitFlow {
 public:
  explicit UnitFlow(std::uint32_t vertices) : places_(vertices) {}

  std::uint32_t add_vertex() {
    places_.emplace_back();
    return static_cast<std::uint32_t>(places_.size() - 1);
  }

  /// An arc is stored next to its reverse.
  void add_arc(std::uint32_t from, std::uint32_t to, bool both_ways) {
    append(from, to, 1);
    append(to, from, both_ways ? 1 : 0);
  }

  void make_sink(std::uint32_t vertex) { places_[vertex].sink = true; }

  /// The most that can flow into the sinks, up to `enough`. The network is left as it was.
  std::uint32_t flow_from(std::uint32_t source, std::uint32_t enough) {
    std::vector<std::uint32_t> used;
    std::uint32_t flow = 0;
    const auto take = [&](std::uint32_t arc) {
      push(arc);
      used.push_back(arc);
    };
    // Each first arc is tried once: what could not be reached through it never will be.
    for (std::uint32_t first = places_[source].first; first != kNone && flow < enough;
         first = arcs_[first].next) {
      while (arcs_[first].room > 0 && flow < enough) {
        std::uint32_t at = find_sink(source, first);
        if (at == kNone) break;
        for (; at != source; at = arcs_[places_[at].came_by ^ 1U].to) take(places_[at].came_by);
        ++flow;
      }
    }
    for (const std::uint32_t arc : used) push(arc ^ 1U);
    return flow;
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  struct Arc {
    std::uint32_t to = 0;
    std::uint32_t next = kNone;
    std::int32_t room = 0;
  };
  struct Place {
    std::uint32_t first = kNone;
    std::uint32_t came_by = kNone;
    std::uint32_t search = 0;
    bool sink = false;
  };

  void append(std::uint32_t from, std::uint32_t to, std::int32_t room) {
    arcs_.push_back({to, places_[from].first, room});
    places_[from].first = static_cast<std::uint32_t>(arcs_.size() - 1);
  }

  void push(std::uint32_t arc) {
    --arcs_[arc].room;
    ++arcs_[arc ^ 1U].room;
  }

  /// Whether the arc leads to a sink.
  bool follow(std::uint32_t arc) {
    Place& place = places_[arcs_[arc].to];
    if (arcs_[arc].room == 0 || place.search == search_) return false;
    place.search = search_;
    place.came_by = arc;
    queue_.push_back(arcs_[arc].to);
    return place.sink;
  }

  std::uint32_t find_sink(std::uint32_t source, std::uint32_t first) {
    places_[source].search = ++search_;
    queue_.clear();
    if (follow(first)) return queue_.back();
    // NOLINTNEXTLINE(modernize-loop-convert): the queue grows as it is read.
    for (std::size_t done = 0; done < queue_.size(); ++done) {
      for (std::uint32_t arc = places_[queue_[done]].first; arc != kNone; arc = arcs_[arc].next) {
        if (follow(arc)) return queue_.back();
      }
    }
    return kNone;
  }

  std::vector<Place> places_;
  std::vector<Arc> arcs_;
  std::vector<std::uint32_t> queue_;
  std::uint32_t search_ = 0;
};

UnitFlow flow_network(const Graph& graph, const Links& links, bool reversed) {
  UnitFlow network(graph.vertices());
  for (std::uint32_t link = 0; link < links.size(); ++link) {
    const std::span<const Vertex> ends = links.ends(link);
    if (ends.size() == 2) {
      const bool ascends = (graph.target(links.channels(link).front()) == ends[1]) != reversed;
      network.add_arc(ends[ascends ? 0 : 1].index, ends[ascends ? 1 : 0].index,
                      links.channels(link).size() > 1);
      continue;
    }
    // All that crosses a bus goes through one arc.
    const std::uint32_t in = network.add_vertex();
    const std::uint32_t out = network.add_vertex();
    network.add_arc(in, out, false);
    for (const Vertex end : ends) {
      network.add_arc(end.index, in, false);
      network.add_arc(out, end.index, false);
    }
  }
  return network;
}

}  // namespace

std::uint32_t measure_connectivity(const Graph& graph, const Links& links) {
  std::vector<std::uint32_t> order(graph.nodes());
  std::iota(order.begin(), order.end(), 0);
  Random random(0, 0, Purpose::route);
  random.shuffle(order);

  std::uint32_t least = links.size();
  for (const std::uint32_t node : order)
    least = std::min(least, static_cast<std::uint32_t>(links.at(Node{node}).size()));
  bool one_way = false;
  for (std::uint32_t link = 0; link < links.size(); ++link)
    one_way = one_way || links.channels(link).size() == 1;

  for (const bool reversed : {false, true}) {
    if (least <= 1 || (reversed && !one_way)) break;
    UnitFlow network = flow_network(graph, links, reversed);
    for (std::size_t i = 1; i < order.size() && least > 1; ++i) {
      network.make_sink(order[i - 1]);
      least = network.flow_from(order[i], least);
    }
  }
  return least;
}

}  // namespace flitsim
