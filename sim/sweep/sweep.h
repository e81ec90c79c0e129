#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sim/fields/field.h"
#include "sim/output/log.h"
#include "sim/sweep/checked_plan.h"
#include "sim/sweep/journal.h"

namespace flitsim {

/// Part `index`, from 0, of a sweep cut into `count` parts.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

/// What became of a point.
struct PointResult {
  /// Its value on each axis.
  std::vector<Field> labels;
  /// What `run --json` gives, without the config. If it failed, only `status` and `error`.
  Field fields;
  /// The settings used, under dotted keys.
  Field settings;
};

/// Runs a plan's points side by side, and keeps each result on disk from the moment it exists.
class Sweep {
 public:
  /// Checks every point before it touches the directory. `jobs` is the most points to run at once.
  Sweep(SweepPlan plan, const std::filesystem::path& directory, int jobs, Log& log);

  const CheckedPlan& checked() const { return checked_; }
  const SweepPlan& plan() const { return checked_.plan(); }

  std::vector<std::size_t> points_of(Shard shard) const;
  /// Those of the points that have no valid result in the directory.
  std::vector<std::size_t> unfinished(std::vector<std::size_t> points) const;
  /// A point that fails is logged and does not stop the rest. The next sweep tries it again.
  void run(const std::vector<std::size_t>& points);
  /// The point has a result in the directory, or was given to `run`.
  PointResult result(std::size_t point) const;

 private:
  void search_curves(const std::vector<std::size_t>& points, int jobs);
  /// To three digits. Empty unless the load is automatic.
  std::optional<double> automatic_load(std::size_t point) const;
  Field simulate(std::size_t point) const;
  PointResult read_result(std::size_t point) const;
  /// Saves what `work` returns under the key, or notes why it failed.
  template <class Work>
  void attempt(const Digest& key, const Work& work);

  CheckedPlan checked_;
  Journal journal_;
  int jobs_;
  Log& log_;
  mutable std::mutex mutex_;
  std::map<Digest, std::string> failures_;
  /// By point, for the first few thousand. The threads that run them read them back, which spares
  /// a sweep of tiny points a long last step on one core.
  std::vector<std::optional<PointResult>> at_hand_;
};

}  // namespace flitsim
