#include "sim/output/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include "sim/output/job_parts.h"
#include "sim/output/text.h"
#include "sim/output/units.h"
#include "traffic/collective/collective.h"

namespace flitsim {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A job's figures in the config's units.
struct Figures {
  Figures(const JobResult& result, const Scenario& scenario)
      : runs(static_cast<double>(result.runs)) {
    const auto mean = [&](auto span_of) {
      double total = 0;
      for (const RankTimes& rank : result.ranks) total += scenario.clock().units(span_of(rank));
      return total / static_cast<double>(result.ranks.size());
    };
    computing = mean([](const RankTimes& rank) { return rank.computing; });
    sending = mean([](const RankTimes& rank) { return rank.sending; });
    waiting = mean([](const RankTimes& rank) { return rank.waiting; });
    idle = mean([&](const RankTimes& rank) {
      return result.time - rank.computing - rank.sending - rank.waiting;
    });
    read_theory(result, scenario);
    if (result.job->volume == 0 || result.reported == Tick{0}) return;
    const auto word = static_cast<double>(scenario.network().framing.word_bytes);
    algorithm_bandwidth =
        result.job->volume * word * runs / scenario.clock().units(result.reported);
    bus_bandwidth = *algorithm_bandwidth * result.job->bus_factor;
  }

  void read_theory(const JobResult& result, const Scenario& scenario) {
    const std::optional<Theory>& theory = result.job->theory;
    if (!theory) return;
    const Clock& clock = scenario.clock();
    const TimeTerms times = time_terms(*result.job, scenario);
    if (theory->textbook) {
      textbook = theory->textbook(times);
      if (result.runs > 1) textbook = Term("repeat", result.runs) * *textbook;
      textbook_time = static_cast<double>(textbook->value() / clock.ticks_per_unit());
    }
    if (theory->serial_work == 0) return;
    serial_time = runs * theory->serial_work * clock.units(clock.ticks(result.job->tc));
    speedup = *serial_time / clock.units(result.time);
    efficiency = *speedup / static_cast<double>(result.ranks.size());
  }

