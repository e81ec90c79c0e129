#include <gmock/gmock.h>

#include <cmath>

#include "core/random.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "routing/analysis/search.h"
#include "routing/tables/path_weights.h"
#include "tests/routing/routed.h"

namespace flitsim {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Path = Routed::Path;

Routed on_mesh(const std::string& routing, const std::string& file) {
  return {"mesh dims=4,4", routing, 0, file};
}

void require_flow(const Routed& network) {
  require_routes(network.topology(), network.routing(), Mapping({5}));
}

TEST(Table, NeedsOnlyTheRowsThatTheTrafficUses) {
  const Routed network =
      on_mesh("table", "node,dst,next,remark\n0,5,4,up\n4,5,5,right\n5,5,5,here\n");
  require_flow(network);
  EXPECT_EQ(network.path(0, 5), (Path{0, 4, 5}));
  EXPECT_THAT(network.notes(), ElementsAre(HasSubstr("remark")));
}

TEST(Table, RepeatedRowsAreAlternativesAndSpecificRowsWin) {
  const Routed network = on_mesh("table",
                                 "node,dst,next,from\n"
                                 "0,*,1,\n0,5,4,\n0,5,1,\n1,*,2,\n1,5,5,\n4,5,5,\n"
                                 "1,5,2,0\n2,5,6,\n6,*,5,\n");
  EXPECT_THAT(network.paths(0, 5), ElementsAre(Path{0, 1, 2, 6, 5}, Path{0, 4, 5}));
  EXPECT_THAT(network.paths(1, 5), ElementsAre(Path{1, 5}));
  EXPECT_THAT(network.paths(0, 2), ElementsAre(Path{0, 1, 2}));
}

TEST(Table, WeightsSplitTheLoad) {
  const Routed network =
      on_mesh("table", "node,dst,next,weight\n0,5,1,3\n0,5,4,1\n1,5,5,\n4,5,5,\n");
  const ChannelLoad load = network.load(Mapping({5}));
  EXPECT_TRUE(load.exact);
  EXPECT_DOUBLE_EQ(load.channels[0], 0.75);
  EXPECT_DOUBLE_EQ(load.channels[1], 0.25);
}

TEST(Table, TheVcColumnCanBreakACycle) {
  const std::string ring = "ring nodes=3 unidirectional=true";
  EXPECT_FALSE(
      Routed(ring, "table", 2, "node,dst,next\n0,*,1\n1,*,2\n2,*,0\n").prove().deadlock_free());
  const Routed dateline(ring, "table", 0,
                        "node,dst,next,vc,from\n0,*,1,0,\n0,*,1,1,2\n1,*,2,0,\n2,*,0,0,\n");
  EXPECT_EQ(dateline.routing().vc_classes(), 2);
  EXPECT_TRUE(dateline.prove().deadlock_free());
}

TEST(RouteFiles, FaultsAreRefusedWithTheirPlace) {
  const std::vector<std::array<const char*, 4>> cases = {
      {"table", "node,dst,next\n0,5,4\n", "from 0 (0,0) cannot reach 5 (1,1)",
       "no row for node 4 (0,1)"},
      {"table", "node,dst,next\n0,5,4\n4,5,8\n8,5,4\n", "cannot reach 5",
       "loops: 4 (0,1) -> 8 (0,2) -> 4"},
      {"table", "node,dst,next\n0,5,4\n4,5,5\n4,5,0\n", "cannot reach 5", "loops"},
      {"table", "node,dst,next\n0,5,4\n4,5,6\n", "routes.csv:3", "6 (2,1) is not a neighbour of 4"},
      {"table", "node,dst,next\n0,16,4\n", "routes.csv:2", "0 to 15"},
      {"table", "node,dst,next,from\n0,5,4,7\n", "routes.csv:2", "not a neighbour"},
      {"table", "node,dst,next,vc\n0,5,4,64\n", "routes.csv:2", "63"},
      {"table", "node,dst,next,weight,escape\n0,5,4,2,true\n", "routes.csv:2", "both"},
      {"source", "src,dst,path\n0,4,0 4\n", "cannot reach 5", "no row for src 0"},
      {"source", "src,dst,path\n0,5,0 5\n", "routes.csv:2", "not a neighbour"},
      {"source", "src,dst,path\n0,5,0 4\n", "routes.csv:2", "a path from 0 (0,0) to 5 (1,1)"},
      {"source", "src,dst,path,vc\n0,5,0 4 5,0 1 1\n", "routes.csv:2", "2 links"}};
  for (const auto& test : cases) {
    EXPECT_THAT([&] { require_flow(on_mesh(test[0], test[1])); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(test[2]), HasSubstr(test[3]))));
  }
}

