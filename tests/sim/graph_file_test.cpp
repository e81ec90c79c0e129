#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <sstream>
#include <thread>

#include "core/setting.h"
#include "core/topology/files/graph_builder.h"
#include "core/topology/files/graph_file.h"
#include "tests/sim/sandbox.h"

namespace flitsim {
namespace {

using testing::HasSubstr;

class GraphFile : public testing::Test, public Sandbox {
 protected:
  /// The file's links in order, as "a-b" or "a>b", with any times, and with switches in brackets.
  /// Or the refusal.
  std::string links(const std::string& name, const std::string& text,
                    const std::string& options = "") const {
    write(name, text);
    const std::string config =
        fmt::format("topology: {{type: graph, file: {}, {}}}", name, options);
    std::filesystem::remove(path("out.csv"));
    const Outcome outcome = command("topology", config, {"--export", path("out.csv")});
    if (outcome.exit_code != 0) return outcome.err;
    std::vector<std::string> all;
    std::istringstream rows(read("out.csv"));
    std::string row;
    for (std::getline(rows, row); std::getline(rows, row);) {
      std::vector<std::string> cells(9);
      std::istringstream stream(row);
      for (std::string& cell : cells) std::getline(stream, cell, ',');
      const auto end = [&](int i) {
        return cells[i + 2] == "node" ? cells[i] : "[" + cells[i] + "]";
      };
      all.push_back(end(0) + (cells[4] == "true" ? ">" : "-") + end(1) +
                    (cells[6].empty() ? "" : ":" + cells[6]) +
                    (cells[7].empty() ? "" : "/" + cells[7]));
    }
    std::ranges::sort(all);
    std::string joined;
    for (const std::string& link : all) joined += (joined.empty() ? "" : " ") + link;
    return joined;
  }

  std::string dot(const std::string& text) const { return links("g.dot", text); }
  std::string list(const std::string& text, const std::string& options = "") const {
    return links("g.txt", text, options);
  }
  std::string graphml(const std::string& keys, const std::string& body,
                      const std::string& options = "") const {
    return links("g.graphml",
                 fmt::format("<graphml xmlns='http://graphml.graphdrawing.org/xmlns'>{}<graph "
                             "edgedefault='undirected'>{}</graph></graphml>",
                             keys, body),
                 options);
  }
};

std::string key(const char* domain, const char* name, const char* fallback = nullptr) {
  return fmt::format("<key id='k' {} attr.name='{}'>{}</key>", domain, name,
                     fallback != nullptr ? fmt::format("<default>{}</default>", fallback) : "");
}
std::string node(const char* id, const char* data = nullptr) {
  return fmt::format("<node id='{}'>{}</node>", id,
                     data != nullptr ? fmt::format("<data key='k'>{}</data>", data) : "");
}
std::string edge(const char* from, const char* to, const char* more = "") {
  return fmt::format("<edge source='{}' target='{}' {}/>", from, to, more);
}

TEST_F(GraphFile, DotMeansWhatItDoesToGraphviz) {
  EXPECT_EQ(dot("graph { hub -- a; hub -- { b -- c }; a -- b }"), "a-b a-hub b-c b-hub c-hub");
  EXPECT_EQ(dot("strict graph { a -- b; b -- c; c -- a; b -- a }"), "a-b a-c b-c");
  EXPECT_EQ(dot("graph { a -- b; b -- a }"), "a-b a-b");
  EXPECT_EQ(dot("strict graph { a -- b; b -- c; a -- b [th=9] }"), "a-b:9 b-c");
  EXPECT_EQ(dot("digraph { a -> b; b -> c; a -> c [dir=back] }"), "a>b b>c c>a");
  EXPECT_EQ(dot("graph { edge [dir=forward]; a -- b -- c -- a }"), "a>b b>c c>a");
  EXPECT_EQ(dot("digraph { a -> b [dir=both] }"), "a-b");
  EXPECT_EQ(dot("graph { a [label=<<table><tr><td>x</td></tr></table>>]; a:p:n -- b }"), "a-b");
  EXPECT_EQ(dot("graph { Zürich -- Genève }"), "Genève-Zürich");
  EXPECT_EQ(dot("graph net // two hosts\n{ a -- b }"), "a-b");
  EXPECT_EQ(dot("graph { a, b -- c }"), "a-c b-c");
  EXPECT_EQ(dot("graph { 1 -- 1.0 }"), "1-1.0");
  EXPECT_EQ(dot("graph { a -- s; subgraph { edge [latency_ns=4]; s -- b } s [switch=1] }"),
            "a-[s] b-[s]:4ns");
  EXPECT_EQ(dot("graph { 2 [switch=1]; 1 [switch=NaN]; 2 -- 0 [latency=3]; 2 -- 1 [latency=NaN] }"),
            "0-[2]:3 1-[2]");
}

TEST_F(GraphFile, DoubtfulDotIsRefusedAndSpoilsNoLaterFile) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, const char*>>{
           {"graph {\n a -> b }", "line 2"},
           {"graph { a -- b [th=10ns] }", "needs quotes"},
           {"graph { 1a -- b }", "badly delimited number"},
           {"graph { a -- b } graph { c -- d }", "a second"},
           {"graph { a -- b [latancy=3] }", "'latancy' looks like 'th'"},
           {"graph { a -- b [th=3, latency=4] }", "given twice"},
           {"graph { a -- b } " + std::string(5000, 'x'), "not valid DOT"},
           {"graph { a -- \"b", "not valid DOT"},
           {"", "no graph"},
           {"graph { a -- b } /* open", "a-b"},
           {"graph { a -- b } \"open", "a-b"},
           {"graph { a -- b } <<open", "a-b"}}) {
    EXPECT_THAT(dot(text), HasSubstr(cause));
    EXPECT_EQ(dot("graph { x -- y }"), "x-y") << "after " << text;
  }
}

