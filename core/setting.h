#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/config/options.h"
#include "core/framing.h"
#include "core/registry.h"

namespace flitsim {

/// What reading a config turned up besides its components. Only sim/ prints it.
struct Findings {
  /// Remarks for the user, such as the CSV columns that were ignored.
  std::vector<std::string> notes;
  /// Every file that was read.
  std::vector<std::filesystem::path> files;
};

/// What every component may use while it is built. Components keep no reference to it.
struct Setting {
  const Registry& registry;
  TimeBase& times;
  Findings& findings;
  Framing framing;
  std::uint64_t seed = 1;
  /// The config's directory.
  std::filesystem::path directory;

  /// The file that an option names. Records its absolute path in `options` and in `findings`.
  std::filesystem::path file(Options& options, const Option& option) const;
};

}  // namespace flitsim
