#include <fmt/core.h>

#include <algorithm>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <boost/property_map/function_property_map.hpp>
#include <numeric>

#include "core/memory.h"
#include "core/topology/boost_graph.h"
#include "sim/booksim/routing/functions.h"

namespace flitsim::booksim {
namespace {

constexpr std::uint32_t kUnreached = ~std::uint32_t{0};

/// The shortest way by link length, with nothing done about deadlock. Of equal ways, the last hop
/// is from the router nearest to the start, and then from the one with the lowest number.
class Shortest final : public Routing {
 public:
  Shortest(const Topology& topology, const Place& place)
      : graph_(topology.graph), routers_(graph_.vertices() - graph_.nodes()) {
    require_memory(1.0 * routers_ * routers_ * sizeof(Port), "the routing table", place);
    ports_.resize(std::size_t{routers_} * routers_, Port{kUnreached});
    for (std::uint32_t from = 0; from < routers_; ++from) fill_row(topology, from);
  }

  void route(const Header& header, Candidates& out) const override {
    const Port port = ports_[std::size_t{header.at.index} * routers_ + header.destination.index];
    if (port.index == kUnreached) {
      throw InputError(fmt::format("no links lead from router {} to router {}, counted in order",
                                   header.at.index, header.destination.index));
    }
    out.add(port);
  }

 private:
  void fill_row(const Topology& topology, std::uint32_t from) {
    const auto length = [&](Channel channel) {
      return topology.link_classes[graph_.link_class(channel)].th.value_or(Duration{1}).numerator;
    };
    const Vertex start{graph_.nodes() + from};
    std::vector<std::int64_t> distance(graph_.vertices());
    boost::dijkstra_shortest_paths_no_color_map(
        boost_graph(graph_), start.index,
        boost::distance_map(distance.data())
            .weight_map(boost::make_function_property_map<BoostGraph::edge_descriptor>(
                [&](const BoostGraph::edge_descriptor& edge) {
                  return length(Channel{edge.idx});
                })));

    std::vector<std::uint32_t> order(routers_);
    std::iota(order.begin(), order.end(), graph_.nodes());
    std::ranges::stable_sort(order, {}, [&](std::uint32_t vertex) { return distance[vertex]; });
    const auto first_hop = [&](Vertex to) -> Port& {
      return ports_[std::size_t{from} * routers_ + to.index - graph_.nodes()];
    };
    for (const std::uint32_t index : order) {
      const Vertex at{index};
      if (at != start && first_hop(at).index == kUnreached) break;
      for (Port port; port.index < graph_.degree(at); ++port.index) {
        const Vertex next = graph_.neighbor(at, port);
        if (graph_.is_node(next) || first_hop(next).index != kUnreached) continue;
        if (distance[index] + length(graph_.channel(at, port)) == distance[next.index]) {
          first_hop(next) = at == start ? port : first_hop(at);
        }
      }
    }
  }

  const Graph& graph_;
  std::uint32_t routers_;
  std::vector<Port> ports_;
};

}  // namespace

std::unique_ptr<Routing> make_shortest(const Topology& topology, const Place& place) {
  return std::make_unique<Shortest>(topology, place);
}

}  // namespace flitsim::booksim
