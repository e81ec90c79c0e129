#include "sim/output/routing_table.h"

#include <fmt/core.h>

#include "core/config/csv.h"
#include "routing/analysis/route_map.h"
#include "routing/tables/tabulate.h"
#include "sim/output/interrupt_guard.h"
#include "sim/output/output_file.h"

namespace flitsim {
namespace {

constexpr double kMostStops = 1e8;

/// A name that a spreadsheet or the table's reader would take for something else gives way to the
/// vertex's number. That is in binary, since another vertex may have a decimal for a name.
std::string cell_for(Vertex vertex, const Topology& topology) {
  if (topology.names.empty()) return std::to_string(vertex.index);
  const std::string& name = topology.names[vertex.index];
  std::string cell = csv_text(name);
  const bool altered = cell.starts_with('\'') || cell.starts_with("\"'");
  if (altered || name.empty() || name == "*" || name.starts_with(' ') || name.ends_with(' ')) {
    return fmt::format("{:#b}", vertex.index);
  }
  return cell;
}

std::string unless_zero(std::uint32_t number) { return number == 0 ? "" : std::to_string(number); }

/// The optional columns.
struct Columns {
  bool vc = false;
  bool states = false;
  bool escape = false;
  bool weight = false;

  void include(const TableRow& row) {
    states |= row.next_state != 0;
    escape |= row.escape;
    weight |= row.weight != 0;
  }

  std::string header() const {
    return fmt::format("node,dst,next{}{}{}{}\n", vc ? ",vc" : "",
                       states ? ",state,next_state" : "", escape ? ",escape" : "",
                       weight ? ",weight" : "");
  }

  void add_cells(const TableRow& row, std::string& line) const {
    const auto add = [&line](std::string_view cell) { (line += ',') += cell; };
    if (vc) add(row.vc_class == kAnyVc ? "*" : std::to_string(row.vc_class));
    if (states) {
      add(unless_zero(row.state));
      add(unless_zero(row.next_state));
    }
    if (escape) add(row.escape ? "true" : "false");
    if (weight) add(unless_zero(row.weight));
  }
};

}  // namespace

std::int64_t write_routing_table(const std::filesystem::path& path, const Topology& topology,
                                 const Routing& routing) {
  const double stops = estimate_stops(topology, routing, AllPairs(topology));
  if (stops > kMostStops) {
    throw InputError(
        fmt::format("the routing table of the {} would take about {:.0e} routing steps, but the "
                    "limit is {:.0e}",
                    topology.description, stops, kMostStops));
  }
  const bool with_weights = chooses_at_random(topology, routing);
  Columns columns{.vc = routing.vc_classes() > 1};
  std::optional<Node> first;
  tabulate(topology, routing, with_weights, [&](const TableRow& row) {
    columns.include(row);
    if (!first) first = row.destination;
  });

  // A user's own table has the same header, but seldom starts with the same destination.
  OutputFile file(
      path, fmt::format("node,dst,next*\n*,{},*", cell_for(first.value_or(Node{0}), topology)));
  const InterruptGuard guard({file.partial()});
  file.write(columns.header());
  std::vector<std::string> cells;
  for (Vertex at; at.index < topology.graph.vertices(); ++at.index) {
    cells.push_back(cell_for(at, topology));
  }
  std::int64_t rows = 0;
  std::string line;
  tabulate(topology, routing, with_weights, [&](const TableRow& row) {
    line = cells[row.at.index];
    for (const Vertex vertex : {row.destination, row.next}) (line += ',') += cells[vertex.index];
    columns.add_cells(row, line);
    file.write(line += '\n');
    ++rows;
  });
  file.commit();
  return rows;
}

}  // namespace flitsim
