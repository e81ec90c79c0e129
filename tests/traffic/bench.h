#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "core/topology/topology.h"
#include "traffic/traffic.h"

namespace flitsim {

/// Parses `{key: value, ...}`, `[a, b]` and bare words.
Value parse_spec(std::string_view text);

struct Carried {
  Message message;
  Tick start;
  Tick delivered;
};

/// Builds traffic from a line of text, and plays it on a network where every node is one hop from
/// every other. Files are written to a directory of its own.
class Bench {
 public:
  explicit Bench(std::string_view topology_spec = "{type: mesh, dims: [4, 4]}",
                 const Framing& framing = {});
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench();

  const Traffic& build(std::string_view spec);
  std::unique_ptr<TrafficRun> start() const;
  /// The messages that start before `limit`, by id. Leaves the ended run in `run`.
  std::vector<Carried> play(std::string_view spec, Tick limit = kNever);
  /// Plays `run`, which has just been started.
  std::vector<Carried> play_run(Tick limit = kNever);
  /// The error that building and playing the traffic ends in, or "accepted".
  std::string refusal(std::string_view spec);
  void write(std::string_view name, std::string_view content) const;

  Registry registry;
  TimeBase times;
  Findings findings;
  Setting setting;
  std::unique_ptr<Topology> topology;
  Timing timing{.base = {.th = Tick{1}, .tw = Tick{1}}};
  bool store_and_forward = false;
  Value used;
  std::unique_ptr<Traffic> traffic;
  std::unique_ptr<TrafficRun> run;
};

}  // namespace flitsim
