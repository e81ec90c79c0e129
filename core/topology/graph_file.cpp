#include "core/topology/graph_file.h"

#include <fmt/core.h>

#include "core/csv.h"
#include "core/memory.h"
#include "core/read.h"

namespace flitsim {
namespace {

constexpr Option kFile{"file", Option::Type::file, Option::kRequired,
                       "an edge list (.csv), or a .dot or .graphml file"};
constexpr Option kDirected{
    "directed", Option::Type::flag, Option::kOptional,
    "whether an edge is a one-way link; by default what the file says, or false"};
constexpr Option kSwitches{"switches", Option::Type::list, Option::kOptional,
                           "the vertices that are switches, by name or by a pattern such as 'sw*'"};

void read_edge_list(const std::filesystem::path& file, GraphDraft& draft, Findings& findings) {
  enum Column : std::uint8_t {
    from,
    to,
    th,
    tw,
    bandwidth,
    link_class,
    medium,
    directed,
    from_kind,
    to_kind
  };
  CsvReader row(file, {{"from", true, {"source", "src"}},
                       {"to", true, {"target", "dst", "destination"}},
                       {"th", false, {"latency"}},
                       {"tw", false},
                       {"bandwidth", false},
                       {"class", false},
                       {"medium", false},
                       {"directed", false},
                       {"from_kind", false},
                       {"to_kind", false}});
  row.note_ignored_columns(findings.notes);
  const auto vertex = [&](Column name, Column kind) {
    if (!row[kind].is_null()) read_choice(row[kind], {"node", "host", "switch", "router"});
    return draft.vertex(row[name].text(), row[kind].text());
  };
  while (row.next()) {
    const std::uint32_t source = vertex(from, from_kind);
    draft.edge(source, vertex(to, to_kind), !row[directed].is_null() && read_flag(row[directed]),
               {row[th], row[tw], row[bandwidth], row[link_class], row[medium]});
  }
}

std::unique_ptr<Topology> make_graph(Options& options, const Setting& setting) {
  constexpr double kMemoryPerByte = 20;
  const std::filesystem::path file = setting.file(options, kFile);
  const GraphFormat format = graph_format(file, options[kFile].place());
  require_memory(kMemoryPerByte * static_cast<double>(std::filesystem::file_size(file)),
                 "the graph", options[kFile].place());
  GraphDraft draft(
      file, options.has(kDirected) ? std::optional(read_flag(options[kDirected])) : std::nullopt,
      setting);
  switch (format) {
    case GraphFormat::csv:
      read_edge_list(file, draft, setting.findings);
      break;
    case GraphFormat::dot:
      read_dot(file, draft);
      break;
    case GraphFormat::graphml:
      read_graphml(file, draft);
      break;
  }
  for (const Value& pattern : read_list(options[kSwitches])) draft.mark_switches(pattern);
  return std::move(draft).finish();
}

}  // namespace

GraphFormat graph_format(const std::filesystem::path& file, const Place& place) {
  const std::string extension = canonical_name(file.extension().string());
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt") return GraphFormat::csv;
  if (extension == ".dot" || extension == ".gv") return GraphFormat::dot;
  if (extension == ".graphml" || extension == ".xml") return GraphFormat::graphml;
  throw InputError(
      place, fmt::format(
                 "cannot tell the format of '{}'. The name must end in .csv, .dot, .gv or .graphml",
                 file.filename().string()));
}

void register_graph_file(Registry& registry) {
  registry.add<Topology>({"graph", "any network, from a file", {kFile, kDirected, kSwitches}},
                         make_graph);
}

}  // namespace flitsim
