#include "core/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <utility>

#include "core/csv_rows.h"
#include "core/text_file.h"

namespace flitsim {
namespace {

/// The header must lie in the first block.
constexpr std::size_t kBlock = 1U << 16U;
constexpr std::size_t kLongestRow = 1U << 24U;
constexpr std::size_t kAbsent = std::string::npos;

bool looks_like_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != kAbsent && std::string_view("=+-@").find(text[first]) != kAbsent;
}

bool is_called(const CsvColumn& column, std::string_view cell) {
  if (cell.starts_with('#')) cell.remove_prefix(1);
  const std::string name = canonical_name(cell);
  return canonical_name(column.name) == name ||
         std::ranges::find(column.aliases, name, canonical_name) != column.aliases.end();
}

/// A row that may be the header.
struct Header {
  char delimiter = ',';
  std::size_t row = 0;
  int line = 0;
  std::vector<std::string> cells;
  /// Where each wanted column is.
  std::vector<std::size_t> positions;
  std::size_t found = 0;
  const CsvColumn* missing = nullptr;

  std::pair<bool, std::size_t> merit() const { return {found > 0 && missing == nullptr, found}; }
};

Header as_header(const CsvRows& rows, std::size_t row, const std::vector<CsvColumn>& columns) {
  Header header{.row = row, .line = rows.line(row)};
  for (std::size_t i = 0; i < rows.width(row); ++i) header.cells.emplace_back(rows.cell(row, i));
  for (const CsvColumn& column : columns) {
    const auto cell = std::ranges::find_if(
        header.cells, [&](const std::string& text) { return is_called(column, text); });
    const bool present = cell != header.cells.end();
    header.positions.push_back(present ? cell - header.cells.begin() : kAbsent);
    header.found += present ? 1 : 0;
    if (!present && column.required && header.missing == nullptr) header.missing = &column;
  }
  return header;
}

/// The first row that names every required column, under the delimiter that finds most columns.
/// Failing that, the nearest miss.
Header find_header(std::string_view block, bool last, const std::vector<CsvColumn>& columns) {
  constexpr std::string_view kHint = "sep=";
  const bool hinted = block.starts_with(kHint) && block.size() > kHint.size();
  Header best;
  for (const char delimiter : hinted ? block.substr(kHint.size(), 1) : ",;\t") {
    CsvRows rows(delimiter);
    rows.parse(block, last);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      Header header = as_header(rows, row, columns);
      header.delimiter = delimiter;
      const bool complete = header.merit().first;
      if (header.merit() > best.merit()) best = std::move(header);
      if (complete) break;
    }
    if (best.merit().first && best.found > 1) break;
  }
  return best;
}

void check_header(const Header& header, const std::vector<CsvColumn>& columns, Place place) {
  place.line = header.line;
  std::string wanted;
  for (const CsvColumn& column : columns) {
    wanted += fmt::format("{}{}{}", wanted.empty() ? "" : ", ", column.name,
                          column.required ? "" : " (optional)");
    const auto called = [&](const std::string& text) { return is_called(column, text); };
    if (std::ranges::count_if(header.cells, called) > 1) {
      throw InputError(place, fmt::format("the column '{}' is given twice", column.name));
    }
  }
  if (header.found == 0) {
    throw InputError(place, "found no header row. Expected one with the columns " + wanted);
  }
  if (header.missing != nullptr) {
    throw InputError(place, fmt::format("the header has no column '{}'. Expected the columns {}",
                                        header.missing->name, wanted));
  }
}

}  // namespace

struct CsvReader::State {
  std::ifstream file;
  Place place;
  std::vector<CsvColumn> columns;
  std::string block;
  Header header;
  std::optional<CsvRows> rows;
  std::size_t next_row = 0;
  std::vector<Value> values;

  void read_block() {
    block.resize(kBlock);
    file.read(block.data(), kBlock);
    block.resize(static_cast<std::size_t>(file.gcount()));
    if (!file && !file.eof()) throw InputError({place.source}, "cannot read the file");
  }

  void parse_block() {
    next_row = 0;
    if (!rows->parse(block, file.eof()) || rows->open_bytes() > kLongestRow) {
      throw InputError({place.source, rows->open_line()},
                       file.eof() ? "a quote is never closed"
                                  : "a row is longer than the limit of 16 MiB. Is a quote open?");
    }
  }

  /// A comment, or the header again, as in files that were joined.
  bool holds_no_data(std::size_t row) const {
    const std::string_view first = rows->cell(row, 0);
    if (first.starts_with("# ") || (first.starts_with('#') && rows->width(row) == 1)) return true;
    for (std::size_t i = 0; i < header.cells.size(); ++i) {
      if (rows->cell(row, i) != header.cells[i]) return false;
    }
    return true;
  }

  void load(std::size_t row) {
    place.line = rows->line(row);
    for (std::size_t i = header.cells.size(); i < rows->width(row); ++i) {
      if (rows->cell(row, i).empty()) continue;
      throw InputError(place, fmt::format("the row has {} cells, but the header has {}. Put quotes "
                                          "around a cell that holds the delimiter",
                                          rows->width(row), header.cells.size()));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::string_view text = rows->cell(row, header.positions[i]);
      if (text.starts_with('\'') && looks_like_formula(text)) text.remove_prefix(1);
      values[i].refill(text, place.line);
      if (text.empty() && columns[i].required) values[i].reject("a value in this column");
    }
  }
};

CsvReader::CsvReader(const std::filesystem::path& file, std::vector<CsvColumn> columns)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.place.source = std::make_shared<const std::string>(file.string());
  state.columns = std::move(columns);
  state.file.open(file, std::ios::binary);
  state.read_block();
  begin_text(state.block, state.place);
  state.header = find_header(state.block, state.file.eof(), state.columns);
  check_header(state.header, state.columns, state.place);
  state.place.line = state.header.line;
  for (const CsvColumn& column : state.columns) {
    state.values.push_back(Value::null(
        {state.place.source, 0, std::string(column.name), state.header.delimiter == ';'}));
  }
  state.rows.emplace(state.header.delimiter);
  state.parse_block();
  state.next_row = state.header.row + 1;
}

CsvReader::~CsvReader() = default;

bool CsvReader::next() {
  State& state = *state_;
  while (true) {
    while (state.next_row < state.rows->size()) {
      const std::size_t row = state.next_row++;
      if (state.holds_no_data(row)) continue;
      state.load(row);
      return true;
    }
    if (state.file.eof()) return false;
    state.read_block();
    state.parse_block();
  }
}

const Value& CsvReader::operator[](std::size_t column) const { return state_->values[column]; }

Place CsvReader::place() const { return state_->place; }

void CsvReader::note_ignored_columns(std::vector<std::string>& notes) const {
  const Header& header = state_->header;
  std::string ignored;
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    if (header.cells[i].empty() || std::ranges::count(header.positions, i) > 0) continue;
    ignored +=
        fmt::format("{}'{}'", ignored.empty() ? "" : ", ", Value::scalar(header.cells[i]).show());
  }
  if (ignored.empty()) return;
  notes.push_back(fmt::format("{}: ignored the columns {}", *state_->place.source, ignored));
}

std::string csv_text(std::string_view text) {
  std::string cell = (looks_like_formula(text) ? "'" : "") + std::string(text);
  if (cell.find_first_of(",;\t\"\r\n") == kAbsent) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace flitsim
