#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"
#include "core/config/value.h"
#include "core/framing.h"
#include "core/units.h"

// Typed readers of config values and CSV cells. Each throws an InputError that gives the place,
// the value and what is allowed.

namespace flitsim {

inline constexpr std::int64_t kAnyInteger = std::numeric_limits<std::int64_t>::max();

/// Decimal (010 is ten), or a whole number such as 1e6 or 8.0.
std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most = kAnyInteger);
double read_real(const Value& value, double least, double most);
bool read_flag(const Value& value);
const std::string& read_text(const Value& value);
/// The position of the name among `names`, matched by `canonical_name`.
std::size_t read_choice(const Value& value, std::initializer_list<std::string_view> names);
/// A list's items. A scalar counts as a list of one.
std::vector<Value> read_list(const Value& value);

/// A size with a unit, such as 64B or 32KiB. A plain number is bytes.
std::int64_t read_bytes(const Value& value);
/// A number of words, or bytes with a unit, rounded up to words. At most `kMostWords`.
Words read_words(const Value& value, const Framing& framing, Words least = Words{1});
/// A number of flits, or bytes with a unit, rounded up to flits. At least 1.
std::int64_t read_flits(const Value& value, const Framing& framing);

/// A time of at least 0, plain or with a unit, which is noted in `times`.
Duration read_time(const Value& value, TimeBase& times);
/// As `read_time`, above 0.
Duration read_positive_time(const Value& value, TimeBase& times);
/// The time per word at a rate such as 56Gb/s or 25GB/s, which is noted in `times`.
Duration read_bandwidth(const Value& value, const Framing& framing, TimeBase& times);

/// The absolute path of a readable file. A relative one starts from `base`.
std::filesystem::path read_path(const Value& value, const std::filesystem::path& base);

}  // namespace flitsim