TEST(SourceRoutes, FollowTheirPathsEvenThroughTheDestination) {
  const Routed network =
      on_mesh("source", "src,dst,path\n0,5,0 1 5 6 5\n1,1,1\n0,5,\"0,0  (0, 1) 0b101\"\n");
  EXPECT_THAT(network.paths(0, 5), ElementsAre(Path{0, 1, 5, 6, 5}, Path{0, 4, 5}));
}

TEST(SourceRoutes, AreCoveredByTheDeadlockProof) {
  const std::string three = "src,dst,path,vc\n0,5,0 1 5,0\n1,4,1 5 4,0\n5,0,5 4 0,0\n";
  EXPECT_EQ(on_mesh("source", three + "4,1,4 0 1,0\n").prove().cycle.size(), 4);
  EXPECT_TRUE(on_mesh("source", three + "4,1,4 0 1,0 1\n").prove().deadlock_free());
}

/// A cycle through every vertex in a random order, and some random channels more.
Graph random_graph(std::uint64_t seed, bool two_way) {
  Random random(seed, 0, Purpose::data);
  const auto vertices = static_cast<std::uint32_t>(3 + random.below(18));
  std::vector<Vertex> order;
  for (std::uint32_t count = 0; count < vertices; ++count) {
    order.emplace(order.begin() + static_cast<std::ptrdiff_t>(random.below(count + 1)), count);
  }
  std::vector<ChannelSpec> channels;
  const auto link = [&](Vertex from, Vertex to, bool failed) {
    if (from == to) return;
    channels.push_back({.from = from, .to = to, .failed = failed});
    if (two_way) channels.push_back({.from = to, .to = from, .failed = failed});
  };
  for (std::uint32_t at = 0; at < vertices; ++at)
    link(order[at], order[(at + 1) % vertices], false);
  for (std::uint64_t more = random.below(vertices); more > 0; --more) {
    const Vertex from{random.below(vertices)};
    link(from, Vertex{random.below(vertices)}, more % 4 == 0);
  }
  return {vertices, 0, channels};
}

/// The links beyond the shortest, over all pairs.
std::size_t detours(const Routed& network) {
  const Graph graph = working_graph(network.topology().graph, false);
  std::vector<std::uint32_t> distances(graph.vertices());
  std::size_t extra = 0;
  for (std::uint32_t source = 0; source < graph.nodes(); ++source) {
    find_distances(graph, Vertex{source}, distances);
    for (std::uint32_t to = 0; to < graph.nodes(); ++to) {
      if (to != source) extra += network.path(source, to).size() - 1 - distances[to];
    }
  }
  return extra;
}

TEST(ComputedTable, IsDeadlockFreeOnAnyGraphAndShortestGivenTheVcs) {
  std::size_t detours_with_few_vcs = 0;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const bool two_way = seed % 3 == 0;
    const Graph graph = random_graph(seed, two_way);
    const Routed ample(graph, "table", 32);
    const Routed scarce(graph, "table", two_way ? 1 : 2);
    const Routed adaptive(graph, "adaptive", 3);
    for (const Routed* network : {&ample, &scarce, &adaptive}) {
      EXPECT_TRUE(network->prove().deadlock_free());
      require_routes(network->topology(), network->routing(), AllPairs(graph.nodes()));
    }
    EXPECT_EQ(detours(ample), 0);
    EXPECT_EQ(detours(adaptive), 0);
    detours_with_few_vcs += detours(scarce);
  }
  EXPECT_GT(detours_with_few_vcs, 0);
}

