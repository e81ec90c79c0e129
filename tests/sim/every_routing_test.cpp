// What every registered routing algorithm must do, on every topology that it accepts.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "routing/analysis/deadlock.h"
#include "routing/analysis/reachability.h"
#include "routing/analysis/route_map.h"
#include "routing/analysis/search.h"
#include "sim/experiment/experiment.h"
#include "sim/output/routing_table.h"
#include "tests/sim/every_network.h"

namespace flitsim {
namespace {

using testing::Contains;
using testing::StartsWith;
using Path = std::vector<Vertex>;

/// An algorithm that may take a longer way must be listed here.
bool is_minimal(const RoutedSample& sample) {
  const std::set<std::string> detouring = {"valiant", "ugal", "up_down"};
  if (detouring.contains(sample.routing)) return false;
  // BookSim's routes go by the lengths of links and by its own rules, not by hops.
  if (sample.routing.starts_with("{type: booksim")) return false;
  // A dragonfly's minimal route, which is also the adaptive routing's escape, takes one global link
  // even where two would make a shorter path.
  if (sample.topology.starts_with("{type: dragonfly")) {
    return sample.routing != "minimal" && sample.routing != "adaptive" &&
           sample.routing != "fault_tolerant";
  }
  // A tree's rings are short cuts that the nearest common ancestor does not take.
  return sample.routing != "nca" || sample.topology.find("rings") == std::string::npos;
}

void add_paths(const RouteMap& map, RouteMap::StopId stop, Path& path, std::set<Path>& paths) {
  if (stop == RouteMap::kArrived) {
    paths.insert(path);
    return;
  }
  path.push_back(map.stop(stop).at);
  for (const RouteMap::Hop& hop : map.hops(stop)) add_paths(map, hop.to, path, paths);
  path.pop_back();
}

/// Every path to the destination, without its last vertex.
std::set<Path> paths_to(const Scenario& scenario, Node destination) {
  RouteMap map(scenario.topology(), scenario.routing());
  map.reset(destination);
  std::set<Path> paths;
  for (Node source; source.index < scenario.topology().graph.nodes(); ++source.index) {
    for (std::uint64_t which = 0; which < map.starts(source); ++which) {
      const RouteMap::StopId first = map.enter(source, which);
      Path path;
      if (map.arrives(first)) add_paths(map, first, path, paths);
    }
  }
  return paths;
}

/// The closed form, worked out here from the message's path alone.
Tick formula(const Scenario& scenario, const MessageRecord& record, Words words) {
  const Timing& timing = scenario.timing();
  if (record.path.empty()) return timing.ts + timing.base.tw * words.count;
  Tick hops;
  Tick slowest;
  Tick stored;
  for (const Channel channel : record.path) {
    const LinkTiming& link = timing.links[scenario.topology().graph.link_class(channel)];
    hops += link.th;
    slowest = std::max(slowest, link.tw);
    stored += link.tw;
  }
  const SwitchingMode& mode = *scenario.network().mode;
  return timing.ts + hops * (mode.acknowledges() ? 3 : 1) +
         (mode.stores() ? stored : slowest) * words.count;
}

class EveryRouting : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ASSERT_FALSE(samples.empty()) << "no sample topology suits it"; }

  Scenario build(const RoutedSample& sample, const std::string& more = "") const {
    return scenario_of(sample.yaml() + (sample.any_traffic ? "" : kRandomPermutation) + more,
                       sandbox);
  }

  static std::vector<std::string> modes() {
    std::vector<std::string> all = registered(SwitchingMode::kKind);
    all.emplace_back("{type: circuit, acknowledge: true}");
    return all;
  }

  /// Sends from each node to those `first` to `last` places on, one message at a time. A message
  /// takes less than `th`, so that a path which meets one medium twice is not in its own way.
  void expect_formula(const RoutedSample& sample, const std::string& mode, std::uint32_t nodes,
                      std::uint32_t first, std::uint32_t last) const {
    std::string csv = "src,dst,size,at\n";
    std::int64_t sent = 0;
    for (std::uint32_t shift = first; shift <= last; ++shift) {
      for (std::uint32_t source = 0; source < nodes; ++source) {
        // In binary, since a graph file may give its nodes other numbers as names.
        csv += fmt::format("{:#b},{:#b},3,{}\n", source, (source + shift) % nodes, 1000 * sent++);
      }
    }
    sandbox.write("pairs.csv", csv);
    const Scenario scenario = scenario_of(
        sample.yaml() + "switching: " + mode +
            "\ntiming: {ts: 5, th: 7, tw: 2}\ntraffic: {type: messages, file: pairs.csv}",
        sandbox);
    const Graph& graph = scenario.topology().graph;
    std::int64_t exact = 0;
    const auto on_message = [&](const MessageRecord& record) {
      Vertex at = record.message.source;
      for (const Channel channel : record.path) {
        EXPECT_TRUE(graph.source(channel) == at && !graph.failed(channel));
        at = graph.target(channel);
      }
      EXPECT_EQ(at, record.message.destination);
      const Tick expected = formula(scenario, record, Words{3});
      exact += record.latency() == expected && record.model == expected ? 1 : 0;
    };
    MessageProbe probe(on_message, /*paths=*/true);
    run_experiment(scenario, {.probes = {&probe}});
    EXPECT_EQ(exact, sent);
  }

  Sandbox sandbox;
  std::vector<RoutedSample> samples = samples_for(GetParam(), sandbox);
};

