#include "core/topology/product.h"

#include <gmock/gmock.h>

#include <numeric>

#include "core/random.h"

namespace flitsim {
namespace {

using Edges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// A line, a ring or a complete graph, none of which is itself a product.
std::pair<std::uint32_t, Edges> random_factor(Random& random) {
  const std::uint64_t kind = random.below(3);
  const auto size = static_cast<std::uint32_t>((kind == 1 ? 5 : 3) + random.below(3));
  Edges edges;
  for (std::uint32_t a = 0; a < size; ++a) {
    for (std::uint32_t b = a + 1; b < size; ++b) {
      if (kind == 2 || b == a + 1 || (kind == 1 && b - a == size - 1)) edges.emplace_back(a, b);
    }
  }
  return {size, edges};
}

Graph graph_of(std::uint32_t nodes, const Edges& edges, std::uint32_t first_class = 0) {
  std::vector<ChannelSpec> channels;
  for (const auto& [a, b] : edges) {
    const std::uint32_t link_class = channels.empty() ? first_class : 0;
    channels.push_back({Vertex{a}, Vertex{b}, link_class});
    channels.push_back({Vertex{b}, Vertex{a}, link_class});
  }
  return {nodes, 0, channels};
}

TEST(CartesianProduct, IsFoundUnderAnyNumberingButNotWithOneLinkChanged) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, 0, Purpose::data);
    std::uint32_t nodes = 1;
    Edges edges;
    std::vector<std::uint32_t> sizes;
    while (sizes.size() < 2 + seed % 2) {
      const auto [size, factor] = random_factor(random);
      Edges larger;
      for (std::uint32_t copy = 0; copy < size; ++copy) {
        for (const auto& [a, b] : edges) larger.emplace_back(copy * nodes + a, copy * nodes + b);
      }
      for (std::uint32_t at = 0; at < nodes; ++at) {
        for (const auto& [a, b] : factor) larger.emplace_back(a * nodes + at, b * nodes + at);
      }
      edges = larger;
      nodes *= sizes.emplace_back(size);
    }
    std::vector<std::uint32_t> numbers(nodes);
    std::iota(numbers.begin(), numbers.end(), 0);
    random.shuffle(numbers);
    random.shuffle(edges);
    for (auto& edge : edges) edge = {numbers[edge.first], numbers[edge.second]};

    std::vector<std::uint32_t> found;
    const CartesianProduct product =
        find_product(graph_of(nodes, edges)).value_or(CartesianProduct{});
    found.reserve(product.factors.size());
    for (const auto& factor : product.factors) found.push_back(factor.graph.nodes());
    EXPECT_THAT(found, testing::UnorderedElementsAreArray(sizes));

    EXPECT_FALSE(find_product(graph_of(nodes, edges, 1)));
    edges.push_back(edges.back());
    EXPECT_FALSE(find_product(graph_of(nodes, edges)));
    edges.resize(edges.size() - 2);
    EXPECT_FALSE(find_product(graph_of(nodes, edges)));
  }
}

}  // namespace
}  // namespace flitsim
