#include "core/config/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/config/edit_distance.h"

namespace flitsim {
namespace {

constexpr std::size_t kLongestHeading = 80;
constexpr std::string_view kPunctuation = " \t\r\n_-.,:/()[]#";
/// Words that add nothing before a column's name, as in link_latency, and after it, as in src_id.
constexpr auto kLeadingWords =
    std::to_array<std::string_view>({"link", "edge", "message", "msg", "packet"});
constexpr auto kTrailingWords =
    std::to_array<std::string_view>({"id", "name", "node", "nodeid", "rank"});
/// Other tools' words for a column. They are not its names, since they may count in other units.
constexpr auto kLookalikes =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"size", "len"},
                                                                  {"size", "length"},
                                                                  {"size", "flits"},
                                                                  {"size", "payload"},
                                                                  {"at", "t"},
                                                                  {"at", "tick"},
                                                                  {"at", "ticks"},
                                                                  {"at", "clock"}});

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, canonical_name(word)) != words.end();
}

/// Splits at punctuation and at the humps of camelCase. The words point into the heading.
std::vector<std::string_view> words_of(std::string_view heading) {
  std::vector<std::string_view> words;
  if (heading.size() > kLongestHeading) return words;
  const auto is_hump = [&](std::size_t at) {
    return std::islower(static_cast<unsigned char>(heading[at - 1])) != 0 &&
           std::isupper(static_cast<unsigned char>(heading[at])) != 0;
  };
  std::size_t begin = heading.find_first_not_of(kPunctuation);
  while (begin < heading.size()) {
    const std::size_t last = std::min(heading.find_first_of(kPunctuation, begin), heading.size());
    std::size_t end = begin + 1;
    while (end < last && !is_hump(end)) ++end;
    words.push_back(heading.substr(begin, end - begin));
    begin = heading.find_first_not_of(kPunctuation, end);
  }
  return words;
}

/// The heading's own text from the first of these words to the end of the last.
std::string_view text_of(std::span<const std::string_view> words) {
  return {words.front().begin(), words.back().end()};
}

template <class Test>
bool any_name(const CsvColumn& column, Test test) {
  return test(canonical_name(column.name)) ||
         std::ranges::any_of(column.aliases, test, canonical_name);
}

/// The unit, perhaps empty, if the words are the column's name and what may follow it.
std::optional<std::string> match_words(std::span<const std::string_view> words,
                                       const CsvColumn& column) {
  std::string start;
  while (!words.empty()) {
    start += canonical_name(words.front());
    words = words.subspan(1);
    if (!any_name(column, [&](const std::string& name) { return name == start; })) continue;
    // A name such as "bytes" is its own unit.
    if (words.empty()) return unit_in_heading(start, column.measure).value_or("");
    if (column.measure == Measure::none && is_among(text_of(words), kTrailingWords)) return "";
    const bool says_in = words.size() > 1 && canonical_name(words.front()) == "in";
    if (auto unit = unit_in_heading(text_of(words.subspan(says_in ? 1 : 0)), column.measure)) {
      return unit;
    }
  }
  return std::nullopt;
}

std::optional<std::string> match_heading(std::span<const std::string_view> words,
                                         const CsvColumn& column) {
  std::optional<std::string> unit = match_words(words, column);
  if (unit || words.empty() || !is_among(words.front(), kLeadingWords)) return unit;
  return match_words(words.subspan(1), column);
}

/// Whether a word is the column's name, a longer form of it or a slip of the finger, or the heading
/// ends in one of its units.
bool resembles(std::span<const std::string_view> words, const CsvColumn& column) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = canonical_name(words[i]);
    const auto is_near = [&](const std::string& name) {
      if (name.size() < 4) return word == name;
      if (word.front() != name.front()) return false;
      return word.starts_with(name) || edit_distance(word, name) <= (name.size() < 8 ? 1 : 2);
    };
    if (any_name(column, is_near)) return true;
    if (std::ranges::count(kLookalikes, std::pair(column.name, std::string_view(word))) > 0)
      return true;
    const std::string_view ending = text_of(words.subspan(i));
    if (ending.size() > 1 && unit_in_heading(ending, column.measure)) return true;
  }
  return false;
}

/// Whether the heading is "unit", "size_unit" or the like, or a unit that has lost its column.
bool gives_units(std::span<const std::string_view> words, std::span<const CsvColumn> columns) {
  constexpr auto kUnit = std::to_array<std::string_view>({"unit", "units"});
  if (words.empty()) return false;
  return std::ranges::any_of(columns, [&](const CsvColumn& column) {
    if (column.measure == Measure::none) return false;
    if (is_among(words.back(), kUnit)) {
      return words.size() == 1 || match_heading(words.first(words.size() - 1), column).has_value();
    }
    const std::string_view whole = text_of(words);
    return whole.size() > 1 && unit_in_heading(whole, column.measure) &&
           !match_heading(words, column);
  });
}

std::string example_of(const CsvColumn& column) {
  if (column.measure == Measure::none) return fmt::format("'{}'", column.name);
  const char* units = "'{0} (Gb/s)' for bits and '{0} (GB/s)' for bytes";
  if (column.measure == Measure::time) units = "'{0} (ns)'";
  if (column.measure == Measure::size) units = "'{0} (KiB)'";
  return fmt::format("'{}', or with a unit as in {}", column.name,
                     fmt::format(fmt::runtime(units), column.name));
}

}  // namespace

void ColumnMatch::add_unit(std::string& cell) const {
  if (!unit.empty() && !cell.empty() && cell.back() >= '.' && cell.back() <= '9') cell += unit;
}

std::vector<ColumnMatch> match_columns(std::span<const std::string> headings,
                                       std::span<const CsvColumn> columns) {
  std::vector<ColumnMatch> matches(columns.size());
  for (std::size_t position = 0; position < headings.size(); ++position) {
    const std::vector<std::string_view> words = words_of(headings[position]);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (matches[i].found()) continue;
      if (auto unit = match_heading(words, columns[i])) matches[i] = {position, std::move(*unit)};
    }
  }
  return matches;
}

std::vector<std::string> unused_headings(std::span<const std::string> headings,
                                         std::span<const CsvColumn> columns, std::string_view noun,
                                         const Place& place) {
  const std::vector<ColumnMatch> matches = match_columns(headings, columns);
  std::vector<std::string> unused;
  for (std::size_t position = 0; position < headings.size(); ++position) {
    if (headings[position].empty()) continue;
    if (std::ranges::count(matches, position, &ColumnMatch::position) > 0) continue;
    const std::vector<std::string_view> words = words_of(headings[position]);
    unused.push_back(Value::scalar(headings[position]).show());
    if (gives_units(words, columns)) {
      throw InputError(place, fmt::format("the {} '{}' seems to give units. Write a unit after its "
                                          "number, or in its {}'s name as in 'latency (ns)'",
                                          noun, unused.back(), noun));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const CsvColumn& column = columns[i];
      if (match_heading(words, column)) {
        throw InputError(
            place, fmt::format("the {} '{}' is given twice, as '{}' and '{}'", noun, column.name,
                               headings[matches[i].position], unused.back()));
      }
      if (matches[i].found() || column.common_word || !resembles(words, column)) continue;
      throw InputError(place, fmt::format("the {} '{}' looks like '{}'. If it is that, call it {}. "
                                          "If not, rename or remove it",
                                          noun, unused.back(), column.name, example_of(column)));
    }
  }
  return unused;
}

}  // namespace flitsim
