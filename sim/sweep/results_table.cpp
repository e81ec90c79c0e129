#include "sim/sweep/results_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/csv.h"
#include "sim/output/output_file.h"
#include "sim/version.h"

namespace flitsim {
namespace {

constexpr const char* kTable = "results.csv";
constexpr const char* kManifest = "sweep.json";

/// Scripts can count on these columns even where no point fills them.
constexpr std::array kFixedFields{"status",
                                  "latency.mean",
                                  "latency.ci95",
                                  "latency.min",
                                  "latency.p50",
                                  "latency.p95",
                                  "latency.p99",
                                  "latency.max",
                                  "model.mean",
                                  "model.exact_share",
                                  "breakdown.source_wait",
                                  "breakdown.blocked",
                                  "breakdown.stalled",
                                  "hops.mean",
                                  "load.offered",
                                  "load.accepted",
                                  "load.bound",
                                  "load.unit",
                                  "throughput.offered",
                                  "throughput.accepted",
                                  "throughput.bound",
                                  "completion.time",
                                  "completion.model",
                                  "time_unit"};

/// Calls `visit` with the dotted name of each field that has a value and fits in a cell.
template <class Visitor>
void visit_cells(const Field& fields, const std::string& prefix, const Visitor& visit) {
  for (const auto& [name, field] : fields.members()) {
    if (field.type() == Field::Type::object) {
      visit_cells(field, prefix + name + ".", visit);
    } else if (field.type() != Field::Type::list && !field.is_null()) {
      visit(prefix + name);
    }
  }
}

/// The columns after the axes.
struct Columns {
  std::vector<std::string> defaults;
  std::vector<std::string> fields;
};

Columns find_columns(const Sweep& sweep) {
  Columns columns{{}, {kFixedFields.begin(), kFixedFields.end()}};
  std::set<std::string> seen{"format", "version", "error"};
  seen.insert(kFixedFields.begin(), kFixedFields.end());
  std::map<std::string, Field> first_settings;
  std::set<std::string> differing;
  for (std::size_t point = 0; point < sweep.plan().size(); ++point) {
    const PointResult result = sweep.result(point);
    visit_cells(result.fields, "", [&](const std::string& name) {
      if (seen.insert(name).second) columns.fields.push_back(name);
    });
    for (const auto& [key, value] : result.settings.members()) {
      if (first_settings.try_emplace(key, value).first->second != value) differing.insert(key);
    }
  }
  columns.fields.emplace_back("error");

  for (const std::string& key : differing) {
    const auto is_key = [&](const Axis& axis) {
      return canonical_name(axis.name) == canonical_name(key);
    };
    if (sweep.checked().defaults().contains(key) &&
        std::ranges::none_of(sweep.plan().axes(), is_key)) {
      columns.defaults.push_back(key);
    }
  }
  return columns;
}

}  // namespace

std::string csv_row(const std::vector<Field>& cells) {
  std::string row;
  for (const Field& cell : cells) {
    if (cell.type() == Field::Type::text) {
      row += csv_text(cell.text());
    } else if (cell.type() == Field::Type::integer) {
      row += std::to_string(cell.integer());
    } else if (cell.type() == Field::Type::real) {
      row += fmt::format("{}", cell.number());
    } else if (cell.type() == Field::Type::flag) {
      row += cell.flag() ? "true" : "false";
    }
    row += ',';
  }
  row.back() = '\n';
  return row;
}

void save_results(const Sweep& sweep, const std::filesystem::path& directory) {
  const SweepPlan& plan = sweep.plan();
  const Columns columns = find_columns(sweep);
  std::vector<Field> axes;
  axes.reserve(plan.axes().size());
  for (const Axis& axis : plan.axes()) axes.emplace_back(axis.name);

  OutputFile table(directory / kTable);
  std::vector<Field> cells = axes;
  cells.insert(cells.end(), columns.defaults.begin(), columns.defaults.end());
  cells.insert(cells.end(), columns.fields.begin(), columns.fields.end());
  table.write(csv_row(cells));
  for (std::size_t point = 0; point < plan.size(); ++point) {
    const PointResult result = sweep.result(point);
    cells = result.labels;
    for (const std::string& key : columns.defaults) cells.push_back(result.settings[key]);
    for (const std::string& name : columns.fields) cells.push_back(result.fields[name]);
    table.write(csv_row(cells));
  }
  table.finish();

  const Field manifest = Field::object({{"format", 1},
                                        {"version", version()},
                                        {"axes", Field::list(axes)},
                                        {"config", Field::settings(plan.base().root)}});
  write_file(directory / kManifest, to_json(manifest) + '\n');
  table.commit();
}

void discard_results(const std::filesystem::path& directory) {
  // A directory that refuses this also refuses the new results, with a message.
  std::error_code ignored;
  for (const char* name : {kTable, kManifest}) std::filesystem::remove(directory / name, ignored);
}

}  // namespace flitsim
