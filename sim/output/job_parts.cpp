#include "sim/output/job_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <vector>

#include "sim/output/text.h"
#include "sim/output/units.h"
#include "traffic/schedule/breakdown.h"

namespace flitsim {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Null if the entry is no schedule, or was cut short.
const JobResult* job_of(const RunResult& result, std::uint32_t part) {
  const auto found = std::ranges::lower_bound(result.jobs, part, {}, &JobResult::part);
  return found != result.jobs.end() && found->part == part ? &*found : nullptr;
}

const Value& settings_of(const EntryTimes& entry, const Scenario& scenario) {
  return scenario.used().find("traffic")->items()[entry.part];
}

/// How the mean node's time divides, in the config's unit.
struct Shares {
  double time = 0;
  double computation = 0;
  /// By phase.
  std::vector<double> exposed;

  double all_exposed() const {
    double total = 0;
    for (const double each : exposed) total += each;
    return total;
  }
  double bubble() const {
    constexpr double kRounding = 1e-12;
    const double rest = time - computation - all_exposed();
    return rest > time * kRounding ? rest : 0;
  }
  Field fields() const {
    return Field::object({{"time", time},
                          {"computation", computation},
                          {"exposed_communication", all_exposed()},
                          {"bubble", bubble()}});
  }
};

Shares simulated_shares(const JobResult& result, const Clock& clock) {
  const auto unit = static_cast<double>(clock.ticks_per_unit());
  Shares shares{clock.units(result.time), 0, {}};
  for (const RankTimes& rank : result.ranks) shares.computation += clock.units(rank.computing);
  shares.computation /= static_cast<double>(result.ranks.size());
  for (std::size_t index = 0; index < result.phases.size(); ++index) {
    const PhaseUse& use = result.phases[index];
    const bool idle = result.job->breakdown->phases[index].waits_are_idle;
    shares.exposed.push_back((use.time - (idle ? use.waiting : 0)) / unit);
  }
  return shares;
}

Shares estimated_shares(const JobResult& result) {
  const Breakdown& breakdown = *result.job->breakdown;
  const auto runs = static_cast<double>(result.runs);
  Shares shares{breakdown.time * runs, breakdown.computation * runs, {}};
  for (const Phase& phase : breakdown.phases) shares.exposed.push_back(phase.exposed * runs);
  return shares;
}

}  // namespace

bool is_sequence(const RunResult& result) {
  return std::ranges::any_of(result.entries,
                             [](const EntryTimes& entry) { return !entry.after.empty(); });
}

std::optional<Tick> sequence_model(const RunResult& result) {
  std::vector<EntryTimes> entries = result.entries;
  std::ranges::sort(entries, {}, &EntryTimes::end);
  std::map<std::uint32_t, Tick> ends;
  Tick last;
  // In this order one pass settles all but the entries that took no time.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const EntryTimes& entry : entries) {
      const JobResult* job = job_of(result, entry.part);
      if (job == nullptr) return std::nullopt;
      Tick start = entry.earliest;
      for (const std::uint32_t earlier : entry.after) start = std::max(start, ends[earlier]);
      const Tick end = checked_sum(start, job->model.time);
      changed = std::exchange(ends[entry.part], end) != end || changed;
      last = std::max(last, end);
    }
  }
  return last;
}

Field entry_fields(const RunResult& result, const Scenario& scenario) {
  if (result.entries.empty()) return {};
  const Clock& clock = scenario.clock();
  Field list = Field::list();
  for (const EntryTimes& entry : result.entries) {
    const Value& settings = settings_of(entry, scenario);
    const std::string name = entry_name(settings);
    const JobResult* job = job_of(result, entry.part);
    list.push(
        Field::object({{"entry", entry.part},
                       {"name", name.empty() ? Field() : Field(name)},
                       {"type", settings.find("type")->text()},
                       {"start", Field::time(entry.start, clock)},
                       {"end", Field::time(entry.end, clock)},
                       {"time", Field::time(entry.end - entry.start, clock)},
                       {"model", job == nullptr ? Field() : Field::time(job->model.time, clock)}}));
  }
  return list;
}

