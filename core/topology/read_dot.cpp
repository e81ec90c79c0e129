#include <boost/algorithm/string/replace.hpp>
#include <boost/graph/graphviz.hpp>
#include <fstream>
#include <iterator>

#include "core/topology/graph_file.h"

namespace flitsim {
namespace {

namespace dot = boost::read_graphviz_detail;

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

/// The parser alone, because `read_graphviz` needs the attributes' names and types in advance.
dot::parser_result parse(const std::string& text, bool directed) {
  dot::parser_result result;
  dot::parse_graphviz_from_string(text, result, directed);
  return result;
}

dot::parser_result parse_either_kind(const std::string& text) {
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
  std::ifstream stream(file, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(stream), {});
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos)
    throw InputError(draft.place(), "the file is UTF-16 or binary. Save it as UTF-8 text");
  limit_nesting(text, draft.place());
  dot::parser_result graph;
  try {
    graph = parse_either_kind(text);
  } catch (const std::exception& error) {
    throw InputError(draft.place(), std::string("this is not valid DOT: ") + error.what());
  }

  for (const auto& [name, attributes] : graph.nodes)
    draft.described_vertex(unescaped(name), attributes);
  for (dot::edge_info& edge : graph.edges) {
    const auto arrows = edge.props.extract("dir");
    const bool both_ways = arrows && (arrows.mapped() == "both" || arrows.mapped() == "none");
    draft.described_edge(draft.vertex(unescaped(edge.source.name)),
                         draft.vertex(unescaped(edge.target.name)),
                         graph.graph_is_directed && !both_ways, edge.props, 0);
  }
}

}  // namespace flitsim
