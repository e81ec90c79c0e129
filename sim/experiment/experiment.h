#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/config/scenario.h"
#include "sim/experiment/result.h"

namespace flitsim {

struct Progress {
  /// "warming up", "measuring", ...
  std::string_view phase;
  Tick now;
  /// When the phase will end, if that is known.
  std::optional<Tick> until;
  std::int64_t delivered = 0;
};

/// How to run and watch an experiment. None of it changes the result's figures. The callbacks run
/// on the caller's thread, and may throw to abandon the run.
struct RunOptions {
  int threads = 1;
  /// Fills `MessageRecord::path`.
  bool record_paths = false;
  /// Fills `RunResult::links`.
  bool all_links = false;
  /// Each measured message, in order of delivery.
  std::function<void(const MessageRecord&)> on_message;
  /// Every message, measured or not.
  std::function<void(const Delivery&)> on_delivery;
  /// Every message, as it reaches the front of its source queue.
  std::function<void(const Message&)> on_taken;
  /// Every flit on every link, warm-up included. Long messages are then no longer cheap.
  std::function<void(const Crossing&)> on_crossing;
  /// Each span of each node's timeline in a schedule, as it ends.
  std::function<void(Node node, Activity activity, Tick from, Tick to)> on_activity;
  /// A few times a second.
  std::function<void(const Progress&)> on_progress;
};

/// Throws an InputError if the scenario cannot run: it needs too much memory, or its routing
/// cannot carry its traffic. Returns warnings for the user.
std::vector<std::string> check_before_run(const Scenario& scenario);

/// Simulates the scenario, which has traffic. Saturation and deadlock are results, not errors.
RunResult run_experiment(const Scenario& scenario, const RunOptions& options = {});

}  // namespace flitsim
