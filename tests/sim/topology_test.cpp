#include <gmock/gmock.h>

#include "core/topology/metrics/metrics.h"
#include "sim/config/scenario.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

std::string topology_config(const std::string& topology) {
  return "topology: {type: " + topology + "}\n";
}

class TopologyCommand : public testing::Test, protected Sandbox {
 protected:
  Field measure(const std::string& topology, const std::string& more = "") const {
    return json("topology", topology_config(topology) + more);
  }

  /// Nodes, switches, links, least and most degree, diameter, bisection and connectivity.
  std::vector<std::int64_t> figures(const std::string& topology) const {
    const Field fields = measure(topology);
    std::vector<std::int64_t> all;
    for (const char* key : {"nodes", "switches", "links", "degree.min", "degree.max", "diameter",
                            "bisection.width", "connectivity"})
      all.push_back(fields[key].integer());
    return all;
  }

  std::string refusal(const std::string& topology) const {
    const Outcome outcome = command("topology", topology_config(topology));
    EXPECT_EQ(outcome.exit_code, 2) << topology;
    return outcome.err;
  }

  double latency(const std::string& topology, const std::string& messages) const {
    return json("run", topology_config(topology) + "traffic: {type: messages, list: [" + messages +
                           "]}")["latency.max"]
        .number();
  }
};

TEST_F(TopologyCommand, MatchesTheTextbookTable) {
  const std::pair<const char*, std::vector<std::int64_t>> cases[] = {
      {"line, nodes: 9", {9, 0, 8, 1, 2, 8, 1, 1}},
      {"ring, nodes: 9", {9, 0, 9, 2, 2, 4, 2, 2}},
      {"ring, nodes: 9, unidirectional: true", {9, 0, 9, 2, 2, 8, 2, 1}},
      {"complete, nodes: 7", {7, 0, 21, 6, 6, 1, 12, 6}},
      {"star, nodes: 9", {9, 0, 8, 1, 8, 2, 4, 1}},
      {"tree, height: 4", {31, 0, 30, 1, 3, 8, 1, 1}},
      {"tree, height: 4, rings: half", {31, 0, 45, 2, 4, 7, 2, 2}},
      {"mesh, dims: [4, 4, 4]", {64, 0, 144, 3, 6, 9, 16, 3}},
      {"torus, dims: [8, 8], duplex: half", {64, 0, 128, 4, 4, 8, 16, 4}},
      {"hypercube, dimension: 7", {128, 0, 448, 7, 7, 7, 64, 7}},
      {"chordal_ring, nodes: 64, chords: [8]", {64, 0, 128, 4, 4, 7, 16, 4}},
      {"pm2i, nodes: 16", {16, 0, 56, 7, 7, 2, 16, 7}},
      {"shuffle_exchange, nodes: 8", {8, 0, 10, 1, 3, 5, 2, 1}},
      {"hex, dims: [4, 4]", {16, 0, 33, 2, 6, 6, 7, 2}},
      {"hyperx, dims: [4, 4]", {16, 0, 48, 6, 6, 2, 16, 6}},
      {"bus, nodes: 8, buses: 3", {8, 0, 3, 3, 3, 1, 3, 3}},
      {"crossbar, nodes: 8", {8, 1, 8, 1, 8, 2, 4, 1}},
      {"switch_tree, height: 3, fat: true", {8, 7, 24, 1, 8, 6, 4, 1}},
      {"fat_tree, arity: 4, levels: 3", {64, 48, 192, 1, 8, 6, 32, 1}},
      {"fat_tree, arity: 4, levels: 3, taper: '2:1'", {64, 32, 128, 1, 8, 6, 16, 1}},
      {"mesh, dims: [4, 4], concentration: 4", {64, 16, 88, 1, 8, 8, 4, 1}},
      {"clusters, outer: {type: ring, nodes: 4}, inner: {type: bus, nodes: 3}",
       {12, 0, 8, 1, 3, 4, 2, 1}},
  };
  for (const auto& [topology, expected] : cases) EXPECT_EQ(figures(topology), expected) << topology;
  EXPECT_EQ(measure("omega, nodes: 8")["switches"], Field(12));
  EXPECT_EQ(measure("omega, nodes: 8")["cost.crosspoints"], Field(48));
  EXPECT_EQ(measure("crossbar, nodes: 9")["cost.crosspoints"], Field(81));
  EXPECT_DOUBLE_EQ(measure("hypercube, dimension: 4")["mean_distance"].number(), 32.0 / 15);
}

