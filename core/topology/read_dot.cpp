#include <boost/algorithm/string/replace.hpp>
#include <boost/graph/graphviz.hpp>
#include <boost/regex.hpp>

#include "core/text_file.h"
#include "core/topology/graph_file.h"

namespace flitsim {
namespace {

namespace dot = boost::detail::graph;

/// What Boost's parser fills in. Its ready-made kind needs to know the attributes in advance.
struct DotGraph final : dot::mutate_graph {
  struct Edge {
    std::string source;
    std::string target;
    GraphDraft::Attributes attributes;
  };

  bool is_directed() const override { return directed; }
  void do_add_vertex(const std::string& name) override { nodes[name]; }
  void do_add_edge(const dot::edge_t& /*edge*/, const std::string& source,
                   const std::string& target) override {
    edges.push_back({source, target});
  }
  void set_node_property(const std::string& key, const std::string& name,
                         const std::string& value) override {
    nodes[name][key] = value;
  }
  /// An edge's attributes come right after it.
  void set_edge_property(const std::string& key, const dot::edge_t& /*edge*/,
                         const std::string& value) override {
    edges.back().attributes[key] = value;
  }
  void set_graph_property(const std::string& /*key*/, const std::string& /*value*/) override {}
  void finish_building_graph() override {}

  bool directed = false;
  std::map<std::string, GraphDraft::Attributes> nodes;
  std::vector<Edge> edges;
};

/// Boost's parser recurses once for each level of braces.
void limit_nesting(const std::string& text, const Place& place) {
  constexpr int kMostLevels = 64;
  int depth = 0;
  for (const char letter : text) {
    if (letter == '}' && depth > 0) --depth;
    if (letter == '{' && ++depth > kMostLevels)
      throw InputError(place, "braces are nested past the limit of 64 levels");
  }
}

/// Boost 1.74 refuses a subgraph without its keyword, as in `a -- {b c}`.
std::string with_subgraph_keywords(const std::string& text) {
  const std::string quoted = R"("(?:[^"\\]++|\\.)*+")";
  const std::string comment = R"(//[^\n]*+|^#[^\n]*+|/\*.*?(?:\*/|\z))";
  const std::string heading = R"(\b(?:di|sub)?graph\b\s*+(?:)" + quoted + R"(|[\w.]++)?\s*+\{)";
  const boost::regex brace("(" + quoted + "|" + comment + "|" + heading + R"()|\{)",
                           boost::regex::icase);
  return boost::regex_replace(text, brace, "(?1$&: subgraph {)", boost::format_all);
}

DotGraph parse(const std::string& text, bool directed) {
  DotGraph graph;
  graph.directed = directed;
  dot::read_graphviz_new(text, &graph);
  return graph;
}

DotGraph parse_either_kind(const std::string& text) {
  try {
    return parse(text, false);
  } catch (const boost::undirected_graph_error&) {
    return parse(text, true);
  } catch (const boost::directed_graph_error&) {
    return parse(text, true);
  }
}

std::string unescaped(const std::string& name) {
  return boost::replace_all_copy(name, "\\\\", "\\");
}

}  // namespace

void read_dot(const std::filesystem::path& file, GraphDraft& draft) {
  const std::string text = read_text_file(file, draft.place());
  limit_nesting(text, draft.place());
  DotGraph graph;
  try {
    graph = parse_either_kind(with_subgraph_keywords(text));
  } catch (const std::exception& error) {
    throw InputError(draft.place(), std::string("this is not valid DOT: ") + error.what());
  }

  for (const auto& [name, attributes] : graph.nodes)
    draft.described_vertex(unescaped(name), attributes);
  for (DotGraph::Edge& edge : graph.edges) {
    const auto arrows = edge.attributes.extract("dir");
    const bool both_ways = arrows && (arrows.mapped() == "both" || arrows.mapped() == "none");
    draft.described_edge(draft.vertex(unescaped(edge.source)), draft.vertex(unescaped(edge.target)),
                         graph.directed && !both_ways, edge.attributes, 0);
  }
}

}  // namespace flitsim
