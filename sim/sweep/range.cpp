#include <fmt/core.h>

#include <array>
#include <cmath>

#include "core/config/number.h"
#include "core/config/options.h"
#include "core/read.h"
#include "sim/output/text.h"
#include "sim/sweep/axis.h"

namespace flitsim {
namespace {

constexpr Option kFrom{"from", Option::Type::any, Option::kRequired, "The first value"};
constexpr Option kTo{"to", Option::Type::any, Option::kRequired, "No value is past this one"};
constexpr Option kStep{"step", Option::Type::any, Option::kOptional, "Added to each value"};
constexpr Option kFactor{"factor", Option::Type::real, Option::kOptional, "Multiplies each value"};
constexpr Option kPoints{"points", Option::Type::integer, Option::kOptional,
                         "So many values, evenly spaced"};
constexpr std::array kRangeOptions{kFrom, kTo, kStep, kFactor, kPoints};

/// Keeps the last value of a range that rounding would put just past its end.
constexpr long double kSlack = 1e-9L;

long double real_of(Fraction amount) {
  return static_cast<long double>(amount.numerator) / static_cast<long double>(amount.denominator);
}

Number number_of(const Value& value) {
  const std::optional<Number> number = parse_number(value);
  if (!number) value.reject("a number, with or without a unit");
  return *number;
}

/// Brings a range's numbers to one unit: their own if they agree, otherwise bytes or nanoseconds.
class RangeUnit {
 public:
  explicit RangeUnit(const Options& range) {
    for (const Option& option : {kTo, kStep, kFrom}) {
      if (!range.has(option)) continue;
      const Number number = number_of(range[option]);
      if (number.unit.empty() && number.amount.numerator == 0) continue;
      mixed_ = mixed_ || (name_ && *name_ != number.unit);
      plain_ = plain_ || number.unit.empty();
      name_ = number.unit;
    }
    if (!mixed_) return;
    const bool bytes = name_->ends_with('B');
    if (plain_ || (!bytes && (!name_->ends_with('s') || name_->size() > 3 || *name_ == "bps"))) {
      throw InputError(range.place(), "give 'from', 'to' and 'step' in the same unit");
    }
    name_ = bytes ? "B" : "ns";
  }

  long double read(const Value& value) const {
    if (!mixed_) return real_of(number_of(value).amount);
    if (name_ == "B") return static_cast<long double>(read_bytes(value));
    TimeBase unused;
    return real_of(read_time(value, unused));
  }

  /// Twelve digits hide the rounding in 0.1 + 0.2. A whole number keeps all of its own.
  std::string show(long double amount) const {
    const std::string digits = amount == std::round(amount)
                                   ? fmt::format("{:.0f}", amount)
                                   : fmt::format("{:.12g}", static_cast<double>(amount));
    return digits + name_.value_or("");
  }

 private:
  std::optional<std::string> name_;
  bool mixed_ = false;
  bool plain_ = false;
};

std::vector<Value> read_range(const Value& spec) {
  const Options range(spec, kRangeOptions, "a range");
  const RangeUnit unit(range);
  const long double from = unit.read(range[kFrom]);
  const long double to = unit.read(range[kTo]);
  const int ways = int{range.has(kStep)} + int{range.has(kFactor)} + int{range.has(kPoints)};
  const bool whole = from == std::round(from) && to == std::round(to);
  if (ways > 1 || (ways == 0 && !whole)) {
    throw InputError(spec.place(), "a range needs exactly one of 'step', 'factor' and 'points'");
  }

  long double step = to < from ? -1 : 1;
  long double factor = 1;
  long double steps = 0;
  if (range.has(kFactor)) {
    if (from <= 0) range[kFrom].reject("a number above 0 for a range with a factor");
    if (to <= 0) range[kTo].reject("a number above 0 for a range with a factor");
    step = 0;
    factor = read_real(range[kFactor], 0, static_cast<double>(kAnyInteger));
    steps = std::log(to / from) / std::log(factor);
    if (factor == 0 || factor == 1 || steps < 0) {
      range[kFactor].reject(to < from ? "a factor between 0 and 1" : "a factor above 1");
    }
  } else if (range.has(kPoints)) {
    steps = static_cast<long double>(read_integer(range[kPoints], 2, kMostPoints) - 1);
    step = (to - from) / steps;
  } else {
    if (range.has(kStep)) step = unit.read(range[kStep]);
    steps = (to - from) / step;
    if (step == 0 || steps < 0)
      range[kStep].reject(to < from ? "a step below 0" : "a step above 0");
  }
  if (steps + kSlack >= kMostPoints) {
    throw InputError(spec.place(), fmt::format("this range passes the limit of {} sweep points",
                                               format_count(kMostPoints)));
  }

  std::vector<Value> values;
  for (int i = 0; i <= static_cast<int>(steps + kSlack); ++i) {
    long double amount = from * std::pow(factor, i) + step * i;
    if (std::abs(amount) < std::abs(step) * kSlack) amount = 0;
    values.push_back(Value::scalar(unit.show(amount), spec.place()));
  }
  return values;
}

}  // namespace

std::vector<Value> read_axis_values(const Value& spec) {
  if (spec.is_map()) return read_range(spec);
  if (spec.is_null() || (spec.is_list() && spec.items().empty())) {
    spec.reject("a list of values, or a range such as {from: 1, to: 8, step: 1}");
  }
  return read_list(spec);
}

}  // namespace flitsim