  double runs;
  /// Means over the ranks. A rank is idle once it has finished.
  double computing = 0;
  double sending = 0;
  double waiting = 0;
  double idle = 0;
  /// In bytes per unit of time.
  std::optional<double> algorithm_bandwidth;
  std::optional<double> bus_bandwidth;
  /// Of a program.
  std::optional<Term> textbook;
  double textbook_time = 0;
  std::optional<double> serial_time;
  std::optional<double> speedup;
  std::optional<double> efficiency;
};

Field textbook_fields(const Figures& figures) {
  if (!figures.textbook) return {};
  return Field::object({{"time", figures.textbook_time},
                        {"formula", figures.textbook->symbols()},
                        {"numbers", figures.textbook->numbers()}});
}

Field key_fields(const Job& job) {
  if (job.sorted_keys.empty()) return {};
  Field ranks = Field::list();
  for (const auto& keys : job.sorted_keys) ranks.push(Field::list({keys.begin(), keys.end()}));
  return ranks;
}

std::string format_keys(const Job& job) {
  constexpr std::size_t kMostShown = 32;
  if (job.sorted_keys.empty()) return {};
  std::string text = "\nThe keys that each rank ends with\n";
  for (std::size_t rank = 0; rank < std::min(job.sorted_keys.size(), kMostShown); ++rank) {
    const std::span keys(job.sorted_keys[rank]);
    text += fmt::format("  {}: {}{}\n", rank,
                        fmt::join(keys.first(std::min(keys.size(), kMostShown)), " "),
                        keys.size() > kMostShown ? " ..." : "");
  }
  return job.sorted_keys.size() > kMostShown ? text + "  ...\n" : text;
}

std::int64_t steps_of(const Job& job) { return job.steps.value_or(job.schedule->steps()); }

/// A collective's buffer in bytes, and nccl-tests' count of its elements. Null for other jobs.
std::pair<Field, Field> buffer_of(const Job& job, const Framing& framing) {
  constexpr std::int64_t kElementBytes = 4;
  if (!job.op || job.volume == 0) return {};
  // Of a block for each rank, the share that is not sent is the rank's own.
  const double counted = has_block_per_rank(*job.op) ? 1 - job.bus_factor : 1;
  return {std::llround(job.volume) * framing.word_bytes,
          divide_up(std::llround(job.volume * counted) * framing.word_bytes, kElementBytes)};
}

Field job_fields(const TimedJob& result, const Scenario& scenario) {
  const Figures figures(result, scenario);
  const JobModel& model = result.model;
  const auto [total_size, count] = buffer_of(*result.job, scenario.network().framing);
  return Field::object({{"time", Field::time(result.reported, scenario.clock())},
                        {"model", Field::time(model.reported, scenario.clock())},
                        {"formula", model.formula},
                        {"numbers", model.numbers.empty() ? Field() : Field(model.numbers)},
                        {"start", Field::time(result.start, scenario.clock())},
                        {"schedule", result.job->title},
                        {"steps", steps_of(*result.job)},
                        {"messages", result.messages},
                        {"total_size", total_size},
                        {"count", count},
                        {"algorithm_bandwidth", figures.algorithm_bandwidth},
                        {"bus_bandwidth", figures.bus_bandwidth},
                        {"textbook", textbook_fields(figures)},
                        {"serial_time", figures.serial_time},
                        {"speedup", figures.speedup},
                        {"efficiency", figures.efficiency},
                        {"keys", key_fields(*result.job)},
                        {"breakdown", breakdown_fields(result, scenario)},
                        {"split", Field::object({{"computation", figures.computing},
                                                 {"communication", figures.sending},
                                                 {"idle", figures.waiting + figures.idle}})},
                        {"per_node", Field::object({{"computing", figures.computing},
                                                    {"sending", figures.sending},
                                                    {"waiting", figures.waiting},
                                                    {"idle", figures.idle}})}});
}

Field contended_fields(const RunResult& result, const Clock& clock) {
  constexpr std::array kKinds = {"link", "injection", "ejection"};
  Field list = Field::list();
  for (const Contended& place : result.contended) {
    list.push(Field::object({{"kind", kKinds.at(static_cast<std::size_t>(place.kind))},
                             {"from", place.from.index},
                             {"to", place.to.index},
                             {"meetings", place.meetings},
                             {"overlap", Field::time(place.overlap, clock)}}));
  }
  return list;
}

Field cut_fields(const RunResult& result, const Clock& clock) {
  if (result.cut.empty()) return {};
  Field list = Field::list();
  for (const CutEntry& cut : result.cut) {
    list.push(Field::object({{"entry", cut.part}, {"until", Field::time(cut.until, clock)}}));
  }
  return list;
}

/// Makes a job's model count from time 0, and cover all of the job unless the run's completion is
/// its `statistic`.
void set_model_of_run(const TimedJob& job, bool statistic, const Clock& clock, Field& fields) {
  fields.set("model",
             Field::time(job.start + (statistic ? job.model.reported : job.model.time), clock));
  if (job.start == Tick{0}) return;
  fields.set("formula", "at + " + job.model.formula);
  if (job.model.numbers.empty()) return;
  fields.set("numbers", clock.format(job.start) + " + " + job.model.numbers);
}

std::string verdict(const JobResult& result) {
  const Tick model = result.model.reported;
  if (result.reported == model) return "exactly the model";
  const double excess =
      (static_cast<double>(result.reported.count) / static_cast<double>(model.count)) - 1;
  return fmt::format("{} {} the model", format_share(std::abs(excess)),
                     excess < 0 ? "below" : "above");
}

std::string describe(const Stopwatch& stopwatch) {
  constexpr std::array kStatistics = {"longest", "mean", "median"};
  return fmt::format("the {} of the {} own times{}",
                     kStatistics.at(static_cast<std::size_t>(stopwatch.statistic)),
                     stopwatch.times_sends ? "senders'" : "ranks'",
                     stopwatch.first_step > 0 ? ", after an untimed run and a barrier" : "");
}

std::string format_job(const TimedJob& result, const Scenario& scenario) {
  const Clock& clock = scenario.clock();
  const JobModel& model = result.model;
  const Figures figures(result, scenario);
  const TimeUnit unit(clock, result.time);
  // A formula's numbers are in the clock's own unit.
  const auto worked = [&](const std::string& numbers) {
    return std::vector<std::string>{"", "",
                                    "= " + numbers + (unit.is_clocks_own() ? "" : ", in ns")};
  };
  Rows rows{
      {"model", unit.exact(model.reported),
       model.numbers.empty() ? "the critical path, if no message delays another" : model.formula}};
  if (!model.numbers.empty()) rows.push_back(worked(model.numbers));
  if (figures.textbook) {
    rows.insert(rows.begin(),
                {{"textbook", unit.number(figures.textbook_time), figures.textbook->symbols()},
                 worked(figures.textbook->numbers())});
  }
  rows.push_back({"simulated", unit.exact(result.reported), verdict(result)});
  if (const std::optional<Stopwatch>& stopwatch = result.job->stopwatch) {
    rows.push_back({"", "", describe(*stopwatch)});
    rows.push_back(
        {"whole run", unit.exact(result.time), "to which the messages and means below belong"});
  }
  const std::string since =
      result.start == Tick{0} ? "" : " from its start at " + unit.exact(result.start);
  std::string text = fmt::format(
      "\nTime of {}, in {}{}\n{}\n  ",
      result.job->title + (result.runs > 1 ? fmt::format(", {} times", result.runs) : ""),
      unit.name(), since, format_table(rows, "lr", 2));
  text += fmt::format("steps {}, messages {}", format_count(steps_of(*result.job)),
                      format_count(static_cast<std::int64_t>(result.messages)));
  if (figures.algorithm_bandwidth && figures.bus_bandwidth) {
    if (clock.physical()) {
      text +=
          ", buffer " + format_bytes(result.job->volume *
                                     static_cast<double>(scenario.network().framing.word_bytes));
    }
    text += fmt::format("; algorithm bandwidth {1} {0}, bus bandwidth {2} {0}",
                        clock.physical() ? "GB/s" : "B/cycle",
                        format_number(*figures.algorithm_bandwidth),
                        format_number(*figures.bus_bandwidth));
  }
  if (figures.serial_time && figures.speedup && figures.efficiency) {
    const double time = clock.units(result.time);
    text += fmt::format(
        "\n  one node takes {}: speedup {}, efficiency {}"
        "\n  computation {}, communication {}, idle {}",
        format_short_time(*figures.serial_time, clock), format_number(*figures.speedup),
        format_share(*figures.efficiency), format_share(figures.computing / time),
        format_share(figures.sending / time),
        format_share((figures.waiting + figures.idle) / time));
  }
  return text + fmt::format(
                    "\n  the mean node computes for {}, sends for {}, waits for {} and is "
                    "done early by {}\n",
                    unit.number(figures.computing), unit.number(figures.sending),
                    unit.number(figures.waiting), unit.number(figures.idle));
}

std::string name(const Contended& place, const Topology& topology) {
  const std::string from = describe(place.from, topology);
  if (place.kind == Contended::Kind::link) return from + " -> " + describe(place.to, topology);
  return fmt::format("{} port of {}",
                     place.kind == Contended::Kind::injection ? "injection" : "ejection", from);
}

}  // namespace

