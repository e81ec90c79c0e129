#include "core/read.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "core/config/number.h"
#include "core/config/unit_names.h"

namespace flitsim {
namespace {

/// Shorter times could not be rounded to a part in a million.
constexpr double kShortestTime = 1e-12;

/// The number in the measure's base unit.
std::optional<Fraction> amount_of(const Number& number, Measure measure) {
  const std::optional<Fraction> size = unit_size(number.unit, measure);
  return size ? product(number.amount, *size) : std::nullopt;
}

[[noreturn]] void reject_number(const Value& value, std::string allowed) {
  if (value.text().find(',') != std::string::npos) {
    allowed += " (written with a decimal point and no commas)";
  }
  value.reject(allowed);
}

/// Where 0,5 is a half, 1.000 may be one or a thousand.
void refuse_grouped_digits(const Value& value) {
  if (value.place().decimal_comma && may_group_thousands(value.text())) {
    value.reject("a number with no mark that could either group thousands or start decimals");
  }
}

/// A count of things of `bytes_each`: a plain whole number, or bytes with a unit, rounded up.
std::int64_t read_count(const Value& value, std::string_view things, __int128_t bytes_each,
                        std::int64_t least, std::int64_t most) {
  refuse_grouped_digits(value);
  __int128_t count = -1;
  const std::optional<Number> number = parse_number(value);
  if (number && number->amount.numerator >= 0) {
    if (number->unit.empty() || number->unit == things ||
        number->unit == things.substr(0, things.size() - 1)) {
      if (number->amount.denominator == 1) count = number->amount.numerator;
    } else if (const auto bytes = amount_of(*number, Measure::size)) {
      const __int128_t whole_bytes =
          (__int128_t{bytes->numerator} + bytes->denominator - 1) / bytes->denominator;
      count = (whole_bytes + bytes_each - 1) / bytes_each;
    }
  }
  if (count < least || count > most) {
    reject_number(value, fmt::format("a whole number of {} from {} to {}, or a size such as 64B or "
                                     "32KiB",
                                     things, least, most));
  }
  return static_cast<std::int64_t>(count);
}

Duration read_duration(const Value& value, TimeBase& times, bool zero_allowed) {
  std::optional<Fraction> time;
  bool has_unit = false;
  if (const std::optional<Number> number = parse_number(value)) {
    has_unit = !number->unit.empty() && number->unit != "cycles" && number->unit != "cycle";
    time = has_unit ? amount_of(*number, Measure::time) : number->amount;
  }
  if (!time || time->numerator < (zero_allowed ? 0 : 1)) {
    reject_number(value, fmt::format("a time {} that fits in 64 bits of ticks: a number of cycles, "
                                     "or one with a unit (ps, ns, us, ms, s)",
                                     zero_allowed ? "of at least 0" : "above 0"));
  }
  if (time->numerator != 0 && time->approximate() < kShortestTime) {
    value.reject(fmt::format("a time no shorter than {} cycles or ns", kShortestTime));
  }
  times.note(*time, has_unit, value.place());
  return *time;
}

}  // namespace

std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most) {
  refuse_grouped_digits(value);
  const std::optional<Number> number = parse_number(value);
  if (!number || !number->unit.empty() || number->amount.denominator != 1 ||
      number->amount.numerator < least || number->amount.numerator > most) {
    reject_number(value, most == kAnyInteger
                             ? fmt::format("a whole number of at least {} (and below 2^63)", least)
                             : fmt::format("a whole number from {} to {}", least, most));
  }
  return number->amount.numerator;
}

double read_real(const Value& value, double least, double most) {
  const std::optional<Number> number = parse_number(value);
  if (number && (number->unit.empty() || number->unit == "%")) {
    const long double divisor =
        static_cast<long double>(number->amount.denominator) * (number->unit.empty() ? 1 : 100);
    const double real =
        static_cast<double>(number->amount.numerator) / static_cast<double>(divisor);
    if (real >= least && real <= most) return real;
  }
  reject_number(value, most >= static_cast<double>(kAnyInteger)
                           ? fmt::format("a number of at least {}", least)
                           : fmt::format("a number from {} to {}", least, most));
}

bool read_flag(const Value& value) {
  const std::string word = canonical_name(value.text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  const std::optional<Number> number = parse_number(value);
  if (!number || !number->unit.empty() || number->amount.denominator != 1 ||
      (number->amount.numerator != 0 && number->amount.numerator != 1)) {
    value.reject("true or false");
  }
  return number->amount.numerator == 1;
}

const std::string& read_text(const Value& value) {
  if (!value.is_scalar()) value.reject("a single value");
  return value.text();
}

std::size_t read_choice(const Value& value, std::initializer_list<std::string_view> names) {
  const std::string typed = canonical_name(value.text());
  const auto* found = std::ranges::find(names, typed, canonical_name);
  if (value.is_scalar() && found != names.end()) return found - names.begin();
  const std::vector<std::string> allowed(names.begin(), names.end());
  throw InputError(value.place(), fmt::format("unknown choice '{}'; {}", value.show(),
                                              suggest(value.text(), allowed)));
}

std::vector<Value> read_list(const Value& value) {
  if (value.is_scalar()) return {value};
  if (value.is_map()) value.reject("a list");
  return value.items();
}

std::int64_t read_bytes(const Value& value) {
  return read_count(value, "bytes", 1, 1, kMostWords.count);
}

Words read_words(const Value& value, const Framing& framing, Words least) {
  return Words{read_count(value, "words", framing.word_bytes, least.count, kMostWords.count)};
}

std::int64_t read_flits(const Value& value, const Framing& framing) {
  return read_count(value, "flits", __int128_t{framing.word_bytes} * framing.flit.count, 1,
                    kMostWords.count);
}

Duration read_time(const Value& value, TimeBase& times) {
  return read_duration(value, times, true);
}

Duration read_positive_time(const Value& value, TimeBase& times) {
  return read_duration(value, times, false);
}

Duration read_bandwidth(const Value& value, const Framing& framing, TimeBase& times) {
  const std::optional<Number> number = parse_number(value);
  const std::optional<Fraction> rate = number ? amount_of(*number, Measure::rate) : std::nullopt;
  std::optional<Fraction> time;
  if (rate && rate->numerator > 0)
    time = product({rate->denominator, rate->numerator}, {kNanosecondsPerSecond});
  if (time) time = product(*time, {framing.word_bytes});
  if (!time) reject_number(value, "a rate above 0 with a unit, such as 56Gb/s or 25GB/s");
  times.note(*time, true, value.place());
  return *time;
}

std::filesystem::path read_path(const Value& value, const std::filesystem::path& base) {
  if (value.text().empty()) value.reject("the path of a file");
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(base / value.text()), error);
  const auto refuse = [&](std::string_view why) {
    return InputError(value.place(), fmt::format("cannot read the file '{}': {}",
                                                 path.empty() ? value.show() : path.string(), why));
  };
  if (error) throw refuse(error.message());
  if (!std::filesystem::exists(path, error)) throw refuse("it does not exist");
  // Files are read more than once, which a pipe or a device does not allow.
  if (!std::filesystem::is_regular_file(path, error)) throw refuse("it is not a regular file");
  if (!std::ifstream(path)) throw refuse("permission is denied");
  return path;
}

}  // namespace flitsim
