#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/columns.h"
#include "core/config/value.h"

namespace flitsim {

/// Streams the rows of a table as a spreadsheet saves it: with commas, semicolons, tabs or spaces,
/// columns in any order and case, units in the header, blank rows, and a title above the header.
class CsvReader {
 public:
  /// Whether a file may do without a header. Its rows then start with the required columns.
  enum class Header : std::uint8_t { required, optional };

  /// Throws if no row is a header with all the required columns.
  CsvReader(const std::filesystem::path& file, std::vector<CsvColumn> columns,
            Header header = Header::required);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  /// Moves to the next row that is not blank. False at the end.
  bool next();
  /// The row's cell in `columns[column]`, with its place and its heading's unit. Null if it is
  /// empty or absent; an empty cell in a required column has already made `next` throw.
  const Value& operator[](std::size_t column) const;
  bool has_header() const;
  /// Without a header: the row's cells after the required ones.
  std::span<const std::string> other_cells() const;
  /// The file and line of the row.
  Place place() const;
  /// Appends a note that names the file's other columns, if it has any.
  void note_ignored_columns(std::vector<std::string>& notes) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Users' text as one CSV cell that a spreadsheet shows as text, never as a formula.
std::string csv_text(std::string_view text);

}  // namespace flitsim
