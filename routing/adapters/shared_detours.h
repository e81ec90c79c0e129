#pragma once

#include <memory>
#include <vector>

#include "routing/adapters/surviving_paths.h"

namespace flitsim {

/// Paths for the pairs that a base has lost. Their VC classes are the base's, and perhaps one more.
struct SharedDetours {
  /// Null if there are no such paths.
  std::unique_ptr<Routing> routing;
  /// By channel, whether a detour takes the further class there. Empty if none does anywhere.
  std::vector<bool> reserved = {};
};

/// Gives each such pair one path on the base's own VCs, by adding turns to the base's channel
/// dependencies wherever they close no cycle, as Nue does (Domke, Hoefler and Matsuoka, 2016). With
/// `may_reserve`, a detour may also take a further class, on as few links as it can.
SharedDetours find_shared_detours(const SurvivingPaths& base, const Routing::Context& context,
                                  bool may_reserve);

}  // namespace flitsim
