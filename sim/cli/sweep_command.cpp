#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "sim/cli/command.h"
#include "sim/cli/watching.h"
#include "sim/output/text.h"
#include "sim/sweep/overview.h"
#include "sim/sweep/results_table.h"
#include "sim/sweep/sweep.h"

namespace flitsim {
namespace {

constexpr Argument kSweepOut{"--out", "DIR", "Where results.csv and the finished points go",
                             Argument::Count::required};
constexpr Argument kShard{"--shard", "K/N",
                          "Run only part K of N, from 1; without it the sweep finishes and merges"};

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

/// A search has one result for each design, where automatic loads make a curve of them.
void refuse_search_of_curves(const DesignSearch& search, const std::vector<Axis>& axes) {
  const auto automatic = std::ranges::find(axes, Axis::Kind::auto_load, &Axis::kind);
  if (automatic == axes.end() || !(search.simulated || search.measures_saturation)) return;
  throw InputError(automatic->values.front().place(),
                   "automatic loads do not combine with 'simulate' or with measuring saturation; "
                   "give the loads as numbers");
}

class SweepCommand final : public Command {
 public:
  std::vector<Argument> arguments() const override {
    return {kConfigArgument, kSweepOut, kJobsArgument, kShard};
  }

  Exit run(const Invocation& invocation) const override {
    const auto start = std::chrono::steady_clock::now();
    const std::filesystem::path directory = invocation.text(kSweepOut);
    if (directory.empty()) invocation.value(kSweepOut).reject("a directory");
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
    DesignSearch search = DesignSearch::read(config.root);
    refuse_search_of_curves(search, axes);

    const ResultTables tables = sweep_tables(directory, invocation.log());
    Sweep sweep({std::move(config), std::move(axes), invocation.registry()}, directory, jobs,
                invocation.log(), std::move(search));
    std::optional<DirectoryLock> lock;
    if (whole) lock.emplace(directory);
    const std::vector<std::size_t> points = sweep.points_of(shard);
    const std::vector<std::size_t> fresh = sweep.unfinished(points);
    // An earlier table must not pass for the result of a changed sweep's shards.
    if (!whole && !fresh.empty()) tables.set_aside();
    sweep.run(fresh);
    std::vector<std::size_t> front;
    if (whole) {
      front = sweep.pareto_front();
      save_results(sweep, front, tables);
      if (front.empty()) sweep.require_objectives();
    }

    std::map<std::string, std::int64_t> counts;
    const CheckedPlan& checked = sweep.checked();
    const std::vector<std::size_t>& rows = whole ? checked.kept() : points;
    for (const std::size_t point : rows) ++counts[sweep.result(point).fields["status"].text()];
    const std::size_t reused = points.size() - fresh.size();
    const std::string table = (directory / "results.csv").string();
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;

    Field fields = Field::object({{"points", rows.size()}, {"reused", reused}});
    std::string tally;
    for (const char* status : {"completed", "saturated", "undecided", "deadlocked", "failed",
                               "predicted", "unpredicted"}) {
      fields.set(status, counts[status]);
      if (counts[status] > 0) tally += fmt::format(", {} {}", format_count(counts[status]), status);
    }
    const auto skipped = std::ssize(checked.skipped());
    const auto excluded =
        static_cast<std::int64_t>(sweep.plan().size() - checked.kept().size()) - skipped;
    fields.set("excluded", excluded);
    fields.set("skipped", skipped);
    fields.set("pareto", front.empty() ? Field() : Field(front.size()));
    fields.set("results", whole ? Field(table) : Field());
    fields.set("performance", Field::object({{"wall_seconds", wall.count()}, {"jobs", jobs}}));
    if (reused > 0) tally += fmt::format("; {} kept from before", format_count(reused));
    if (excluded > 0) tally += fmt::format("; {} excluded by 'where'", format_count(excluded));
    if (skipped > 0) tally += fmt::format("; {} skipped", format_count(skipped));
    invocation.print(
        fields, fmt::format("{}{}{}{}.\n{}\n", format_skipped(sweep),
                            whole ? format_overview(sweep, front) : format_points(sweep, points),
                            counted(std::ssize(rows), "point"), tally,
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
