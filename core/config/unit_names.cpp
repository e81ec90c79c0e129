#include "core/config/unit_names.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <span>
#include <utility>

namespace flitsim {
namespace {

struct Unit {
  std::string_view name;
  Fraction size;
};

constexpr std::int64_t kKilo = 1'000;
constexpr std::int64_t kMega = 1'000'000;
constexpr std::int64_t kGiga = 1'000'000'000;
constexpr std::int64_t kKibi = 1'024;

/// In nanoseconds. The micro sign and the Greek mu look alike, and keyboards give either.
constexpr auto kTimeUnits = std::to_array<Unit>({{"ps", {1, kKilo}},
                                                 {"ns", {1}},
                                                 {"us", {kKilo}},
                                                 {"\u00b5s", {kKilo}},
                                                 {"\u03bcs", {kKilo}},
                                                 {"ms", {kMega}},
                                                 {"s", {kGiga}}});
constexpr auto kPrefixes = std::to_array<Unit>({{"", {1}},
                                                {"k", {kKilo}},
                                                {"K", {kKilo}},
                                                {"M", {kMega}},
                                                {"G", {kGiga}},
                                                {"T", {kKilo * kGiga}},
                                                {"Ki", {kKibi}},
                                                {"ki", {kKibi}},
                                                {"Mi", {kKibi << 10}},
                                                {"Gi", {kKibi << 20}},
                                                {"Ti", {kKibi << 30}}});
constexpr auto kByteUnits = std::to_array<Unit>(
    {{"B", {1}}, {"byte", {1}}, {"bytes", {1}}, {"bit", {1, 8}}, {"bits", {1, 8}}});
/// In bytes per second.
constexpr auto kRateUnits = std::to_array<Unit>({{"B/s", {1}},
                                                 {"Bps", {1}},
                                                 {"byte/s", {1}},
                                                 {"bytes/s", {1}},
                                                 {"b/s", {1, 8}},
                                                 {"bps", {1, 8}},
                                                 {"bit/s", {1, 8}},
                                                 {"bits/s", {1, 8}}});
/// In lower case and without a final s.
constexpr auto kOtherSpellings =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"p", "ps"},
                                                                  {"picosecond", "ps"},
                                                                  {"n", "ns"},
                                                                  {"nsec", "ns"},
                                                                  {"nanosecond", "ns"},
                                                                  {"u", "us"},
                                                                  {"usec", "us"},
                                                                  {"microsecond", "us"},
                                                                  {"m", "ms"},
                                                                  {"msec", "ms"},
                                                                  {"millisecond", "ms"},
                                                                  {"sec", "s"},
                                                                  {"second", "s"},
                                                                  {"cycle", "cycles"},
                                                                  {"word", "words"},
                                                                  {"byte", "bytes"},
                                                                  {"bit", "bits"},
                                                                  {"percent", "%"}});

std::optional<Fraction> size_of(std::string_view name, std::span<const Unit> units) {
  const auto found = std::ranges::find(units, name, &Unit::name);
  return found == units.end() ? std::nullopt : std::optional(found->size);
}

/// One of `units`, perhaps with a prefix such as G or Ki.
std::optional<Fraction> with_prefix(std::string_view name, std::span<const Unit> units) {
  for (const Unit& prefix : kPrefixes) {
    if (!name.starts_with(prefix.name)) continue;
    if (const auto size = size_of(name.substr(prefix.name.size()), units)) {
      return product(prefix.size, *size);
    }
  }
  return std::nullopt;
}

bool is_unit(std::string_view name, Measure measure) {
  if (unit_size(name, measure)) return true;
  if (measure == Measure::time) return name == "cycles";
  if (measure == Measure::size) return name == "words";
  return measure == Measure::load && (name == "%" || rate_unit(name));
}

}  // namespace

std::optional<Fraction> unit_size(std::string_view name, Measure measure) {
  switch (measure) {
    case Measure::time:
      return size_of(name, kTimeUnits);
    case Measure::size:
      return with_prefix(name, kByteUnits);
    case Measure::rate:
      return with_prefix(name, kRateUnits);
    default:
      return std::nullopt;
  }
}

std::optional<RateUnit> rate_unit(std::string_view name) {
  if (const auto size = unit_size(name, Measure::rate)) {
    return RateUnit{.size = size->approximate() / kNanosecondsPerSecond};
  }
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view what = name.substr(0, slash);
  const std::string_view per = name.substr(slash + 1);
  RateUnit unit{.in_words = what == "words" || what == "word", .per_cycle = per == "cycle"};
  const auto amount = unit.in_words ? Fraction{1} : unit_size(what, Measure::size);
  const auto time = unit.per_cycle ? Fraction{1} : unit_size(per, Measure::time);
  if (!amount || !time) return std::nullopt;
  unit.size = amount->approximate() / time->approximate();
  return unit;
}

std::optional<std::string> unit_in_heading(std::string_view text, Measure measure) {
  if (text.empty()) return std::nullopt;
  std::string name(text);
  const std::string lower = boost::to_lower_copy(name);
  // Names in code, such as bandwidth_gbps, have lost the capital of their prefix.
  if (name == lower && (name.ends_with("bps") || name.ends_with("bit/s")) && name.front() != 'b') {
    name.front() = boost::to_upper_copy(name).front();
  }
  if (is_unit(name, measure)) return name;
  const bool plural = lower.ends_with('s');
  const std::string_view stem = std::string_view(lower).substr(0, lower.size() - (plural ? 1 : 0));
  for (const auto& [spelling, unit] : kOtherSpellings) {
    if (spelling == stem && (plural || stem.size() > 1) && is_unit(unit, measure)) {
      return std::string(unit);
    }
  }
  return std::nullopt;
}

}  // namespace flitsim
