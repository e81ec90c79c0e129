#pragma once

#include <string_view>

namespace flitsim {

class Registry;
struct Setting;

/// All that the one router needs to know about a switching mode.
struct SwitchingMode {
  static constexpr std::string_view kKind = "switching";
  using Context = Setting;

  /// A head needs room downstream for its whole packet, and then holds the link and its own input
  /// until the packet ends. Otherwise room for one flit will do, and VCs share links flit by flit.
  bool whole_packets = false;
  /// An intermediate router waits for the trailing edge of the packet's last flit.
  bool stores = false;
  /// A message travels as one unit, and keeps each VC that it takes until it is delivered.
  bool holds_path = false;
  /// A probe reserves the path, and data waits for the reply.
  bool acknowledges = false;

  /// How many of the largest packets a default buffer holds, besides the credit loop.
  int buffered_packets() const { return (whole_packets ? 1 : 0) + (stores ? 1 : 0); }
};

/// Adds the switching modes.
void add_switching_components(Registry& registry);

}  // namespace flitsim