TEST_F(TopologyCommand, EveryStatedBisectionIsFoundBySearch) {
  for (const char* topology :
       {"complete, nodes: 9", "star, nodes: 8", "bus, nodes: 5, buses: 2", "crossbar, nodes: 7",
        "tree, height: 3, rings: half", "hyperx, dims: [5, 4]", "switch_tree, arity: 4, height: 2",
        "switch_tree, height: 4, fat: true", "fat_tree, arity: 4, levels: 2, taper: 4/3",
        "fat_tree, levels: 3, taper: [1, 2]", "ring, nodes: 6, concentration: 2",
        "mesh, dims: [3, 5]", "torus, dims: [5, 5]"}) {
    const Scenario scenario({parse_yaml(topology_config(topology), "test")}, test_registry(),
                            Scenario::Extent::topology);
    const Links links(scenario.topology().graph);
    const Cut cut =
        find_bisection(scenario.topology().graph, links, std::vector<double>(links.size(), 1));
    EXPECT_TRUE(cut.exact) << topology;
    EXPECT_EQ(scenario.topology().bisection, cut.weight) << topology;
  }
}

TEST_F(TopologyCommand, MarksBoundsAndWeighsLinks) {
  const std::string large = "chordal_ring, nodes: 200, chords: [14]";
  EXPECT_FALSE(measure(large)["bisection.exact"].flag());
  EXPECT_THAT(command("topology", topology_config(large)).out, HasSubstr("at most"));
  const std::string timing = "timing: {th: 1ns, bandwidth: 10GB/s}";
  EXPECT_DOUBLE_EQ(measure("mesh, dims: [4, 4]", timing)["bisection.bandwidth"].number(), 40);
  EXPECT_DOUBLE_EQ(measure("mesh, dims: [4, 4], links: {dim_1: {bandwidth: 1GB/s}}",
                           timing)["bisection.bandwidth"]
                       .number(),
                   4);
}

TEST_F(TopologyCommand, ComparesConfigs) {
  const Field both = flitsim({"topology", write("a.yaml", topology_config("ring, nodes: 8")),
                              write("b.yaml", topology_config("star, nodes: 8")), "--json"})
                         .json();
  EXPECT_EQ(both["topologies.0.diameter"], Field(4));
  EXPECT_EQ(both["topologies.1.diameter"], Field(2));
}

TEST_F(TopologyCommand, ExportsLoadBack) {
  write("odd.csv", "from,to,th\n\"=a \"\"b\"\"\",<c&\\,2.5\n<c&\\,Zürich,1/3\n");
  for (const char* topology :
       {"fat_tree, levels: 2, links: {level_1: {th: 7, tw: 1/3}}", "omega, nodes: 4",
        "bus, nodes: 4, buses: 2", "switch_tree, height: 2, fat: true, duplex: half",
        "mesh, dims: [4, 3], failed_links: [[0, 1]]", "graph, file: odd.csv"}) {
    for (const std::string file : {"out.csv", "out.dot", "out.graphml"}) {
      Field original = json("topology", topology_config(topology), {"--export", path(file)});
      const Field loaded = measure("graph, file: " + file);
      // A file does not say which family its graph is of.
      for (const char* key :
           {"description", "growth", "wire_length", "control_signals", "mean_distance_with_self"}) {
        original.set(key, loaded[key]);
      }
      EXPECT_EQ(loaded, original) << topology << " as " << file;
      EXPECT_EQ(latency("graph, file: " + file, "{src: 0, dst: 2, size: 6}"),
                latency(topology, "{src: 0, dst: 2, size: 6}"))
          << topology << " as " << file;
    }
  }
}

