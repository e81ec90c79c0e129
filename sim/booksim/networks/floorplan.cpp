#include "sim/booksim/networks/floorplan.h"

namespace flitsim::booksim {

void Floorplan::link(std::uint32_t from, std::uint32_t to, std::int64_t length, const char* name) {
  wiring_.one_way(nodes() + from, nodes() + to, class_of(name, length));
}

std::uint32_t Floorplan::class_of(const std::string& name, std::int64_t length) {
  const auto [found, is_new] = positions_.emplace(std::pair(name, length), classes_.size());
  if (is_new) classes_.push_back({name, Duration{length, 1}});
  return found->second;
}

std::unique_ptr<Topology> Floorplan::finish(const std::vector<Seat>& seats) {
  for (std::uint32_t node = 0; node < nodes(); ++node) {
    wiring_.link(node, nodes() + seats[node].router, class_of(kTerminal, seats[node].length));
  }
  std::unique_ptr<Topology> topology = wiring_.finish("table");
  topology->link_classes = classes_;

  const Graph& graph = topology->graph;
  Seating seating{.port = std::vector<Port>(nodes())};
  for (const Seat& seat : seats) seating.router.push_back(seat.router);
  for (Vertex at{nodes()}; at.index < graph.vertices(); ++at.index) {
    for (Port port; port.index < graph.degree(at); ++port.index) {
      const Vertex next = graph.neighbor(at, port);
      if (graph.is_node(next)) seating.port[next.index] = port;
    }
  }
  topology->views.emplace_back(std::move(seating));
  return topology;
}

}  // namespace flitsim::booksim