Field completion_fields(const RunResult& result, const Scenario& scenario) {
  if (!result.completion) return {};
  const Field time = Field::time(*result.completion, scenario.clock());
  const Field cut = cut_fields(result, scenario.clock());
  const Field entries = entry_fields(result, scenario);
  if (result.jobs.empty()) {
    return Field::object(
        {{"time", time}, {"model", {}}, {"formula", {}}, {"cut", cut}, {"entries", entries}});
  }
  const TimedJob& last = *std::ranges::max_element(result.jobs, {}, &TimedJob::end);
  Field fields = job_fields(last, scenario);
  fields.set("time", time);
  set_model_of_run(last, last.start + last.reported == *result.completion, scenario.clock(),
                   fields);
  if (is_sequence(result)) {
    const std::optional<Tick> model = sequence_model(result);
    fields.set("model", model ? Field::time(*model, scenario.clock()) : Field());
    fields.set("formula", model ? Field("longest chain of the entries' models") : Field());
    fields.set("numbers", {});
  }
  fields.set("cut", cut);
  fields.set("entries", entries);
  fields.set("contended", contended_fields(result, scenario.clock()));
  Field each;
  if (result.jobs.size() > 1 || last.reported != *result.completion) {
    each = Field::list();
    for (const TimedJob& job : result.jobs) each.push(job_fields(job, scenario));
  }
  fields.set("each", std::move(each));
  return fields;
}

std::string format_completion(const RunResult& result, const Scenario& scenario) {
  std::string text;
  const bool in_sequence = is_sequence(result);
  if (in_sequence) text = format_sequence(result, scenario);
  for (const TimedJob& job : result.jobs) {
    if (!in_sequence || job.job->breakdown) text += format_job(job, scenario);
    text += format_breakdown(job, scenario) + format_keys(*job.job);
  }
  if (result.contended.empty()) {
    const auto late = [](const JobResult& job) { return job.time > job.model.time; };
    if (std::ranges::none_of(result.jobs, late)) return text;
    return text +
           "\nNo link was seen to be shared. Routers and short buffers delay messages too.\n";
  }
  const Clock& clock = scenario.clock();
  Rows rows{{"", "meetings", "overlap"}};
  for (const Contended& place : result.contended) {
    rows.push_back(
        {name(place, scenario.topology()), format_count(place.meetings),
         clock.physical() ? format_time(place.overlap, clock) : clock.format(place.overlap)});
  }
  return text + "\nWhere messages delayed each other\n" + format_table(rows, "lrr", 2);
}

}  // namespace flitsim
