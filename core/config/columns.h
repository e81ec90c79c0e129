#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/unit_names.h"

// Matches the headings of a table, or the attributes of a graph's edge, with the columns wanted.

namespace flitsim {

struct CsvColumn {
  std::string_view name;
  bool required = true;
  std::vector<std::string_view> aliases = {};
  Measure measure = Measure::none;
  /// Its name is so common a word that a heading which only contains it is about something else.
  bool common_word = false;
};

/// Where a wanted column is.
struct ColumnMatch {
  static constexpr std::size_t kAbsent = std::string::npos;

  std::size_t position = kAbsent;
  /// From a heading such as "latency (ns)" or "size_bytes". Empty if it gives none.
  std::string unit;

  bool found() const { return position != kAbsent; }
  /// Adds the heading's unit to a cell that is a bare number.
  void add_unit(std::string& cell) const;
};

/// For each column, the first heading that names it.
std::vector<ColumnMatch> match_columns(std::span<const std::string> headings,
                                       std::span<const CsvColumn> columns);

/// The headings that are no column's. Throws an InputError if two name the same column, or if one
/// looks like a column that is absent. `noun` is what the file's format calls a heading.
std::vector<std::string> unused_headings(std::span<const std::string> headings,
                                         std::span<const CsvColumn> columns, std::string_view noun,
                                         const Place& place);

}  // namespace flitsim
