// Coordinates are guessed outwards from one router, and then checked against every link.

#include "core/topology/product.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace flitsim {
namespace {

constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

/// By vertex, how far round it is. Empty unless the graph is a ring, one-way or two-way.
std::vector<std::uint32_t> positions_on_ring(const Graph& graph) {
  const std::uint32_t degree = graph.degree(Vertex{0});
  if (graph.vertices() < 3 || degree == 0 || degree > 2) return {};
  std::vector<std::uint32_t> positions(graph.vertices(), kNone);
  Vertex at;
  Vertex before{kNone};
  for (std::uint32_t position = 0; position < graph.vertices(); ++position) {
    if (positions[at.index] != kNone || graph.degree(at) != degree) return {};
    positions[at.index] = position;
    const Vertex next =
        graph.neighbor(at, Port{graph.neighbor(at, Port{0}) == before ? degree - 1 : 0});
    if (degree == 2 && !graph.port_to(next, at)) return {};
    before = std::exchange(at, next);
  }
  if (at != Vertex{0}) return {};
  return positions;
}

Graph ring(std::uint32_t size, bool two_way) {
  std::vector<ChannelSpec> channels;
  for (Vertex at; at.index < size; ++at.index) {
    channels.push_back({at, Vertex{(at.index + 1) % size}});
    if (two_way) channels.push_back({at, Vertex{(at.index + size - 1) % size}});
  }
  return {size, 0, channels};
}

class Factoriser {
 public:
  explicit Factoriser(const Graph& graph)
      : graph_(graph),
        first_(graph.vertices() == graph.nodes() ? 0 : graph.nodes()),
        levels_(graph.vertices(), kNone) {
    product_.first_router = first_;
  }

  std::optional<CartesianProduct> find() && {
    if (routers() <= 4 || !find_terminals() || !find_dimensions() || !find_coordinates()) {
      return std::nullopt;
    }
    for (std::size_t dimension = 0; dimension < rows_.size(); ++dimension) add_factor(dimension);
    if ((rows_.size() == 1 && !product_.factors[0].is_ring) || !find_ports()) return std::nullopt;
    return std::move(product_);
  }

 private:
  std::uint32_t routers() const { return graph_.vertices() - first_; }
  /// Each router that a channel leads to, with its port.
  std::vector<std::pair<Vertex, Port>> links(Vertex at) const {
    std::vector<std::pair<Vertex, Port>> all;
    for (Port port; port.index < graph_.degree(at); ++port.index) {
      const Vertex next = graph_.neighbor(at, port);
      if (next.index >= first_) all.emplace_back(next, port);
    }
    return all;
  }
  std::span<std::uint32_t> coordinates(Vertex at) {
    return std::span(product_.coordinates)
        .subspan((at.index - first_) * rows_.size(), rows_.size());
  }

  bool find_terminals() {
    if (first_ == 0) return true;
    product_.terminals.assign(first_, Port{kNone});
    for (Vertex at{first_}; at.index < graph_.vertices(); ++at.index) {
      if (links(at).size() == graph_.degree(at)) return false;
      for (Port port; port.index < graph_.degree(at); ++port.index) {
        const Vertex next = graph_.neighbor(at, port);
        if (!graph_.is_node(next)) continue;
        if (graph_.degree(next) != 1 || graph_.neighbor(next, Port{0}) != at) return false;
        product_.terminals[next.index] = port;
      }
    }
    return std::ranges::count(product_.terminals, Port{kNone}) == 0;
  }

  /// Two links of the first router are in different dimensions if they span exactly one square,
  /// and that has no diagonal.
  bool find_dimensions() {
    const Vertex root{first_};
    std::vector<Vertex> leaders;
    const auto spans_square = [&](Vertex a, Vertex b) {
      if (graph_.port_to(a, b)) return false;
      int corners = 0;
      for (const auto& [corner, port] : links(a)) {
        if (corner != root && graph_.port_to(b, corner) && ++corners > 1) return false;
      }
      return corners == 1;
    };
    for (const auto& [next, port] : links(root)) {
      const auto alike = std::ranges::find_if_not(
          leaders, [&, other = next](Vertex leader) { return spans_square(leader, other); });
      dimension_of_[next] = static_cast<std::size_t>(alike - leaders.begin());
      if (alike == leaders.end()) leaders.push_back(next);
      if (routers() >> leaders.size() == 0) return false;
    }
    rows_.assign(leaders.size(), {root});
    return rows_.size() > 1 || (rows_.size() == 1 && dimension_of_.size() <= 2);
  }

