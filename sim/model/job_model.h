#pragma once

#include <string>
#include <vector>

#include "core/threads.h"
#include "traffic/schedule/job.h"

namespace flitsim {

class Scenario;

/// How long a schedule should take.
struct JobModel {
  Tick time;
  /// The closed form in symbols, or "critical path".
  std::string formula;
  /// The closed form with its numbers. Empty for a critical path.
  std::string numbers;
  /// As `ScheduleRun::reported_time`.
  Tick reported = time;
};

/// The job's closed form if the scenario meets its conditions, and otherwise its critical path.
JobModel model_job(const Job& job, const Scenario& scenario, Threads threads = {});

/// The scenario's times as the symbols of a formula. `th` and `tw` are the first link class's.
TimeTerms time_terms(const Job& job, const Scenario& scenario);

/// A finished schedule beside its model.
struct JobResult {
  /// The scenario's own.
  const Job* job = nullptr;
  Tick time;
  JobModel model;
  std::uint64_t messages = 0;
  /// By rank.
  std::vector<RankTimes> ranks;
  /// Its entry's position in the traffic's list, and how often it ran. The rest covers all runs.
  std::uint32_t part = 0;
  std::int64_t runs = 1;
  std::vector<PhaseUse> phases = {};
  /// As `ScheduleRun::reported_time`.
  Tick reported = time;
};

JobResult job_result(const ScheduleRun& run, const Scenario& scenario, Threads threads = {});

}  // namespace flitsim
