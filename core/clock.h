#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/units.h"

namespace flitsim {

/// A time exactly as given, in cycles or in nanoseconds. A fraction in lowest terms, at least 0.
struct Duration {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;

  double approximate() const {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
  }
  friend bool operator==(const Duration&, const Duration&) = default;
};

/// Converts between users' times and ticks.
class Clock {
 public:
  Clock() = default;
  Clock(std::int64_t ticks_per_unit, bool physical)
      : ticks_per_unit_(ticks_per_unit), physical_(physical) {}

  /// Whether the unit is the nanosecond and not the cycle.
  bool physical() const { return physical_; }
  const char* unit_name() const { return physical_ ? "ns" : "cycles"; }
  std::int64_t ticks_per_unit() const { return ticks_per_unit_; }

  /// To the nearest tick. Throws an InputError past `kLastTick`.
  Tick ticks(Duration time, const Place& place = {}) const;
  bool is_exact(Duration time) const;
  double units(Tick time) const {
    return static_cast<double>(time.count) / static_cast<double>(ticks_per_unit_);
  }
  /// The time as a number in the clock's unit: exact where it has a short decimal form.
  std::string format(Tick time) const;

 private:
  std::int64_t ticks_per_unit_ = 1;
  bool physical_ = false;
};

/// Hears of every time in a config and its files, then chooses the tick. Constant memory.
class TimeBase {
 public:
  /// Throws if times with and without units are mixed. Zero fits both.
  void note(Duration time, bool has_unit, const Place& place);
  /// Notes a time that is in the config's own unit, whichever that is: a trace's, or a default.
  void note(Duration time);

  bool physical() const { return first_with_unit_.has_value(); }
  /// The longest tick that makes every noted time whole. Where that tick would be absurdly short,
  /// one that rounds each time by less than a part in a million.
  Clock clock() const;

 private:
  std::optional<Place> first_with_unit_;
  std::optional<Place> first_without_unit_;
  /// The least common multiple of the denominators; 0 once it has overflowed.
  std::int64_t common_denominator_ = 1;
  double shortest_ = 0;
  double longest_ = 0;
};

/// Throws an InputError that names the limit.
[[noreturn]] void throw_time_overflow();

/// These do so when the result is past `kLastTick`.
inline Tick checked_sum(Tick a, Tick b) {
  Tick sum;
  if (__builtin_add_overflow(a.count, b.count, &sum.count) || sum > kLastTick) {
    throw_time_overflow();
  }
  return sum;
}
inline Tick checked_product(Tick time, std::int64_t factor) {
  Tick product;
  if (__builtin_mul_overflow(time.count, factor, &product.count) || product > kLastTick) {
    throw_time_overflow();
  }
  return product;
}

}  // namespace flitsim
