#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/value.h"

namespace flitsim {

inline constexpr std::size_t kMostPoints = 1'000'000;
inline constexpr std::string_view kLoadAxis = "traffic.load";
/// The last value of an automatic load.
inline constexpr double kMostLoadShare = 1.2;

/// One thing that varies in a sweep.
struct Axis {
  enum class Kind : std::uint8_t {
    /// Each value is merged into the config at the key `name`.
    key,
    /// Each value is a map of settings that change together, called by its entry in `names`.
    cases,
    /// Each value is a share of the load at which the network saturates.
    auto_load
  };

  /// Its column in the results.
  std::string name;
  Kind kind = Kind::key;
  /// At least one.
  std::vector<Value> values;
  std::vector<std::string> names = {};
};

/// The axes of a config's `cases` and `sweep`, in that order. Empty if it has neither.
std::vector<Axis> read_axes(const Value& root);

/// The values of a list, or of `{from, to}` with `step`, `factor` or `points`.
std::vector<Value> read_axis_values(const Value& spec);

}  // namespace flitsim
