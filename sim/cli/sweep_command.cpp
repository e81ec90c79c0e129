#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/output/text.h"
#include "sim/sweep/results_table.h"
#include "sim/sweep/sweep.h"

namespace flitsim {
namespace {

constexpr Argument kOut{"--out", "DIR", "Where results.csv and the finished points go",
                        Argument::Count::required};
constexpr Argument kShard{"--shard", "K/N",
                          "Run only part K of N, from 1; without it the sweep finishes and merges"};

constexpr std::size_t kMostRowsShown = 60;
constexpr std::array kShownFields{"status",         "latency.mean",       "latency.ci95",
                                  "model.mean",     "throughput.offered", "throughput.accepted",
                                  "completion.time"};

Shard read_shard(const Value& value) {
  const std::string& text = value.text();
  const std::size_t slash = text.find('/');
  const auto is_number = [](const std::string& part) {
    return !part.empty() && part.size() < 10 &&
           part.find_first_not_of("0123456789") == std::string::npos;
  };
  if (slash != std::string::npos && is_number(text.substr(0, slash)) &&
      is_number(text.substr(slash + 1))) {
    const std::size_t part = std::stoul(text);
    const std::size_t parts = std::stoul(text.substr(slash + 1));
    if (part >= 1 && part <= parts) return {part - 1, parts};
  }
  value.reject("K/N with K from 1 to N, such as 3/8");
}

/// The axis wins, which is seldom what the user meant.
void warn_of_swept_overrides(const Invocation& invocation, const std::vector<Axis>& axes) {
  for (const std::string& assignment : invocation.texts(kSetArgument)) {
    const std::string key = canonical_name(assignment.substr(0, assignment.find('=')));
    for (const Axis& axis : axes) {
      if (axis.kind != Axis::Kind::key || canonical_name(axis.name) != key) continue;
      invocation.log().warn(fmt::format(
          "'{0}' is swept, so --set {0} has no effect; --set sweep.{0}=... changes its values",
          axis.name));
    }
  }
}

std::string shown(const Field& cell) {
  if (cell.is_null()) return "";
  if (cell.type() == Field::Type::text) return Value::scalar(cell.text()).show();
  return cell.type() == Field::Type::real ? format_number(cell.number()) : to_json(cell);
}

/// The main figures of each point, without the columns that no point fills.
std::string overview(const Sweep& sweep, const std::vector<std::size_t>& points) {
  if (points.empty() || points.size() > kMostRowsShown) return "";
  std::vector<std::vector<std::string>> rows(points.size() + 1);
  for (const Axis& axis : sweep.plan().axes()) rows[0].push_back(axis.name);
  std::vector<PointResult> results;
  for (const std::size_t point : points) {
    results.push_back(sweep.result(point));
    for (const Field& label : results.back().labels) rows[results.size()].push_back(shown(label));
  }
  std::string alignment(rows[0].size() + 1, 'l');
  for (const char* name : kShownFields) {
    const auto lacks = [&](const PointResult& result) { return result.fields[name].is_null(); };
    if (std::ranges::all_of(results, lacks)) continue;
    rows[0].emplace_back(name);
    for (std::size_t i = 0; i < results.size(); ++i) {
      rows[i + 1].push_back(shown(results[i].fields[name]));
    }
  }
  alignment.resize(rows[0].size(), 'r');
  return format_table(rows, alignment) + '\n';
}

class SweepCommand final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kOut, kJobsArgument, kShard};
  }

  Exit run(const Invocation& invocation) const override {
    const auto start = std::chrono::steady_clock::now();
    const std::filesystem::path directory = invocation.text(kOut);
    if (directory.empty()) invocation.value(kOut).reject("a directory");
    const int jobs = read_jobs(invocation);
    const bool whole = !invocation.has(kShard);
    const Shard shard = whole ? Shard{} : read_shard(invocation.value(kShard));
    Config config = invocation.config();
    std::vector<Axis> axes = read_axes(config.root);
    if (axes.empty()) {
      throw InputError(config.root.place(),
                       "there is nothing to sweep: add 'cases', or a 'sweep' such as "
                       "{traffic.load: [0.1, 0.2]} or {traffic.load: auto}");
    }
    warn_of_swept_overrides(invocation, axes);

    const ResultTables tables = sweep_tables(directory, invocation.log());
    Sweep sweep({std::move(config), std::move(axes), invocation.registry()}, directory, jobs,
                invocation.log());
    std::optional<DirectoryLock> lock;
    if (whole) lock.emplace(directory);
    const std::vector<std::size_t> points = sweep.points_of(shard);
    const std::vector<std::size_t> fresh = sweep.unfinished(points);
    // An earlier table must not pass for the result of a changed sweep's shards.
    if (!whole && !fresh.empty()) tables.set_aside();
    sweep.run(fresh);
    if (whole) save_results(sweep, tables);

    std::map<std::string, std::int64_t> counts;
    for (const std::size_t point : points) ++counts[sweep.result(point).fields["status"].text()];
    const std::size_t reused = points.size() - fresh.size();
    const std::string table = (directory / "results.csv").string();
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;

    Field fields = Field::object({{"points", points.size()}, {"reused", reused}});
    std::string tally;
    for (const char* status : {"completed", "saturated", "undecided", "deadlocked", "failed"}) {
      fields.set(status, counts[status]);
      if (counts[status] > 0) tally += fmt::format(", {} {}", format_count(counts[status]), status);
    }
    fields.set("results", whole ? Field(table) : Field());
    fields.set("performance", Field::object({{"wall_seconds", wall.count()}, {"jobs", jobs}}));
    if (reused > 0) tally += fmt::format("; {} kept from before", format_count(reused));
    invocation.print(fields,
                     fmt::format("{}{}{}.\n{}\n", overview(sweep, points),
                                 counted(std::ssize(points), "point"), tally,
                                 whole ? "Results are in " + table
                                       : "When all shards have ended, run this without --shard."));
    return counts["failed"] + counts["deadlocked"] > 0 ? Exit::check_failed : Exit::done;
  }
};

}  // namespace

void register_sweep_command(Registry& registry) {
  add_command<SweepCommand>(registry, "sweep", "Run many experiments into one table");
}

}  // namespace flitsim
