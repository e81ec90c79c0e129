#include "core/config/csv_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/config/csv_rows.h"

namespace flitsim {
namespace {

/// Only so much of a file is searched.
constexpr std::size_t kStartBytes = 1U << 16U;

/// A fault in a row is left for the reading proper, since a wrong delimiter may have caused it.
bool next_at_start(CsvRows& rows) {
  try {
    return rows.offset() < kStartBytes && rows.next();
  } catch (const InputError&) {
    return false;
  }
}

/// The delimiters to try: the one of a spreadsheet's first line "sep=;", or the usual ones.
std::string delimiters_of(const std::filesystem::path& file) {
  constexpr std::string_view kHint = "sep=";
  CsvRows lines(file, '\0');
  if (next_at_start(lines) && lines.cells()[0].starts_with(kHint)) {
    const std::string& line = lines.cells()[0];
    if (line.size() > kHint.size()) return line.substr(kHint.size(), 1);
  }
  return ",;\t| ";
}

/// Split at blanks, "# from to latency (ns)" has five words but three headings.
std::vector<std::string> joined_with_units(const std::vector<std::string>& words) {
  std::vector<std::string> headings;
  for (const std::string& word : words) {
    if (!headings.empty() && (word.find_first_of("([") == 0 || headings.back() == "#")) {
      headings.back() += " " + word;
    } else {
      headings.push_back(word);
    }
  }
  return headings;
}

const CsvColumn* first_missing(const CsvLayout& layout, std::span<const CsvColumn> columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].required && !layout.matches[i].found()) return &columns[i];
  }
  return nullptr;
}

/// Whether the row has all the required columns, and how many it has in all.
std::pair<bool, std::size_t> merit(const CsvLayout& layout, std::span<const CsvColumn> columns) {
  const std::size_t found = std::ranges::count_if(layout.matches, &ColumnMatch::found);
  // A sentence, such as "links from hosts to switches", is no header.
  if (layout.delimiter == CsvRows::kBlanks && 2 * found <= layout.headings.size()) return {};
  return {found > 0 && first_missing(layout, columns) == nullptr, found};
}

/// The first row that names every required column, under the delimiter that finds most columns.
/// Failing that, the nearest miss.
CsvLayout find_header(const std::filesystem::path& file, std::span<const CsvColumn> columns,
                      const std::string& delimiters) {
  CsvLayout best{.matches = std::vector<ColumnMatch>(columns.size())};
  for (const char delimiter : delimiters) {
    for (CsvRows rows(file, delimiter); next_at_start(rows);) {
      CsvLayout row{delimiter, rows.place().line, rows.cells()};
      if (delimiter == CsvRows::kBlanks) row.headings = joined_with_units(row.headings);
      row.matches = match_columns(row.headings, columns);
      const bool complete = merit(row, columns).first;
      if (merit(row, columns) > merit(best, columns)) best = std::move(row);
      if (complete) break;
    }
    if (merit(best, columns) > std::pair(true, std::size_t{1})) break;
  }
  return best;
}

/// The delimiter is the first that splits the first row. NetworkX may end a row with {...}.
CsvLayout without_header(const std::filesystem::path& file, std::span<const CsvColumn> columns,
                         const std::string& delimiters) {
  CsvLayout layout{.delimiter = delimiters.back()};
  for (const CsvColumn& column : columns) {
    layout.matches.push_back({column.required ? layout.matches.size() : ColumnMatch::kAbsent});
  }
  for (const char delimiter : delimiters) {
    CsvRows rows(file, delimiter);
    bool more = next_at_start(rows);
    while (more && rows.cells()[0].find_first_of("#%") == 0) more = next_at_start(rows);
    if (more && rows.cells().size() > 1 && rows.cells()[0].find('{') == std::string::npos) {
      layout.delimiter = delimiter;
      break;
    }
  }
  return layout;
}

void find_decimal_marks(const std::filesystem::path& file, std::span<const CsvColumn> columns,
                        CsvLayout& layout) {
  for (CsvRows rows(file, layout.delimiter); next_at_start(rows);) {
    for (std::size_t i = 0; i < columns.size() && rows.place().line > layout.line; ++i) {
      const std::size_t position = layout.matches[i].position;
      if (columns[i].measure == Measure::none || position >= rows.cells().size()) continue;
      const std::string& cell = rows.cells()[position];
      const std::size_t mark = cell.find_first_of(".,");
      if (mark == std::string::npos || may_group_thousands(cell)) continue;
      if (layout.decimal_marks.find(cell[mark]) == std::string::npos)
        layout.decimal_marks += cell[mark];
    }
  }
}

[[noreturn]] void reject_header(const CsvLayout& layout, std::span<const CsvColumn> columns,
                                const Place& place) {
  std::string wanted;
  for (const CsvColumn& column : columns) {
    wanted += fmt::format("{}{}{}", wanted.empty() ? "" : ", ", column.name,
                          column.required ? "" : " (optional)");
  }
  if (layout.line == 0) {
    throw InputError(place, "found no header row. Expected one with the columns " + wanted);
  }
  throw InputError(place, fmt::format("the header has no column '{}'. Expected the columns {}",
                                      first_missing(layout, columns)->name, wanted));
}

}  // namespace

CsvLayout find_layout(const std::filesystem::path& file, std::span<const CsvColumn> columns,
                      bool header_optional) {
  const std::string delimiters = delimiters_of(file);
  CsvLayout layout = find_header(file, columns, delimiters);
  const Place place{std::make_shared<const std::string>(file.string()), layout.line};
  if (!merit(layout, columns).first) {
    // A comment such as "# source: the lab" may pass for part of a header.
    const bool is_data = layout.line == 0 || layout.headings[0].find_first_of("#%") == 0;
    if (header_optional && is_data) return without_header(file, columns, delimiters);
    reject_header(layout, columns, place);
  }
  layout.unused = unused_headings(layout.headings, columns, "column", place);
  if (layout.delimiter != ',') find_decimal_marks(file, columns, layout);
  return layout;
}

}  // namespace flitsim
