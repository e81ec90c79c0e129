#include "core/config/csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <utility>

#include "core/config/csv_layout.h"
#include "core/config/csv_rows.h"

namespace flitsim {
namespace {

constexpr std::array kTotals = {"total", "totals", "subtotal", "grand total"};

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string::npos &&
         std::string_view("=+-@").find(text[first]) != std::string::npos;
}

}  // namespace

struct CsvReader::State {
  std::vector<CsvColumn> columns;
  CsvLayout layout;
  CsvRows rows;
  std::vector<Value> values;
  std::string text;
  bool first_row = true;

  State(const std::filesystem::path& file, std::vector<CsvColumn> wanted, Header header)
      : columns(std::move(wanted)),
        layout(find_layout(file, columns, header == Header::optional)),
        rows(file, layout.delimiter) {}

  std::string_view cell(std::size_t position) const {
    return position < rows.cells().size() ? rows.cells()[position] : std::string_view();
  }

  /// A title, a comment, or the header again, as in files that were joined.
  bool holds_no_data() const {
    if (rows.place().line <= layout.line) return true;
    const std::string_view first = cell(0);
    if (layout.line == 0) return first.find_first_of("#%") == 0;
    const bool whole_line = rows.cells().size() == 1 || layout.delimiter == CsvRows::kBlanks;
    if (first.starts_with("# ") || (first.starts_with('#') && whole_line)) return true;
    for (std::size_t i = 0; i < layout.headings.size(); ++i) {
      if (cell(i) != layout.headings[i]) return false;
    }
    return true;
  }

  /// Where 0,5 may be a half, 1.200 is a number only if the file's others show which mark is which.
  void require_plain_mark(const Value& value) const {
    if (!value.place().decimal_comma || !may_group_thousands(value.text())) return;
    const char mark = value.text()[value.text().find_first_of(".,")];
    if (layout.decimal_marks == std::string(1, mark)) return;
    throw InputError(value.place(),
                     fmt::format("'{}' is ambiguous: its '{}' may group thousands or start "
                                 "decimals. Leave the mark out, or add a 0 after the decimals",
                                 value.show(), mark));
  }

  /// A spreadsheet's row of totals would pass for data where its label is in a column not needed.
  void refuse_totals() const {
    const auto is_label = [&](const char* label) { return boost::iequals(cell(0), label); };
    if (cell(0).size() < 5 || std::ranges::none_of(kTotals, is_label)) return;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].required && layout.matches[i].position == 0) return;
    }
    throw InputError(rows.place(), "this row holds totals. Remove it");
  }

  void refuse_units() const {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::string_view unit = cell(layout.matches[i].position);
      if (unit.starts_with('(') || unit.starts_with('[')) unit = unit.substr(1, unit.size() - 2);
      if (!unit_in_heading(unit, columns[i].measure)) continue;
      throw InputError(rows.place(), fmt::format("this row holds units. Put each in its column's "
                                                 "heading instead, as in '{} ({})'",
                                                 columns[i].name, unit));
    }
  }

  void load() {
    if (std::exchange(first_row, false)) refuse_units();
    refuse_totals();
    const std::size_t width = layout.headings.size();
    for (std::size_t i = width; width > 0 && i < rows.cells().size(); ++i) {
      if (cell(i).empty()) continue;
      throw InputError(rows.place(),
                       fmt::format("the row has {} cells, but the header has {}. Put quotes "
                                   "around a cell that holds the delimiter",
                                   rows.cells().size(), width));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      text = cell(layout.matches[i].position);
      if (text.starts_with('\'') && looks_like_formula(text)) text.erase(0, 1);
      layout.matches[i].add_unit(text);
      values[i].refill(text, rows.place().line);
      if (text.empty() && columns[i].required) values[i].reject("a value in this column");
      if (columns[i].measure != Measure::none) require_plain_mark(values[i]);
    }
  }
};

CsvReader::CsvReader(const std::filesystem::path& file, std::vector<CsvColumn> columns,
                     Header header)
    : state_(std::make_unique<State>(file, std::move(columns), header)) {
  const CsvLayout& layout = state_->layout;
  const bool decimal_comma =
      layout.delimiter == ';' || layout.decimal_marks.find(',') != std::string::npos;
  for (const CsvColumn& column : state_->columns) {
    state_->values.push_back(
        Value::null({state_->rows.place().source, 0, std::string(column.name), decimal_comma}));
  }
}

CsvReader::~CsvReader() = default;

bool CsvReader::next() {
  while (state_->rows.next()) {
    if (state_->holds_no_data()) continue;
    state_->load();
    return true;
  }
  return false;
}

const Value& CsvReader::operator[](std::size_t column) const { return state_->values[column]; }

bool CsvReader::has_header() const { return state_->layout.line > 0; }

std::span<const std::string> CsvReader::other_cells() const {
  if (has_header()) return {};
  return std::span(state_->rows.cells())
      .subspan(std::ranges::count_if(state_->columns, &CsvColumn::required));
}

Place CsvReader::place() const { return state_->rows.place(); }

void CsvReader::note_ignored_columns(std::vector<std::string>& notes) const {
  if (state_->layout.unused.empty()) return;
  notes.push_back(fmt::format("{}: ignored the columns '{}'", *place().source,
                              fmt::join(state_->layout.unused, "', '")));
}

std::string csv_text(std::string_view text) {
  std::string cell = (looks_like_formula(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return cell;
  boost::replace_all(cell, "\"", "\"\"");
  return '"' + cell + '"';
}

}  // namespace flitsim
