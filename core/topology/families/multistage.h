#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// The view of a network whose one-way links lead from the nodes, through stages of switches, back
/// to the nodes. A line is a link's position in its gap between stages: switch times ports, plus
/// port.
struct Multistage {
  struct Stage {
    std::uint32_t switches = 1;
    std::uint32_t inputs = 2;
    std::uint32_t outputs = 2;
    /// The weight of the destination's digit that picks the port, or 0 if any port will do.
    std::uint32_t divisor = 0;
    std::uint32_t first_vertex = 0;

    Port port_to(Node destination) const { return Port{destination.index / divisor % outputs}; }
  };

  std::vector<Stage> stages;
  /// The input line of a stage that is fed by an output line of the one before, or by a node.
  std::function<std::uint32_t(std::uint32_t stage, std::uint32_t line)> feed;
  bool is_omega = false;

  std::uint32_t stage_of(Vertex at) const {
    std::uint32_t stage = 0;
    while (at.index >= stages[stage].first_vertex + stages[stage].switches) ++stage;
    return stage;
  }

  /// "straight" or "cross" for each switch of a path from node to node. Empty unless all are 2x2.
  std::vector<std::string_view> settings(std::span<const Vertex> path) const;
};

}  // namespace flitsim
