#include "core/topology/files/graph_file.h"

#include <fmt/core.h>

#include "core/memory.h"
#include "core/read.h"
#include "core/topology/files/graph_builder.h"

namespace flitsim {
namespace {

constexpr Option kFile{"file", Option::Type::file, Option::kRequired,
                       "an edge list (.csv, .txt), or a .dot or .graphml file"};
constexpr Option kDirected{
    "directed", Option::Type::flag, Option::kOptional,
    "whether an edge is a one-way link; by default what the file says, or false"};
constexpr Option kSwitches{"switches", Option::Type::list, Option::kOptional,
                           "the vertices that are switches, by name or by a pattern such as 'sw*'"};

std::unique_ptr<Topology> make_graph(Options& options, const Setting& setting) {
  const std::filesystem::path file = setting.file(options, kFile);
  const GraphFormat format = graph_format(file, options[kFile].place());
  // cgraph holds a graph of its own beside ours.
  const double memory_per_byte = format == GraphFormat::dot ? 40 : 20;
  require_memory(memory_per_byte * static_cast<double>(std::filesystem::file_size(file)),
                 "the graph", options[kFile].place());
  GraphBuilder builder(
      file, options.has(kDirected) ? std::optional(read_flag(options[kDirected])) : std::nullopt,
      setting);
  switch (format) {
    case GraphFormat::csv:
      read_edge_list(file, builder);
      break;
    case GraphFormat::dot:
      read_dot(file, builder);
      break;
    case GraphFormat::graphml:
      read_graphml(file, builder);
      break;
  }
  if (options.has(kSwitches)) builder.choose_switches(read_list(options[kSwitches]));
  return std::move(builder).finish();
}

}  // namespace

GraphFormat graph_format(const std::filesystem::path& file, const Place& place) {
  const std::string extension = canonical_name(file.extension().string());
  for (const char* edge_list : {".csv", ".tsv", ".txt", ".edges", ".edgelist", ".el", ".ncol"}) {
    if (extension == edge_list) return GraphFormat::csv;
  }
  if (extension == ".dot" || extension == ".gv") return GraphFormat::dot;
  if (extension == ".graphml" || extension == ".xml") return GraphFormat::graphml;
  throw InputError(
      place,
      fmt::format(
          "cannot tell the format of '{}'. The name must end in .csv, .txt, .dot or .graphml",
          file.filename().string()));
}

void register_graph_file(Registry& registry) {
  registry.add<Topology>({"graph", "any network, from a file", {kFile, kDirected, kSwitches}},
                         make_graph);
}

}  // namespace flitsim
