#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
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

  /// A field, or else a setting.
  const Field& value(std::string_view name) const {
    return fields[name].is_null() ? settings[name] : fields[name];
  }
};

/// Runs a plan's points side by side, and keeps each result on disk from the moment it exists.
class Sweep {
 public:
  /// Checks every point before it touches the directory. `jobs` is the most points to run at once.
  /// If the search predicts, that is done here, and decides which points are to be simulated.
  Sweep(SweepPlan plan, const std::filesystem::path& directory, int jobs, Log& log,
        DesignSearch search = {});

  const CheckedPlan& checked() const { return checked_; }
  const SweepPlan& plan() const { return checked_.plan(); }
  const DesignSearch& search() const { return checked_.search(); }

  /// Of the points that are to be simulated.
  std::vector<std::size_t> points_of(Shard shard) const;
  /// Those of the points that have no valid result in the directory.
  std::vector<std::size_t> unfinished(std::vector<std::size_t> points) const;
  /// A point that fails is logged and does not stop the rest. The next sweep tries it again.
  void run(const std::vector<std::size_t>& points);
  /// The point is kept. If it is to be simulated, it has a result in the directory or was given to
  /// `run`.
  PointResult result(std::size_t point) const;
  /// The kept points that no other beats in both objectives, best first by the first. A point
  /// that was only predicted must also not be beaten by any prediction, so that a hopeful model
  /// does not rank it above a better design that was simulated. Empty without objectives.
  std::vector<std::size_t> pareto_front() const;
  /// Throws an InputError for an objective that no point has a number for.
  void require_objectives() const;

 private:
  struct CurveModel;

  Digest prediction_key(std::size_t point) const;
  /// What `flitsim predict` gives, with the settings; or the reason why it does not apply.
  Field predict(std::size_t point) const;
  /// Predicts every kept point, and returns the most promising.
  std::vector<std::size_t> choose_by_prediction(std::size_t count);
  void search_curves(const std::vector<std::size_t>& points, int jobs);
  /// The queueing model's latency at a point whose own run was too short to pay for it. The points
  /// that differ only in load share one model.
  std::optional<double> latency_on_curve(std::size_t point, double load) const;
  Field simulate(std::size_t point) const;
  /// `load` is the config's, if it was placed automatically.
  Field simulate(std::size_t point, const Config& config, std::optional<double> load) const;
  bool is_simulated(std::size_t point) const;
  /// What its simulation gave, or else its prediction.
  PointResult read_result(std::size_t point, bool simulated) const;
  /// By point, whether no other's prediction beats its own.
  std::vector<bool> predicted_front() const;
  /// Saves what `work` returns under the key, or notes why it failed.
  template <class Work>
  void attempt(const Digest& key, const Work& work);

  CheckedPlan checked_;
  Journal journal_;
  int jobs_;
  Log& log_;
  /// The points to simulate, in order.
  std::vector<std::size_t> chosen_;
  mutable std::mutex mutex_;
  std::map<Digest, std::string> failures_;
  /// By `SweepPlan::first_load`, for a few curves.
  mutable std::map<std::size_t, std::shared_ptr<CurveModel>> models_;
  /// By point, for the first few thousand. The threads that run them read them back, which spares
  /// a sweep of tiny points a long last step on one core.
  std::vector<std::optional<PointResult>> at_hand_;
};

}  // namespace flitsim