TEST_F(TopologyCommand, EveryFormatGivesTheSameNetwork) {
  write("net.csv", "Target;Source;Latency;colour\nsw;h10;2,5;red\nsw;h2;;\nsw;h1;;\nh1;h1;;\n");
  write("net.dot",
        "// a \" and a {\nstrict graph \"\" {\r\n node [label=\"\\N{\"]; sw [type=Switch]\n sw -- "
        "{h1 h2}\n subgraph far { h10 -- sw [th=2.5] }\n}");
  write(
      "net.graphml",
      R"(<?xml version='1.0' encoding='utf-8'?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="d1" for="edge" attr.name="th" attr.type="double"/><key id="d0" for="node" attr.name="switch"><default>False</default></key>
    <graph edgedefault="undirected"><node id="sw"><data key="d0">True</data></node><node id="h10"/><node id="h2"/><node id="h1"/>
    <edge source="sw" target="h10"><data key="d1">2.5</data></edge><edge source="sw" target="h2"/><edge source="h1" target="sw"/></graph></graphml>)");
  for (const char* topology : {"graph, file: net.csv, switches: ['s*']", "graph, file: net.dot",
                               "graph, file: net.graphml"}) {
    EXPECT_EQ(figures(topology), figures("crossbar, nodes: 3")) << topology;
    EXPECT_EQ(latency(topology, "{src: h1, dst: h10}"), 4.5) << topology;
    EXPECT_EQ(latency(topology, "{src: 0, dst: 1}"), 3) << topology;
  }
}

TEST_F(TopologyCommand, LinkClassesSetTheirOwnTimes) {
  EXPECT_EQ(latency("fat_tree, levels: 3, links: {terminal: {th: 10}, level_2: {th: 100, tw: 2}}",
                    "{src: 0, dst: 7, size: 4}"),
            230);
  EXPECT_EQ(
      latency("mesh, dims: [2, 2], concentration: 2, links: {local: {th: 10}, dim_1: {th: 100}}",
              "{src: 0, dst: 7}"),
      113);
}

TEST_F(TopologyCommand, MediaAreShared) {
  const std::string opposite = "{src: 0, dst: 1, size: 50}, {src: 1, dst: 0, size: 50}";
  EXPECT_EQ(latency("line, nodes: 2", opposite), 51);
  EXPECT_EQ(latency("line, nodes: 2, duplex: half", opposite), 101);
  const std::string apart = "{src: 0, dst: 1, size: 50}, {src: 2, dst: 3, size: 50}";
  EXPECT_EQ(latency("bus, nodes: 4", apart), 101);
  EXPECT_LT(latency("bus, nodes: 4, buses: 2", apart), 55);
}

TEST_F(TopologyCommand, FailuresRemoveLinksButNeverCutAtRandom) {
  EXPECT_EQ(measure("ring, nodes: 8, failed_links: [[1, 0]]")["diameter"], Field(7));
  EXPECT_EQ(measure("fat_tree, arity: 4, levels: 2, failed_switches: [20]")["links"], Field(28));
  EXPECT_EQ(measure("fat_tree, arity: 4, levels: 2, failed_switches: {count: 3}")["links"],
            Field(20));
  EXPECT_EQ(measure("torus, dims: [4, 4], failed_links: {fraction: 0.25}")["links"], Field(24));
  const std::string spanning_tree = "mesh, dims: [5, 5], failed_links: {count: 16}";
  EXPECT_EQ(measure(spanning_tree)["links"], Field(24));
  EXPECT_EQ(measure(spanning_tree), measure(spanning_tree));
  EXPECT_NE(measure(spanning_tree), measure(spanning_tree, "seed: 2"));
}

