#include "core/clock.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace flitsim {
namespace {

/// A tick shorter than this share of the unit is used only where the shortest time needs it.
constexpr std::int64_t kMostExactTicks = 10'000'000;
constexpr std::int64_t kMostTicks = 1'000'000'000'000'000'000;
constexpr double kPartsPerTime = 1e6;

}  // namespace

Tick Clock::ticks(Duration time, const Place& place) const {
  const __int128_t scaled = static_cast<__int128_t>(time.numerator) * ticks_per_unit_;
  const __int128_t count =
      time.denominator == 1 ? scaled : (scaled + time.denominator / 2) / time.denominator;
  if (count > kLastTick.count) {
    const char* unit = physical_ ? "ns" : "cycles";
    throw InputError(place,
                     fmt::format("the time {:g} {} is past the limit of {:g} {}, which is all "
                                 "that 64 bits of ticks hold",
                                 time.approximate(), unit, units(kLastTick), unit));
  }
  return Tick{static_cast<std::int64_t>(count)};
}

bool Clock::is_exact(Duration time) const {
  return static_cast<__int128_t>(time.numerator) * ticks_per_unit_ % time.denominator == 0;
}

std::string Clock::format(Tick time) const {
  constexpr int kMostPlaces = 12;
  const std::int64_t whole = time.count / ticks_per_unit_;
  __int128_t rest = time.count % ticks_per_unit_;
  if (rest == 0) return std::to_string(whole);
  if (rest < 0) return "-" + format(Tick{-time.count});
  std::string text = std::to_string(whole) + '.';
  for (int place = 0; place < kMostPlaces && rest != 0; ++place) {
    rest *= 10;
    text += static_cast<char>('0' + rest / ticks_per_unit_);
    rest %= ticks_per_unit_;
  }
  return rest == 0 ? text : fmt::format("{}", units(time));
}

void TimeBase::note(Duration time, bool has_unit, const Place& place) {
  if (time.numerator == 0) return;
  std::optional<Place>& same = has_unit ? first_with_unit_ : first_without_unit_;
  const std::optional<Place>& other = has_unit ? first_without_unit_ : first_with_unit_;
  if (other) {
    throw InputError(
        place,
        fmt::format("units are mixed: this time has {}, but another ({}) has {}. "
                    "Give every time a unit, such as 170ns, or none",
                    has_unit ? "a unit" : "no unit", describe(*other), has_unit ? "none" : "one"));
  }
  if (!same) same = place;
  note(time);
}

void TimeBase::note(Duration time) {
  if (time.numerator == 0) return;
  const double length = time.approximate();
  shortest_ = shortest_ == 0 ? length : std::min(shortest_, length);
  longest_ = std::max(longest_, length);
  if (common_denominator_ % time.denominator == 0) return;
  const std::int64_t factor = time.denominator / std::gcd(common_denominator_, time.denominator);
  if (__builtin_mul_overflow(common_denominator_, factor, &common_denominator_)) {
    common_denominator_ = 0;
  }
}

Clock TimeBase::clock() const {
  if (shortest_ == 0) return {1, physical()};
  std::int64_t rounding = 1;
  while (rounding < kMostTicks && static_cast<double>(rounding) * shortest_ < kPartsPerTime) {
    rounding *= 10;
  }
  const bool fits =
      static_cast<double>(common_denominator_) * longest_ < static_cast<double>(kLastTick.count);
  const bool exact = common_denominator_ != 0 && (common_denominator_ <= rounding ||
                                                  (common_denominator_ <= kMostExactTicks && fits));
  return {exact ? common_denominator_ : rounding, physical()};
}

void throw_time_overflow() {
  throw InputError(
      "a time is past the limit of 64 bits of ticks (2^61). Use smaller times or sizes, or times "
      "with fewer decimal places");
}

}  // namespace flitsim
