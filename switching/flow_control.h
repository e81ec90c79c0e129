#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/topology/graph.h"
#include "core/units.h"

namespace flitsim {

struct Setting;

/// A flow control: how many credits a head must see before it enters a VC. Every other flit needs
/// one. It never changes, since threads share it, and is asked once for each head and route.
class FlowControl {
 public:
  static constexpr std::string_view kKind = "flow_control";
  using Context = Setting;

  /// A head that may take the channel `to`.
  struct Hop {
    const Graph& graph;
    /// The channel that it came by. Empty at its source.
    std::optional<Channel> from;
    Channel to;
    /// The flits of its packet, and the slots that the switching mode wants for it.
    std::int64_t flits = 0;
    std::int64_t room = 0;
    /// The slots of each VC.
    std::int64_t buffer = 0;
  };

  virtual ~FlowControl() = default;

  /// At least `hop.room`. The default buffer holds the most that it asks for, and a shorter one is
  /// refused.
  virtual std::int64_t room(const Hop& hop) const = 0;
  /// False is a promise that `room` always returns `hop.room`, which makes a run faster.
  virtual bool adds_room() const { return true; }
};

}  // namespace flitsim