TEST_F(TopologyCommand, DeadNodesAreLeftOut) {
  const std::string holed = "mesh, dims: [3, 3], failed_switches: [4]";
  EXPECT_EQ(figures(holed), figures("ring, nodes: 8"));
  EXPECT_EQ(measure(holed)["mean_distance"], measure("ring, nodes: 8")["mean_distance"]);
  for (const std::string file : {"holed.csv", "holed.dot", "holed.graphml"}) {
    command("topology", topology_config(holed), {"--export", path(file)});
    EXPECT_EQ(figures("graph, file: " + file), figures(holed));
  }
  EXPECT_EQ(figures("bus, nodes: 5, failed_switches: [0]"), figures("bus, nodes: 4"));
  const std::pair<const char*, int> living[] = {
      {"torus, dims: [4, 4], failed_switches: {count: 3}", 13},
      {"ring, nodes: 4, concentration: 3, failed_switches: {count: 1}", 9},
      {"fat_tree, arity: 4, levels: 2, failed_switches: [16]", 12},
      {"omega, nodes: 8, failed_switches: [8]", 6}};
  for (const auto& [topology, nodes] : living)
    EXPECT_EQ(measure(topology)["nodes"], Field(nodes)) << topology;
}

TEST_F(TopologyCommand, AOneWayLinkHasHalfTheBisectionBandwidth) {
  const auto bandwidth = [this](const std::string& topology) {
    return measure(topology)["bisection.bandwidth"].number();
  };
  EXPECT_DOUBLE_EQ(bandwidth("omega, nodes: 8"), 4);
  EXPECT_DOUBLE_EQ(bandwidth("crossbar, nodes: 8"), 4);
  EXPECT_DOUBLE_EQ(bandwidth("ring, nodes: 8"), 2);
  EXPECT_DOUBLE_EQ(bandwidth("ring, nodes: 8, unidirectional: true"), 1);
  EXPECT_EQ(measure("ring, nodes: 8, unidirectional: true")["bisection.width"], Field(2));
}

TEST_F(TopologyCommand, RefusalsNameTheCause) {
  write("apart.csv", "from,to\na,b\nc,d\n");
  write("cut.dot", "graph { a -- ");
  write("deep.dot", "graph " + std::string(100'000, '{'));
  write("cut.graphml", "<graphml>\n<graph>\n<node id='a'>");
  const std::pair<const char*, const char*> cases[] = {
      {"line, nodes: 4, failed_links: [[1, 2]]", "node 0 cannot reach node 2"},
      {"mesh, dims: [5, 5], failed_links: 17", "only 16"},
      {"line, nodes: 4, failed_links: [[0, 2]]", "no link between 0 and 2"},
      {"line, nodes: 4, failed_switches: [1]", "node 0 cannot reach node 2"},
      {"crossbar, nodes: 4, failed_switches: [1]", "The switches are 4 to 4"},
      {"crossbar, nodes: 4, failed_switches: [4]", "no node alive"},
      {"ring, nodes: 4, failed_switches: 4", "only 3"},
      {"clusters, outer: {type: ring, nodes: 3}, inner: {type: ring, nodes: 4, failed_switches: "
       "[1]}",
       "beside 'inner'"},
      {"crossbar, nodes: 4, concentration: 2", "direct network"},
      {"ring, nodes: 4, concentraton: 2", "did you mean 'concentration'"},
      {"ring, nodes: 4, links: {global: {th: 2}}", "Allowed: dim_0"},
      {"omega, nodes: 12", "power of 2"},
      {"fat_tree, arity: 4, levels: 2, taper: 3", "whole number of links"},
      {"dragonfly, p: 1, a: 2, h: 1, groups: 4", "at most a*h + 1 = 3"},
      {"tree, height: 5000", "limit is 4194304"},
      {"complete, nodes: 1000000", "channels, but the limit"},
      {"dragonfly, p: 4000000, a: 4000000, h: 4000000", "limit"},
      {"graph, file: apart.csv", "node a cannot reach node c"},
      {"graph, file: apart.csv, switches: [e]", "no vertex 'e'"},
      {"graph, file: absent.csv", "does not exist"},
      {"graph, file: cut.dot", "not valid DOT"},
      {"graph, file: deep.dot", "not valid DOT"},
      {"graph, file: cut.graphml", "cut.graphml:3"},
  };
  for (const auto& [topology, expected] : cases)
    EXPECT_THAT(refusal(topology), HasSubstr(expected));
}

}  // namespace
}  // namespace flitsim
