#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "sim/config/scenario.h"
#include "sim/output/log.h"
#include "sim/sweep/digest.h"
#include "sim/sweep/plan.h"

namespace flitsim {

/// A plan whose every point has been built once and found fit to run.
class CheckedPlan {
 public:
  /// Throws an InputError for the first point that is wrong, and logs each remark once.
  CheckedPlan(SweepPlan plan, int jobs, Log& log);

  const SweepPlan& plan() const { return plan_; }
  /// Unless it gives `router.vcs`, a config gets the most that any point needs.
  Config made_fair(Config settings) const;
  /// Whether that gives some point more than its default.
  bool adds_vcs() const { return fair_vcs_ > 1; }
  Config config(std::size_t point) const { return made_fair(plan_.config(point)); }
  /// Stands for all that the point's result depends on: every setting used, the contents of the
  /// files read, and this program.
  Digest key(std::size_t point) const;
  /// Stands likewise for the saturation load of the point's curve.
  Digest curve_key(std::size_t point) const { return keys_[plan_.curve(point)]; }
  /// Throws an InputError if a file of the scenario is no longer what the keys stand for.
  void require_same_files(const Scenario& scenario) const;

  /// The dotted keys that some point leaves to their default.
  const std::set<std::string>& defaults() const { return defaults_; }
  /// The bytes that the largest point's network takes.
  std::uint64_t memory() const { return memory_; }

 private:
  /// Returns the VCs that the point has by default, or 0 if it gives them.
  int check(std::size_t point, const Config& config);

  SweepPlan plan_;
  mutable FileDigests files_;
  Digest program_;
  std::vector<Digest> keys_;
  int fair_vcs_ = 1;

  /// Guards what the checks gather.
  std::mutex mutex_;
  int most_vcs_ = 1;
  std::uint64_t memory_ = 0;
  std::set<std::string> defaults_;
  std::set<std::string> notes_;
  std::set<std::string> warnings_;
};

/// Each setting under its dotted key. Long lists, which are data rather than settings, are left
/// out.
Field flat_settings(const Value& settings);

}  // namespace flitsim