TEST_F(GraphFile, SeveralThreadsMayReadDot) {
  const std::string file = write("g.dot", "graph { {a b c d} -- {e f g h} }");
  std::atomic<int> right = 0;
  const auto read_often = [&] {
    for (int i = 0; i < 50; ++i) {
      TimeBase times;
      Findings findings;
      const Setting setting{test_registry(), times, findings};
      GraphBuilder builder(file, std::nullopt, setting);
      read_dot(file, builder);
      right += std::move(builder).finish()->graph.channels() == 32 ? 1 : 0;
    }
  };
  std::thread other(read_often);
  read_often();
  other.join();
  EXPECT_EQ(right, 100);
}

TEST_F(GraphFile, GraphMlKeysApplyToTheirOwnKindOfElement) {
  const std::string star = edge("a", "s") + edge("b", "s");
  for (const char* domain : {"for='all'", "for='node'", ""}) {
    EXPECT_EQ(graphml(key(domain, "kind", "switch"),
                      node("s") + node("a", "node") + node("b", "node") + star),
              "a-[s] b-[s]");
  }
  EXPECT_EQ(graphml(key("for='graph'", "latency", "50"), "<data key='k'>7</data>" + star),
            "a-s b-s");
  EXPECT_EQ(graphml(key("for='edge'", "latency (ns)", "50"), star), "a-s:50ns b-s:50ns");
  EXPECT_EQ(graphml(key("for='port'", "type"),
                    "<node id='s'><port name='p'><data key='k'>switch</data></port></node>" + star),
            "a-s b-s");
  EXPECT_EQ(graphml(key("for='node'", "kind"),
                    node("s", "<y:node xmlns:y='urn:editor' id='x'>switch</y:node>") + star),
            "a-s b-s");
}

TEST_F(GraphFile, GraphMlIdsAndFlagsKeepTheirMeaning) {
  EXPECT_EQ(graphml(key("for='node'", "kind"),
                    node("1", "switch") + node("2", "switch") + edge("1", "1.0") +
                        edge("1", "1.1") + edge("1", "2") + edge("2", "2.0") + edge("2", "2.1")),
            "1.0-[1] 1.1-[1] 2.0-[2] 2.1-[2] [1]-[2]");
  const char* one = "directed='1'";
  EXPECT_EQ(graphml("", edge("a", "b", one) + edge("b", "c", one) + edge("c", "a", one)),
            "a>b b>c c>a");
  EXPECT_EQ(graphml(key("for='node'", "switch"),
                    node("s", "1.0") + node("a", "0.0") + edge("s", "a") + edge("s", "b")),
            "a-[s] b-[s]");
  EXPECT_EQ(links("g.graphml",
                  "<g:graphml xmlns:g='http://graphml.graphdrawing.org/xmlns'><g:graph><g:node "
                  "id='a'/><g:node id='b'/><g:edge source='a' target='b'/></g:graph></g:graphml>"),
            "a-b");
  EXPECT_THAT(graphml("", node("a") + node("a")), HasSubstr("two nodes have the id 'a'"));
  EXPECT_THAT(graphml("", edge("a", "b", "directed='maybe'")), HasSubstr("true or false"));
}

TEST_F(GraphFile, ARouterIsASwitchOnlyAmongHostsAndTheOptionOverridesTheFile) {
  const auto line = [&](const char* middle, const char* ends, const char* options = "") {
    return graphml(
        key("for='node'", "type"),
        node("a", ends) + node("r", middle) + node("b", ends) + edge("a", "r") + edge("b", "r"),
        options);
  };
  EXPECT_EQ(line("Router", "Campus"), "a-r b-r");
  EXPECT_EQ(line("Router", "Host"), "a-[r] b-[r]");
  EXPECT_EQ(line("Router", "Host", "switches: []"), "a-r b-r");
  EXPECT_EQ(line("switch", "Host", "switches: [b]"), "a-r r-[b]");
}