  /// Breadth first. A router has the furthest coordinates of those before it, unless it is further
  /// than that: then it extends one of the first router's rows.
  bool find_coordinates() {
    product_.coordinates.resize(routers() * rows_.size());
    std::vector<Vertex> order = {Vertex{first_}};
    levels_[first_] = 0;
    for (std::size_t done = 0; done < order.size(); ++done) {
      const Vertex at = order[done];
      const std::span<std::uint32_t> own = coordinates(at);
      std::uint32_t depth = 0;
      for (std::size_t i = 0; i < own.size(); ++i) depth += levels_[rows_[i][own[i]].index];
      if (depth < levels_[at.index]) {
        const auto moved = static_cast<std::size_t>(std::ranges::max_element(own) - own.begin());
        const std::size_t dimension =
            depth == 0 && dimension_of_.contains(at) ? dimension_of_[at] : moved;
        own[dimension] = static_cast<std::uint32_t>(rows_[dimension].size());
        rows_[dimension].push_back(at);
      }
      for (const auto& [next, port] : links(at)) {
        if (levels_[next.index] == kNone) {
          levels_[next.index] = levels_[at.index] + 1;
          order.push_back(next);
        }
        if (levels_[next.index] <= levels_[at.index]) continue;
        // A row's routers are numbered in order of their distance.
        std::ranges::transform(own, coordinates(next), coordinates(next).begin(), std::ranges::max);
      }
    }
    return order.size() == routers() && coordinates_are_distinct();
  }

  bool coordinates_are_distinct() {
    double points = 1;
    for (const std::vector<Vertex>& row : rows_) points *= static_cast<double>(row.size());
    if (points != routers()) return false;
    std::vector<bool> taken(routers());
    for (Vertex at{first_}; at.index < graph_.vertices(); ++at.index) {
      std::size_t point = 0;
      for (std::size_t i = 0; i < rows_.size(); ++i)
        point = point * rows_[i].size() + coordinates(at)[i];
      taken[point] = true;
    }
    return std::ranges::count(taken, false) == 0;
  }

  /// The only dimension in which two routers differ, or else the number of dimensions.
  std::size_t dimension_between(Vertex a, Vertex b) {
    const std::span<const std::uint32_t> from = coordinates(a);
    const std::span<const std::uint32_t> to = coordinates(b);
    const auto [here, there] = std::ranges::mismatch(from, to);
    if (here == from.end() || !std::equal(here + 1, from.end(), there + 1)) return rows_.size();
    return static_cast<std::size_t>(here - from.begin());
  }

  void add_factor(std::size_t dimension) {
    std::vector<ChannelSpec> channels;
    for (const Vertex at : rows_[dimension]) {
      for (const auto& [next, port] : links(at)) {
        if (dimension_between(at, next) != dimension) continue;
        channels.push_back(
            {Vertex{coordinates(at)[dimension]}, Vertex{coordinates(next)[dimension]}});
      }
    }
    const auto size = static_cast<std::uint32_t>(rows_[dimension].size());
    Graph factor(size, 0, channels);
    const std::vector<std::uint32_t> positions = positions_on_ring(factor);
    if (!positions.empty()) {
      for (Vertex at{first_}; at.index < graph_.vertices(); ++at.index) {
        coordinates(at)[dimension] = positions[coordinates(at)[dimension]];
      }
      factor = ring(size, factor.degree(Vertex{0}) == 2);
    }
    product_.factors.push_back({std::move(factor), !positions.empty()});
  }

  bool find_ports() {
    product_.ports.resize(graph_.channels());
    std::vector<std::uint32_t> classes(rows_.size(), kNone);
    for (Vertex at{first_}; at.index < graph_.vertices(); ++at.index) {
      // By dimension, then by the coordinate there.
      std::map<std::pair<std::size_t, std::uint32_t>, Port> own;
      for (const auto& [next, port] : links(at)) {
        const std::size_t dimension = dimension_between(at, next);
        if (dimension == rows_.size()) return false;
        const std::uint32_t link_class = graph_.link_class(graph_.channel(at, port));
        if (classes[dimension] == kNone) classes[dimension] = link_class;
        if (classes[dimension] != link_class ||
            !own.try_emplace({dimension, coordinates(next)[dimension]}, port).second) {
          return false;
        }
      }
      if (!list_ports(at, own)) return false;
    }
    return true;
  }

  /// False unless the router has just the links that the factors give it.
  bool list_ports(Vertex at, const std::map<std::pair<std::size_t, std::uint32_t>, Port>& own) {
    std::uint32_t listed = 0;
    for (std::size_t dimension = 0; dimension < rows_.size(); ++dimension) {
      const Graph& factor = product_.factors[dimension].graph;
      const Vertex here{coordinates(at)[dimension]};
      for (Port port; port.index < factor.degree(here); ++port.index) {
        const auto found = own.find({dimension, factor.neighbor(here, port).index});
        if (found == own.end() || listed == own.size()) return false;
        product_.ports[graph_.channel(at, Port{listed++}).index] = found->second;
      }
    }
    return listed == own.size();
  }

  const Graph& graph_;
  std::uint32_t first_;
  /// By vertex: the distance from the first router.
  std::vector<std::uint32_t> levels_;
  /// For each neighbour of the first router.
  std::map<Vertex, std::size_t> dimension_of_;
  /// By dimension, then by coordinate: the routers in line with the first.
  std::vector<std::vector<Vertex>> rows_;
  CartesianProduct product_;
};

}  // namespace

std::optional<CartesianProduct> find_product(const Graph& graph) {
  return Factoriser(graph).find();
}

}  // namespace flitsim