TEST_P(EveryRouting, ServesEveryPairWithoutDeadlockAndByShortestPathsIfMinimal) {
  for (const RoutedSample& sample : samples) {
    SCOPED_TRACE(sample.yaml());
    const Scenario scenario = build(sample);
    const Topology& topology = scenario.topology();
    const AllPairs all(topology.graph.nodes());
    EXPECT_NO_THROW(
        require_routes(topology, scenario.routing(),
                       sample.any_traffic ? static_cast<const Demand&>(all) : *scenario.traffic()));
    for (const int spare : {0, 1, 3}) {
      // With an odd number of VCs, BookSim lets both halves share one, and so can deadlock.
      if (GetParam() == "booksim" && spare % 2 != 0) continue;
      EXPECT_TRUE(
          prove_deadlock_freedom({topology, scenario.routing(), scenario.network().vcs + spare})
              .deadlock_free());
    }
    if (!is_minimal(sample)) continue;
    const Graph incoming = working_graph(topology.graph, true);
    std::vector<std::uint32_t> distances(incoming.vertices());
    int longer = 0;
    for (Node destination; destination.index < incoming.nodes(); ++destination.index) {
      find_distances(incoming, destination, distances);
      for (const Path& path : paths_to(scenario, destination)) {
        if (path.empty() || path.front() == destination) continue;
        longer += path.size() == distances[path.front().index] ? 0 : 1;
      }
    }
    EXPECT_EQ(longer, 0);
  }
}

TEST_P(EveryRouting, OffersOneHopIfItSaysThatItIsDeterministic) {
  for (const RoutedSample& sample : samples) {
    const Scenario scenario = build(sample);
    if (!scenario.routing().deterministic()) continue;
    RouteMap map(scenario.topology(), scenario.routing());
    std::size_t most = 0;
    for (Node to; to.index < scenario.topology().graph.nodes(); ++to.index) {
      map.reset(to);
      map.enter_all(AllPairs(scenario.topology()));
      for (RouteMap::StopId stop = 0; stop < map.size(); ++stop) {
        most = std::max(most, map.hops(stop).size());
      }
    }
    EXPECT_LE(most, 1) << sample.yaml();
  }
}

TEST_P(EveryRouting, ExportsATableThatLoadsBackToTheSamePaths) {
  for (const RoutedSample& sample : samples) {
    SCOPED_TRACE(sample.yaml());
    const Scenario original = build(sample);
    const Topology& topology = original.topology();
    std::filesystem::remove(sandbox.path("table.csv"));
    write_routing_table(sandbox.path("table.csv"), topology, original.routing());
    const Scenario loaded = build({sample.topology, "{type: table, file: table.csv}"});
    for (Node node; node.index < topology.graph.nodes(); ++node.index) {
      ASSERT_TRUE(paths_to(original, node) == paths_to(loaded, node)) << "to " << node.index;
    }
    EXPECT_TRUE(prove_deadlock_freedom({loaded.topology(), loaded.routing(), loaded.network().vcs})
                    .deadlock_free());
  }
}

TEST_P(EveryRouting, DeliversEveryPairInTheFormulasTimeInEveryMode) {
  for (const RoutedSample& sample : samples) {
    const std::uint32_t nodes = build(sample).topology().graph.nodes();
    for (const std::string& mode : modes()) {
      SCOPED_TRACE(sample.yaml() + mode);
      const std::uint32_t step = sample.any_traffic ? nodes : 1;
      for (std::uint32_t shift = 0; shift < nodes; shift += step) {
        expect_formula(sample, mode, nodes, shift, shift + step - 1);
      }
    }
  }
}

/// Every source always has a message ready, and buffers are as short as the mode allows.
Status overload(const RoutedSample& sample, const std::string& mode, const Sandbox& sandbox) {
  const bool whole = mode == "cut_through" || mode == "store_and_forward";
  const Scenario scenario = scenario_of(
      fmt::format("{}switching: {}\nrouter: {{buffer: {}}}\n{}", sample.yaml(), mode, whole ? 5 : 2,
                  sample.any_traffic ? "traffic: {type: uniform, count: 60, size: {min: 1, max: 5}}"
                                     : kRandomPermutation),
      sandbox);
  const RunResult result = run_experiment(scenario);
  EXPECT_EQ(result.delivered == result.created, result.status == Status::completed);
  return result.status;
}

TEST_P(EveryRouting, NeverDeadlocksUnderOverloadInAnyMode) {
  for (const RoutedSample& sample : samples) {
    for (const std::string& mode : modes()) {
      EXPECT_EQ(overload(sample, mode, sandbox), Status::completed) << sample.yaml() << mode;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Registered, EveryRouting, testing::ValuesIn(registered(Routing::kKind)),
                         [](const auto& test) { return test.param; });

TEST(EveryRoutingSuite, ItsOverloadDeadlocksARoutingThatCan) {
  const Sandbox sandbox;
  const RoutedSample unsafe{"{type: ring, nodes: 5, unidirectional: true}",
                            "{type: dimension_order, dateline: false}"};
  for (const std::string& mode : registered(SwitchingMode::kKind)) {
    EXPECT_EQ(overload(unsafe, mode, sandbox), Status::deadlocked) << mode;
  }
}

TEST(EveryRoutingSuite, HasASampleOfEveryTopology) {
  for (const std::string& family : registered(Topology::kKind)) {
    EXPECT_THAT(sample_topologies(), Contains(StartsWith("{type: " + family + ",")));
  }
}

TEST(EveryRoutingSuite, GeneralAlgorithmsAcceptEverySample) {
  const Sandbox sandbox;
  for (const char* routing : {"null", "table", "source", "up_down", "valiant", "adaptive"}) {
    EXPECT_EQ(samples_for(routing, sandbox).size(), sample_topologies().size()) << routing;
  }
}

}  // namespace
}  // namespace flitsim
