#include <fmt/core.h>
#include <graphviz/cgraph.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "core/config/text_file.h"
#include "core/read.h"
#include "core/topology/files/graph_builder.h"
#include "core/topology/files/graph_file.h"

namespace flitsim {
namespace {

struct Close {
  void operator()(Agraph_t* graph) const { agclose(graph); }
  void operator()(std::FILE* file) const { std::fclose(file); }
  void operator()(char* text) const { std::free(text); }
};
using DotGraph = std::unique_ptr<Agraph_t, Close>;

/// cgraph's scanner outlives a file, and may be left inside an HTML label, a comment or a string.
/// This text ends any of them, and reading it also sets the line number back.
void reset_scanner(const std::string& text) {
  const std::string closers(std::ranges::count(text, '<'), '>');
  const DotGraph nothing(agmemread((closers + "*/ //\"\n").c_str()));
}

/// Graphviz only warns of some text that it has to guess at, such as 1a. That is refused too.
DotGraph parse(std::string text, const Place& place) {
  text += '\n';
  const std::unique_ptr<std::FILE, Close> stream(fmemopen(text.data(), text.size(), "r"));
  if (!stream) throw std::bad_alloc();
  // Messages are kept instead of printed, and an empty one hides those of earlier files.
  agseterr(AGMAX);
  agerr(AGWARN, "%s", "");
  DotGraph graph(agread(stream.get(), nullptr));
  bool several = false;
  while (graph && DotGraph(agread(stream.get(), nullptr))) several = true;
  const std::unique_ptr<char, Close> last(aglasterr());
  reset_scanner(text);

  if (const std::string_view message = trimmed(last ? last.get() : ""); !message.empty()) {
    constexpr std::size_t kLongest = 120;
    throw InputError(place, fmt::format("this is not valid DOT: {}. A name or value such as 10ns "
                                        "or sw-1 needs quotes",
                                        message.substr(0, std::min(message.find('\n'), kLongest))));
  }
  if (!graph) throw InputError(place, "this is not valid DOT: the file holds no graph");
  if (several) throw InputError(place, "expected one graph, but found a second");
  return graph;
}

std::string unescaped(const char* text) {
  return boost::replace_all_copy(std::string(text), "\\\\", "\\");
}

GraphBuilder::Attributes attributes_of(Agraph_t* graph, int kind, void* object) {
  GraphBuilder::Attributes attributes;
  for (Agsym_t* key = agnxtattr(graph, kind, nullptr); key != nullptr;
       key = agnxtattr(graph, kind, key)) {
    const char* text = agxget(object, key);
    if (text != nullptr && *text != '\0') attributes[key->name] = unescaped(text);
  }
  return attributes;
}

/// A link runs the way that Graphviz draws the edge's arrow.
void add_edge(Agraph_t* graph, Agedge_t* edge, GraphBuilder& builder) {
  std::uint32_t from = builder.vertex(unescaped(agnameof(agtail(edge))));
  std::uint32_t to = builder.vertex(unescaped(agnameof(aghead(edge))));
  GraphBuilder::Attributes attributes = attributes_of(graph, AGEDGE, edge);
  bool directed = agisdirected(graph) != 0;
  if (const auto arrows = attributes.extract("dir")) {
    const std::size_t choice =
        read_choice(Value::scalar(arrows.mapped(), {builder.place().source, 0, "dir"}),
                    {"forward", "back", "both", "none"});
    directed = choice < 2;
    if (choice == 1) std::swap(from, to);
  }
  builder.described_edge(from, to, directed, attributes, 0);
}

}  // namespace

void read_dot(const std::filesystem::path& file, GraphBuilder& builder) {
  std::string text = read_text_file(file, builder.place(), kAnySize);
  // cgraph keeps its parser, its messages and some of its strings in global variables.
  static std::mutex cgraph;
  const std::scoped_lock lock(cgraph);
  const DotGraph owner = parse(std::move(text), builder.place());
  Agraph_t* graph = owner.get();
  for (const auto& [key, value] : attributes_of(graph, AGRAPH, graph)) builder.ignore(key);
  for (Agnode_t* node = agfstnode(graph); node != nullptr; node = agnxtnode(graph, node)) {
    builder.described_vertex(unescaped(agnameof(node)), attributes_of(graph, AGNODE, node), 0);
    for (Agedge_t* edge = agfstout(graph, node); edge != nullptr; edge = agnxtout(graph, edge)) {
      add_edge(graph, edge, builder);
    }
  }
}

}  // namespace flitsim