TEST(ComputedTable, TakesASpareVcOnlyWhereThatAddsPaths) {
  for (const auto& [topology, vcs] : {std::pair("mesh dims=5,4", 2),
                                      {"hypercube dimension=4", 2},
                                      {"fat_tree arity=2 levels=3", 1},
                                      {"omega nodes=8", 1}}) {
    const Routed network(topology, "table");
    EXPECT_EQ(network.routing().vc_classes(), vcs) << topology;
    EXPECT_EQ(detours(network), 0) << topology;
    EXPECT_EQ(detours(Routed(topology, "table", 1)), 0) << topology;
  }
  EXPECT_EQ(Routed("ring nodes=9", "table").routing().vc_classes(), 2);
  EXPECT_THAT([] { Routed("ring nodes=4 unidirectional=true", "table", 1); },
              ThrowsMessage<InputError>(HasSubstr("needs 2 VCs")));
}

TEST(ComputedTable, IsTheSameWhenGivenTheVcsThatItChose) {
  const Routed chosen("torus dims=6,5", "table");
  const Routed given("torus dims=6,5", "table", chosen.routing().vc_classes());
  for (std::uint32_t pair = 0; pair < 30 * 30; ++pair) {
    ASSERT_EQ(chosen.path(pair / 30, pair % 30), given.path(pair / 30, pair % 30));
  }
}

TEST(ComputedTable, SpreadsItsPaths) {
  const double best = Routed("torus dims=12,12", "dimension_order").load(AllPairs(144)).peak;
  EXPECT_LE(Routed("torus dims=12,12", "table", 3).load(AllPairs(144)).peak, 1.1 * best);
  EXPECT_LE(Routed("fat_tree arity=4 levels=3", "table").load(AllPairs(64)).peak, 1.001 * 64);
}

TEST(PathWeights, HoldWhereTheyOutgrowADouble) {
  constexpr std::uint32_t kStates = 3000;
  // A chain of two arcs side by side, which doubles the paths, or tolls them, at every state.
  // Lane 1 has only the first of them.
  PathGraph paths{std::vector<PathGraph::State>(kStates + 1, {.lanes = 3}), {}};
  for (std::uint32_t from = kStates; from > 0; --from) {
    paths.steps.push_back({from, from - 1, 0, 3});
    paths.steps.push_back({from, from - 1, 1, 1});
  }
  for (const float toll : {0.0F, 0.25F, 4.0F}) {
    PathWeights weights(std::vector{toll, toll + 1});
    weights.find(paths);
    const double both = 1 + std::exp(-1);
    const std::array<Worth, kLanes> worths = weights.worths(kStates, 3);
    EXPECT_NEAR(worths[0], to_worth(static_cast<float>(kStates * (std::log(both) - toll))), 1);
    EXPECT_EQ(worths[1], to_worth(-toll * kStates));
    std::vector<double> words(3);
    weights.spread(paths, std::array{PathGraph::Source{kStates, {1, 2}}}, words);
    EXPECT_NEAR(words[0], kStates / both + 2 * kStates, 1e-6);
    EXPECT_NEAR(words[0] + words[1], 3 * kStates, 1e-6);
  }
}

TEST(ComputedTable, RefusesANetworkPastItsLimit) {
  EXPECT_THAT([] { Routed("ring nodes=20000", "table"); },
              ThrowsMessage<InputError>(HasSubstr("limit")));
}

TEST(UpDown, NeverTurnsAtTheVertexFarthestFromTheRoot) {
  EXPECT_EQ(Routed("ring nodes=6", "up_down").path(2, 4), (Path{2, 1, 0, 5, 4}));
  EXPECT_EQ(Routed("ring nodes=6", "up_down root=3").path(2, 4), (Path{2, 3, 4}));
}

}  // namespace
}  // namespace flitsim
