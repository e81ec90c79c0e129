#pragma once

#include <cstdint>

#include "routing/routing.h"

namespace flitsim {

/// A routing that also has this base says which VCs a packet takes between a node and its switch.
/// Under any other, a packet may take any there.
class TerminalVcs {
 public:
  virtual ~TerminalVcs() = default;

  /// For a packet that leaves its source, or enters its destination, in this state.
  virtual std::uint8_t terminal_class(RouteState state) const = 0;
};

}  // namespace flitsim
