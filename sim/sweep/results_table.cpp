#include "sim/sweep/results_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "sim/fields/fill_in.h"
#include "sim/version.h"

namespace flitsim {
namespace {

constexpr auto kResultFiles = std::to_array<ResultFile>(
    {{"results.csv", "*,status,latency.mean,latency.ci95,*"}, {"sweep.json", kManifestOpening}});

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
                                  "model.under_load",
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
  /// What the sweep chose, and the defaults that differ between points.
  std::vector<std::string> settings;
  std::vector<std::string> fields;
};

/// Whether the sweep itself gave the setting its value, so that a row cannot be run again without
/// it: VCs that were added to be fair, and what an automatic load set.
bool is_chosen(const std::string& key, const Sweep& sweep) {
  if (key == "router.vcs") return sweep.checked().adds_vcs();
  const bool is_load =
      key.starts_with("traffic.") && (key.ends_with(".load") || key.ends_with(".scale"));
  return sweep.plan().load_share(0) && (is_load || key == "run.limit");
}

Columns find_columns(const Sweep& sweep) {
  Columns columns{{}, {kFixedFields.begin(), kFixedFields.end()}};
  std::set<std::string> seen{"format", "version", "error", "source"};
  seen.insert(kFixedFields.begin(), kFixedFields.end());
  std::map<std::string, Field> first_settings;
  std::set<std::string> differing;
  for (const std::size_t point : sweep.checked().kept()) {
    const PointResult result = sweep.result(point);
    visit_cells(result.fields, "", [&](const std::string& name) {
      if (seen.insert(name).second) columns.fields.push_back(name);
    });
    for (const auto& [key, value] : result.settings.members()) {
      if (first_settings.try_emplace(key, value).first->second != value) differing.insert(key);
    }
  }
  columns.fields.emplace_back("error");

  for (const auto& setting : first_settings) {
    const std::string& key = setting.first;
    const auto is_key = [&](const Axis& axis) {
      return canonical_name(axis.name) == canonical_name(key);
    };
    const bool telling =
        is_chosen(key, sweep) ||
        std::ranges::count(sweep.search().objectives, key, &Objective::field) > 0 ||
        (differing.contains(key) && sweep.checked().defaults().contains(key));
    if (telling && std::ranges::none_of(sweep.plan().axes(), is_key)) {
      columns.settings.push_back(key);
    }
  }
  return columns;
}

Field search_fields(const Sweep& sweep) {
  Field objectives = Field::list();
  for (const Objective& objective : sweep.search().objectives) {
    objectives.push(Field::object({{"field", objective.field}, {"maximise", objective.maximise}}));
  }
  Field skipped = Field::list();
  for (const auto& [point, reason] : sweep.checked().skipped()) {
    Field row = Field::object();
    for (std::size_t axis = 0; axis < sweep.plan().axes().size(); ++axis) {
      row.set(sweep.plan().axes()[axis].name, sweep.plan().label(point, axis));
    }
    row.set("reason", reason);
    skipped.push(std::move(row));
  }
  return Field::object({{"pareto", objectives}, {"skipped", skipped}});
}

}  // namespace

ResultTables sweep_tables(const std::filesystem::path& directory, Log& log) {
  return {directory, kResultFiles, log};
}

void save_results(const Sweep& sweep, std::span<const std::size_t> front,
                  const ResultTables& tables) {
  const SweepPlan& plan = sweep.plan();
  const Columns columns = find_columns(sweep);
  std::vector<Field> axes;
  axes.reserve(plan.axes().size());
  for (const Axis& axis : plan.axes()) axes.emplace_back(axis.name);

  const DesignSearch& search = sweep.search();
  const std::set<std::size_t> on_front(front.begin(), front.end());
  const auto write_table = [&](OutputFile& table) {
    std::vector<Field> cells = axes;
    cells.insert(cells.end(), columns.settings.begin(), columns.settings.end());
    if (!search.objectives.empty()) cells.emplace_back("pareto");
    if (search.simulated) cells.emplace_back("source");
    cells.insert(cells.end(), columns.fields.begin(), columns.fields.end());
    table.write(csv_row(cells));
    for (const std::size_t point : sweep.checked().kept()) {
      const PointResult result = sweep.result(point);
      cells = result.labels;
      for (const std::string& key : columns.settings) cells.push_back(result.settings[key]);
      if (!search.objectives.empty()) cells.emplace_back(on_front.contains(point));
      if (search.simulated) cells.push_back(result.fields["source"]);
      for (const std::string& name : columns.fields) cells.push_back(result.fields[name]);
      table.write(csv_row(cells));
    }
  };
  Field manifest =
      Field::object({{"format", 1},
                     {"version", version()},
                     {"axes", Field::list(axes)},
                     {"config", Field::settings(sweep.checked().made_fair(plan.base()).root)}});
  if (search.is_asked()) fill_in(manifest, search_fields(sweep));
  tables.save({write_table, [&](OutputFile& file) { file.write(to_json(manifest) + '\n'); }});
}

}  // namespace flitsim
