#include "core/config/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

namespace flitsim {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

bool digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

bool take(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

Fraction reduced(std::int64_t numerator, std::int64_t denominator) {
  const std::int64_t common = std::gcd(numerator, denominator);
  return {numerator / common, denominator / common};
}

std::optional<Fraction> times_power_of_ten(std::int64_t digits, std::int64_t exponent) {
  if (digits == 0) return Fraction{};
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(digits, 10, &digits)) return std::nullopt;
  }
  std::int64_t denominator = 1;
  for (; exponent < 0; ++exponent) {
    if (denominator <= kLargest / 10) {
      denominator *= 10;
    } else {
      digits /= 10;
    }
    if (digits == 0) return std::nullopt;
  }
  return denominator == 1 ? Fraction{digits, 1} : reduced(digits, denominator);
}

int take_exponent(std::string_view& text) {
  std::string_view rest = text;
  if (!take(rest, 'e') && !take(rest, 'E')) return 0;
  const bool negative = take(rest, '-');
  if (!negative) take(rest, '+');
  int exponent = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), exponent);
  if (!digit_at(rest, 0) || error != std::errc{}) return 0;
  text = {end, rest.end()};
  return negative ? -exponent : exponent;
}

std::optional<Fraction> take_decimal(std::string_view& text, bool decimal_comma) {
  std::int64_t digits = 0;
  std::int64_t exponent = 0;
  bool any = false;
  bool full = false;
  bool after_point = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char letter = text.front();
    if (digit_at(text, 0)) {
      const int digit = letter - '0';
      any = true;
      full = full || digits > (kLargest - digit) / 10;
      // Decimal places past 64 bits are dropped.
      if (full && !after_point) return std::nullopt;
      if (full) continue;
      digits = digits * 10 + digit;
      if (after_point) --exponent;
    } else if (!after_point && (letter == '.' || (decimal_comma && letter == ','))) {
      after_point = true;
    } else if (letter != '_' || !any || !digit_at(text, 1)) {
      break;
    }
  }
  if (!any) return std::nullopt;
  return times_power_of_ten(digits, exponent + take_exponent(text));
}

}  // namespace

std::optional<Fraction> product(Fraction a, Fraction b) {
  const Fraction x = reduced(a.numerator, b.denominator);
  const Fraction y = reduced(b.numerator, a.denominator);
  Fraction result;
  if (!__builtin_mul_overflow(x.numerator, y.numerator, &result.numerator) &&
      !__builtin_mul_overflow(x.denominator, y.denominator, &result.denominator)) {
    return result;
  }
  long double size =
      static_cast<long double>(x.numerator) / x.denominator * y.numerator / y.denominator;
  if (std::abs(size) >= kLargest) return std::nullopt;
  std::int64_t exponent = 0;
  for (; std::abs(size) < 1e17L; --exponent) size *= 10;
  return times_power_of_ten(std::llround(size), exponent);
}

std::optional<Number> parse_number(const Value& value) {
  const bool decimal_comma = value.place().decimal_comma;
  std::string_view text = trimmed(value.text());
  const bool negative = take(text, '-');
  if (!negative) take(text, '+');
  std::optional<Fraction> amount = take_decimal(text, decimal_comma);
  text = trimmed(text);
  if (amount && take(text, '/')) {
    text = trimmed(text);
    const std::optional<Fraction> divisor = take_decimal(text, decimal_comma);
    if (!divisor || divisor->numerator == 0) return std::nullopt;
    amount = product(*amount, {divisor->denominator, divisor->numerator});
  }
  if (!amount) return std::nullopt;
  if (negative) amount->numerator = -amount->numerator;
  return Number{*amount, trimmed(text)};
}

bool may_group_thousands(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t mark = text.find_first_not_of(kDigits);
  if (text.starts_with('0') || mark == 0 || mark > 3) return false;
  if (text[mark] != '.' && text[mark] != ',') return false;
  return std::min(text.find_first_not_of(kDigits, mark + 1), text.size()) == mark + 4;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 6> kSpaces = {" ", "\t", "\r", "\n", "\u00a0", "\u202f"};
  const auto visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (visible(text.front()) && visible(text.back())) break;
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace flitsim