std::string format_sequence(const RunResult& result, const Scenario& scenario) {
  const TimeUnit unit(scenario.clock(), result.end_time);
  const auto time = [&](Tick ticks) { return unit.number(ticks); };
  Rows rows{{"", "start", "end", "time", "model", ""}};
  for (const EntryTimes& entry : result.entries) {
    const Value& settings = settings_of(entry, scenario);
    const std::string name = entry_name(settings);
    const JobResult* job = job_of(result, entry.part);
    std::string what = job == nullptr ? settings.find("type")->text() : job->job->title;
    if (const Value* repeat = settings.find(kEntryRepeat.name)) {
      what += fmt::format(", {} times", repeat->text());
    }
    if (job != nullptr && job->job->stopwatch) {
      what += fmt::format("; its ranks measure {}, and the model {}", time(job->reported),
                          time(job->model.reported));
    }
    rows.push_back({name.empty() ? std::to_string(entry.part) : name, time(entry.start),
                    time(entry.end), time(entry.end - entry.start),
                    job == nullptr ? "" : time(job->model.time), what});
  }
  const std::optional<Tick> model = sequence_model(result);
  rows.push_back({"all", "", "", time(result.end_time), model ? time(*model) : "", ""});
  return fmt::format("\nTime of each entry, in {}\n{}", unit.name(),
                     format_table(rows, "lrrrrl", 2));
}

Field breakdown_fields(const JobResult& result, const Scenario& scenario) {
  if (!result.job->breakdown) return {};
  const Breakdown& breakdown = *result.job->breakdown;
  const Shares simulated = simulated_shares(result, scenario.clock());
  const Shares estimated = estimated_shares(result);
  const std::int64_t word = scenario.network().framing.word_bytes;
  Field collectives = Field::object();
  for (std::size_t index = 0; index < breakdown.phases.size(); ++index) {
    const Phase& phase = breakdown.phases[index];
    const PhaseUse& use = result.phases[index];
    const double busy = (use.busy - (phase.waits_are_idle ? use.waiting : 0)) /
                        static_cast<double>(scenario.clock().ticks_per_unit());
    const double bytes = phase.words * static_cast<double>(word * result.runs);
    collectives.set(
        phase.name + "_" + phase.op,
        Field::object({{"algorithm", phase.algorithm.empty() ? Field() : Field(phase.algorithm)},
                       {"group", phase.group},
                       {"bytes", use.words.count * word},
                       {"time", busy},
                       {"exposed", simulated.exposed[index]},
                       {"share", simulated.exposed[index] / simulated.time},
                       {"estimate", Field::object({{"bytes", bytes},
                                                   {"exposed", estimated.exposed[index]}})}}));
  }
  Field estimate = estimated.fields();
  estimate.set("formula", breakdown.formula);
  Field fields = simulated.fields();
  fields.set("collectives", std::move(collectives));
  fields.set("estimate", std::move(estimate));
  return fields;
}

std::string format_breakdown(const JobResult& result, const Scenario& scenario) {
  if (!result.job->breakdown) return {};
  const Breakdown& breakdown = *result.job->breakdown;
  const Shares simulated = simulated_shares(result, scenario.clock());
  const Shares estimated = estimated_shares(result);
  const TimeUnit unit(scenario.clock(), result.time);
  Rows rows{{"", "simulated", "share", "estimate", "sent", ""}};
  const auto add = [&](const std::string& name, double time, double estimate) {
    rows.push_back(
        {name, unit.number(time), format_share(time / simulated.time), unit.number(estimate)});
  };
  add("computation", simulated.computation, estimated.computation);
  add("pipeline bubble", simulated.bubble(), estimated.bubble());
  add("exposed communication", simulated.all_exposed(), estimated.all_exposed());
  for (std::size_t index = 0; index < breakdown.phases.size(); ++index) {
    const Phase& phase = breakdown.phases[index];
    add(fmt::format("  {} {}", phase.name, phase.op), simulated.exposed[index],
        estimated.exposed[index]);
    rows.back().push_back(format_bytes(static_cast<double>(result.phases[index].words.count *
                                                           scenario.network().framing.word_bytes)));
    rows.back().push_back(fmt::format("{}{}among {}", phase.algorithm,
                                      phase.algorithm.empty() ? "" : " ", phase.group));
  }
  add("step", simulated.time, estimated.time);
  return fmt::format("\nWhere the mean node's time goes, in {}\n{}  estimate = {}\n", unit.name(),
                     format_table(rows, "lrrrrl", 2), breakdown.formula);
}

}  // namespace flitsim