TEST_F(GraphFile, AnEdgeListNeedsNoHeader) {
  for (const char* text :
       {"0 1\n1 2\n2 0\n", "0,1\r\n1,2\r\n2,0", "0\t1\n1\t2\n2\t0\n",
        "  0   1 \n\n1\t2\n2 0 # last\n",
        "# links from the lab to the hall, 2024\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t0\n",
        "% source: here\n0 1 {}\n1 2 {}\n2 0 {}\n", "0.0 1.0\n1.0 2.0\n2.0 0.0\n",
        "from to weight\n0 1 5\n1 2 5\n2 0 5\n", "0 1\n1 0\n1 2\n2 1\n2 0\n0 2\n"}) {
    EXPECT_EQ(list(text), "0-1 0-2 1-2") << text;
  }
  EXPECT_EQ(list("a b {'weight': 2, 'latency': '3 ns'}\nb c {'th': None}\n"), "a-b:3ns b-c");
  EXPECT_EQ(list("a b\nb a\n", "directed: false"), "a-b a-b");
  EXPECT_EQ(list("1 1.0\n1 1.1\n"), "1-1.0 1-1.1");
  EXPECT_THAT(list("1 1.0\n1 2\n"), HasSubstr("g.txt:1: this edge is ambiguous"));
  EXPECT_THAT(list("0 1 5\n"), HasSubstr("no header to say what '5' is"));
  EXPECT_THAT(list("u,v\n0,1\n"), HasSubstr("no header names 'from' and 'to'"));
}

TEST_F(GraphFile, ColumnsGiveDirectionsAndUnits) {
  EXPECT_EQ(list("Source,Target,Type,Id,Label,Weight\n0,1,Directed,0,,1\n1,2,Directed,1,,1\n"
                 "2,0,Directed,2,,1\n"),
            "0>1 1>2 2>0");
  EXPECT_EQ(list("from,to,type\na,b,optical\n"), "a-b");
  for (const char* header :
       {"from,to,latency (ns),bandwidth (Gb/s)", "src_id,dst_id,delay_ns,bw_gbps",
        "From,To,Link Latency [NS],Bandwidth in Gbit/s",
        "source,target,latencyNanoseconds,bandwidthGbps"}) {
    EXPECT_EQ(list(std::string(header) + "\na,b,10,100\nb,c,1us,NA\n"),
              "a-b:10ns/0.32ns b-c:1000ns")
        << header;
  }
  for (const char* heading :
       {"latency (furlongs)", "max_latency", "BANDWIDTH_GBPS", "bandwith", "speed (Gb/s)"}) {
    EXPECT_THAT(list(fmt::format("from,to,{}\na,b,1\n", heading)),
                HasSubstr(fmt::format("g.txt:1: the column '{}' looks like", heading)));
  }
}

TEST_F(GraphFile, AMarkThatMayGroupThousandsNeedsOtherNumbersToSettleIt) {
  const std::string header = "from;to;latency\n";
  EXPECT_THAT(list(header + "a;b;2,5\nb;c;1.200\n"), HasSubstr(":3: th: '1.200' is ambiguous"));
  EXPECT_THAT(list(header + "a;b;1,200\n"), HasSubstr("ambiguous"));
  EXPECT_EQ(list(header + "a;b;2,5\nb;c;1,200\n"), "a-b:2.5 b-c:1.2");
  EXPECT_EQ(list(header + "a;b;2.5\nb;c;1.200\n"), "a-b:2.5 b-c:1.2");
  EXPECT_EQ(list("from\tto\tlatency\na\tb\t2,5\n"), "a-b:2.5");
  EXPECT_EQ(list("from,to,latency\na,b,1.200\n"), "a-b:1.2");
}

TEST_F(GraphFile, AFullWidthStringOfBitsIsAnAddressInBinary) {
  const auto hops = [&](const char* topology, const char* destination) {
    return json("run", fmt::format("topology: {{type: {}}}\ntraffic: {{type: messages, list: "
                                   "[{{src: 0000, dst: {}}}]}}",
                                   topology, destination))["hops.mean"]
        .number();
  };
  EXPECT_EQ(hops("hypercube, dimension: 4", "0011"), 2);
  EXPECT_EQ(hops("hypercube, dimension: 4", "1111"), 4);
  EXPECT_EQ(hops("hypercube, dimension: 4", "11"), 3);
  EXPECT_EQ(hops("line, nodes: 16", "011"), 11);
  EXPECT_THAT(command("route", "topology: {type: line, nodes: 16}", {"0", "0011"}).err,
              testing::HasSubstr("0b0011"));
  const auto route = [&](const char* from, const char* to) {
    return json("route", "topology: {type: omega, nodes: 8}", {from, to});
  };
  EXPECT_EQ(route("010", "110"), route("2", "6"));
}

}  // namespace
}  // namespace flitsim
