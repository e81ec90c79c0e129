#include "core/topology/files/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/detail/xml_parser_utils.hpp>

#include "core/config/csv.h"
#include "core/topology/living.h"

namespace flitsim {
namespace {

using Write = std::function<void(std::string_view)>;
constexpr std::array<std::string_view, 4> kTraitNames = {"class", "th", "tw", "medium"};

/// The network as the edges of a file.
class Edges {
 public:
  struct Edge {
    Vertex from;
    Vertex to;
    /// By `kTraitNames`. Empty where the edge has none.
    std::array<std::string, kTraitNames.size()> traits;
  };

  Edges(const Topology& topology, bool physical)
      : topology_(topology), channels_(topology.graph.specs()), unit_(physical ? "ns" : "") {
    std::erase_if(channels_, [](const ChannelSpec& channel) { return channel.failed; });
    std::vector<std::tuple<Vertex, Vertex, std::uint32_t, Medium>> up;
    decltype(up) down;
    for (const auto& [from, to, link_class, medium, failed] : channels_) {
      (from < to ? up : down)
          .emplace_back(std::min(from, to), std::max(from, to), link_class, medium);
    }
    std::ranges::sort(up);
    std::ranges::sort(down);
    directed_ = up != down;
  }

  /// False if every channel has an opposite just like it, so that an edge can stand for both.
  bool directed() const { return directed_; }
  /// All but the dead nodes.
  std::vector<Vertex> vertices() const {
    const Living living(topology_);
    std::vector<Vertex> all;
    for (Vertex vertex; vertex.index < topology_.graph.vertices(); ++vertex.index) {
      if (!topology_.graph.is_node(vertex) || living.has(vertex)) all.push_back(vertex);
    }
    return all;
  }
  std::string name(Vertex vertex) const {
    return topology_.names.empty() ? std::to_string(vertex.index) : topology_.names[vertex.index];
  }
  const char* kind(Vertex vertex) const {
    return topology_.graph.is_node(vertex) ? "node" : "switch";
  }

  void for_each(const std::function<void(const Edge&)>& visit) const {
    for (const ChannelSpec& channel : channels_) {
      if (!directed_ && channel.to < channel.from) continue;
      const LinkClass& link_class = topology_.link_classes[channel.link_class];
      visit({channel.from,
             channel.to,
             {link_class.name, show(link_class.th), show(link_class.tw),
              channel.medium == kNoMedium ? "" : fmt::format("m{}", channel.medium.index)}});
    }
  }

 private:
  /// A decimal where that is exact: a spreadsheet would take 1/2 for a date.
  std::string show(const std::optional<Duration>& time) const {
    constexpr std::int64_t kTwelvePlaces = 1'000'000'000'000;
    if (!time) return "";
    if (kTwelvePlaces % time->denominator != 0)
      return fmt::format("{}/{}{}", time->numerator, time->denominator, unit_);
    return Clock(time->denominator, false).format(Tick{time->numerator}) + unit_;
  }

  const Topology& topology_;
  std::vector<ChannelSpec> channels_;
  const char* unit_;
  bool directed_ = false;
};

void write_csv(const Edges& edges, const Write& write) {
  write("from,to,from_kind,to_kind,directed,class,th,tw,medium\n");
  edges.for_each([&](const Edges::Edge& edge) {
    write(fmt::format("{},{},{},{},{}", csv_text(edges.name(edge.from)),
                      csv_text(edges.name(edge.to)), edges.kind(edge.from), edges.kind(edge.to),
                      edges.directed()));
    for (const std::string& trait : edge.traits) write("," + csv_text(trait));
    write("\n");
  });
}

std::string dot_text(std::string text) {
  boost::replace_all(text, "\\", "\\\\");
  boost::replace_all(text, "\"", "\\\"");
  return '"' + text + '"';
}

void write_dot(const Edges& edges, const Write& write) {
  write(edges.directed() ? "digraph network {\n" : "graph network {\n");
  for (const Vertex vertex : edges.vertices()) {
    write(fmt::format("  {} [kind=\"{}\"];\n", dot_text(edges.name(vertex)), edges.kind(vertex)));
  }
  edges.for_each([&](const Edges::Edge& edge) {
    write(fmt::format("  {} {} {} [", dot_text(edges.name(edge.from)),
                      edges.directed() ? "->" : "--", dot_text(edges.name(edge.to))));
    for (std::size_t i = 0; i < kTraitNames.size(); ++i) {
      if (!edge.traits[i].empty())
        write(fmt::format("{}{}={}", i == 0 ? "" : ", ", kTraitNames[i], dot_text(edge.traits[i])));
    }
    write("];\n");
  });
  write("}\n");
}

void write_graphml(const Edges& edges, const Write& write) {
  const auto xml = boost::property_tree::xml_parser::encode_char_entities<std::string>;
  const auto declare = [&](std::string_view name, std::string_view owner) {
    write(fmt::format("  <key id=\"{0}\" for=\"{1}\" attr.name=\"{0}\" attr.type=\"string\"/>\n",
                      name, owner));
  };
  write(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml "
      "xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n");
  declare("kind", "node");
  for (const std::string_view name : kTraitNames) declare(name, "edge");
  write(fmt::format("  <graph edgedefault=\"{}directed\">\n", edges.directed() ? "" : "un"));
  for (const Vertex vertex : edges.vertices()) {
    write(fmt::format("    <node id=\"{}\"><data key=\"kind\">{}</data></node>\n",
                      xml(edges.name(vertex)), edges.kind(vertex)));
  }
  edges.for_each([&](const Edges::Edge& edge) {
    write(fmt::format(R"(    <edge source="{}" target="{}">)", xml(edges.name(edge.from)),
                      xml(edges.name(edge.to))));
    for (std::size_t i = 0; i < kTraitNames.size(); ++i) {
      if (!edge.traits[i].empty())
        write(fmt::format("<data key=\"{}\">{}</data>", kTraitNames[i], xml(edge.traits[i])));
    }
    write("</edge>\n");
  });
  write("  </graph>\n</graphml>\n");
}

}  // namespace

void export_graph(const Topology& topology, GraphFormat format, bool physical, const Write& write) {
  const Edges edges(topology, physical);
  switch (format) {
    case GraphFormat::csv:
      write_csv(edges, write);
      break;
    case GraphFormat::dot:
      write_dot(edges, write);
      break;
    case GraphFormat::graphml:
      write_graphml(edges, write);
      break;
  }
}

}  // namespace flitsim
