#include <utility>

#include "core/topology/graph.h"
#include "routing/adapters/adapt.h"

namespace flitsim {
namespace {

/// By channel, the next port that leads to the same vertex, round in a circle. Empty if there are
/// no parallel links.
std::vector<Port> find_twins(const Graph& graph) {
  std::vector<Port> twins;
  // By target: the last channel seen to lead there, plus 1.
  std::vector<std::uint32_t> last_to(graph.vertices());
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    const std::uint32_t first = graph.channel(at, Port{0}).index;
    for (std::uint32_t channel = first; channel < first + graph.degree(at); ++channel) {
      const std::uint32_t earlier =
          std::exchange(last_to[graph.target(Channel{channel}).index], channel + 1);
      if (earlier <= first) continue;
      for (Vertex each; twins.size() < graph.channels(); ++each.index) {
        for (Port port; port.index < graph.degree(each); ++port.index) twins.push_back(port);
      }
      std::swap(twins[channel], twins[earlier - 1]);
    }
  }
  return twins;
}

class ParallelLinks final : public RoutingWrapper {
 public:
  ParallelLinks(std::unique_ptr<Routing> routing, Graph graph, std::vector<Port> twins)
      : RoutingWrapper(std::move(routing)), graph_(std::move(graph)), twins_(std::move(twins)) {}

  void route(const Header& header, Candidates& out) const override {
    const std::size_t first = out.size();
    inner().route(header, out);
    add_twins(header, first, out);
  }

  std::uint64_t starts(Node source, Node destination) const override {
    return inner().starts(source, destination);
  }
  RouteState start(Node source, Node destination, std::uint64_t which) const override {
    return inner().start(source, destination, which);
  }

 private:
  Port twin(Vertex at, Port port) const { return twins_[graph_.channel(at, port).index]; }

  /// Ties go to the earliest candidate. If that were one link for all, the heads at a router would
  /// all request it and leave its twins idle, so it depends on the destination.
  Port leading_twin(const Header& header, Port port) const {
    std::uint32_t count = 1;
    for (Port other = twin(header.at, port); other != port; other = twin(header.at, other)) ++count;
    for (std::uint32_t left = header.destination.index % count; left > 0; --left)
      port = twin(header.at, port);
    return port;
  }

  /// An algorithm that offers a twin itself knows of them, and is left to choose.
  void add_twins(const Header& header, std::size_t first, Candidates& out) const {
    const Vertex at = header.at;
    const std::size_t count = out.size() - first;
    for (std::size_t i = 0; i < count; ++i) {
      Candidate hop = out.all()[first + i];
      const Port own = hop.port;
      if (own.index >= graph_.degree(at) || twin(at, own) == own) continue;
      bool known = false;
      for (std::size_t step = 1; step < count && !known; ++step) {
        const Candidate& other = out.all()[first + (i + step) % count];
        known = other.port != own && other.port.index < graph_.degree(at) &&
                graph_.neighbor(at, other.port) == graph_.neighbor(at, own);
      }
      if (known) continue;
      const Port lead = out.all()[first + i].port = leading_twin(header, own);
      for (hop.port = twin(at, lead); hop.port != lead; hop.port = twin(at, hop.port)) out.add(hop);
    }
  }

  Graph graph_;
  std::vector<Port> twins_;
};

}  // namespace

std::unique_ptr<Routing> over_parallel_links(std::unique_ptr<Routing> routing, const Graph& graph) {
  std::vector<Port> twins = find_twins(graph);
  if (twins.empty()) return routing;
  return std::make_unique<ParallelLinks>(std::move(routing), graph, std::move(twins));
}

}  // namespace flitsim
