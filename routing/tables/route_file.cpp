#include "routing/tables/route_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/read.h"
#include "routing/routing.h"

namespace flitsim {

LinkFinder::LinkFinder(const Topology& topology) : topology_(topology) {
  const Graph& graph = topology.graph;
  sorted_.reserve(graph.channels());
  for (Vertex at; at.index < graph.vertices(); ++at.index) {
    for (Port port; port.index < graph.degree(at); ++port.index) {
      sorted_.push_back(graph.channel(at, port));
    }
    std::ranges::sort(std::span(sorted_).last(graph.degree(at)), {},
                      [&](Channel channel) { return std::pair(graph.target(channel), channel); });
  }
}

std::vector<Port> LinkFinder::ports(Vertex from, Vertex to, const Place& place) const {
  const Graph& graph = topology_.graph;
  const std::uint32_t first = graph.channel(from, Port{0}).index;
  const auto all = std::span(sorted_).subspan(first, graph.degree(from));
  const auto links =
      std::ranges::equal_range(all, to, {}, [&](Channel channel) { return graph.target(channel); });
  if (links.empty()) {
    constexpr std::size_t kShown = 8;
    std::string neighbors = all.empty() ? "none" : "";
    for (const Channel channel : all.first(std::min(all.size(), kShown))) {
      neighbors += (neighbors.empty() ? "" : ", ") + describe(graph.target(channel), topology_);
    }
    throw InputError(place, fmt::format("{} is not a neighbour of {}, whose links lead to: {}{}",
                                        describe(to, topology_), describe(from, topology_),
                                        neighbors, all.size() > kShown ? ", ..." : ""));
  }
  std::vector<Port> working;
  for (const Channel channel : links) {
    if (!graph.failed(channel)) working.emplace_back(channel.index - first);
  }
  return working;
}

std::uint8_t read_vc_class(const Value& cell) {
  return is_wildcard(cell) ? kAnyVc
                           : static_cast<std::uint8_t>(read_integer(cell, 0, kMostVcs - 1));
}

bool is_wildcard(const Value& cell) { return cell.is_null() || cell.text() == "*"; }

}  // namespace flitsim
