#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/config/number.h"

namespace flitsim {

inline constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

/// What a number measures. A load is a share of a link's bandwidth, or a rate.
enum class Measure : std::uint8_t { none, time, size, rate, load };

/// A unit such as us, KiB or Gb/s, in nanoseconds, bytes or bytes per second.
std::optional<Fraction> unit_size(std::string_view name, Measure measure);

/// A unit such as MB/s, B/cycle or words/us.
struct RateUnit {
  /// In bytes per nanosecond, unless the flags say otherwise.
  double size = 1;
  bool in_words = false;
  bool per_cycle = false;
};
std::optional<RateUnit> rate_unit(std::string_view name);

/// The unit as a value would carry it, given the looser way in which a column's heading spells it:
/// "gbps" is Gbps and "Nanoseconds" is ns. Nothing if it is unknown or, like GBPS, ambiguous.
std::optional<std::string> unit_in_heading(std::string_view text, Measure measure);

}  // namespace flitsim
