#pragma once

#include <optional>
#include <string_view>

#include "core/clock.h"
#include "core/config/value.h"

namespace flitsim {

/// Any number is held as exactly as a time is, but may be negative.
using Fraction = Duration;

/// Exact if it fits in 64 bits, and otherwise to 18 digits. Nothing if it is too large or too
/// small.
std::optional<Fraction> product(Fraction a, Fraction b);

struct Number {
  Fraction amount;
  /// What follows the digits, without spaces around it. It points into the value.
  std::string_view unit;
};

/// Reads 12, -0.018, 1e6, 1_000 or 1/3, and whatever unit follows. Nothing if there is no such
/// number.
std::optional<Number> parse_number(const Value& value);

/// Whether the text starts like 1.200 or 12,500, whose mark may group thousands or start decimals.
bool may_group_thousands(std::string_view text);

/// Without spaces at its ends, the no-break kinds included.
std::string_view trimmed(std::string_view text);

}  // namespace flitsim
