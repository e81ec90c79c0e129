#include "core/topology/metrics/metrics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "core/random.h"
#include "core/topology/reach.h"

namespace flitsim {
namespace {

/// Two-way and one-way links at random, some of them parallel.
std::vector<ChannelSpec> random_channels(Random& random, std::uint32_t vertices, bool one_way) {
  std::vector<ChannelSpec> channels;
  for (std::uint64_t left = vertices + random.below(std::uint64_t{4} * vertices); left > 0;
       --left) {
    const Vertex a{random.below(vertices)};
    const Vertex b{(a.index + 1 + random.below(vertices - 1)) % vertices};
    channels.push_back({a, b});
    if (!one_way || random.below(2) == 0) channels.push_back({b, a});
  }
  return channels;
}

TEST(Metrics, CutsAgreeWithTryingEverySubset) {
  constexpr std::uint32_t kVertices = 9;
  Random random(1, 0, Purpose::data);
  int below_least_degree = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const auto nodes = static_cast<std::uint32_t>(kVertices - random.below(4));
    const std::vector<ChannelSpec> channels = random_channels(random, kVertices, trial % 2 == 1);
    if (find_cut_pair(Living(nodes), kVertices, channels)) continue;
    const Topology topology(Graph(nodes, kVertices - nodes, channels));
    const Links links(topology.graph);

    std::uint32_t connectivity = links.size();
    std::uint32_t bisection = links.size();
    for (std::uint32_t side = 0; side < 1U << kVertices; ++side) {
      const auto inside = [&](Vertex vertex) { return (side >> vertex.index) % 2 == 1; };
      const auto nodes_inside = static_cast<std::uint32_t>(std::popcount(side % (1U << nodes)));
      std::uint32_t leaving = 0;
      for (const ChannelSpec& channel : channels)
        leaving += inside(channel.from) && !inside(channel.to) ? 1 : 0;
      std::uint32_t crossing = 0;
      for (std::uint32_t link = 0; link < links.size(); ++link)
        crossing += inside(links.ends(link)[0]) != inside(links.ends(link)[1]) ? 1 : 0;
      if (nodes_inside > 0 && nodes_inside < nodes) connectivity = std::min(connectivity, leaving);
      if (nodes_inside == nodes / 2) bisection = std::min(bisection, crossing);
    }

    const Metrics metrics = measure(topology, std::vector{1.0});
    EXPECT_EQ(metrics.connectivity, connectivity) << trial;
    EXPECT_EQ(metrics.bisection.weight, bisection) << trial;
    EXPECT_TRUE(metrics.bisection.exact);
    below_least_degree += connectivity < metrics.least_degree ? 1 : 0;
  }
  EXPECT_GT(below_least_degree, 10);
}

TEST(Metrics, DistancesAreSampledOnlyPastTheBudget) {
  constexpr std::uint32_t kNodes = 500;
  std::vector<ChannelSpec> line;
  for (std::uint32_t node = 1; node < kNodes; ++node) {
    line.push_back({Vertex{node - 1}, Vertex{node}});
    line.push_back({Vertex{node}, Vertex{node - 1}});
  }
  const Graph graph(kNodes, 0, line);
  const Distances all = measure_distances(graph);
  EXPECT_TRUE(all.exact);
  EXPECT_DOUBLE_EQ(all.mean, (kNodes + 1) / 3.0);
  const Distances sampled = measure_distances(graph, 1);
  EXPECT_FALSE(sampled.exact);
  EXPECT_EQ(sampled.diameter, kNodes - 1);
  EXPECT_NEAR(sampled.mean, all.mean, all.mean / 10);
}

}  // namespace
}  // namespace flitsim
