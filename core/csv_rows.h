#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace flitsim {

/// Splits text into rows of cells with libcsv, a block at a time. Blank rows are dropped.
class CsvRows {
 public:
  explicit CsvRows(char delimiter);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  /// Replaces the rows with those that end in `block`. False if the last block ends inside quotes.
  bool parse(std::string_view block, bool last);

  std::size_t size() const { return rows_.size(); }
  int line(std::size_t row) const { return rows_[row].line; }
  std::size_t width(std::size_t row) const { return rows_[row].end - rows_[row].first; }
  /// Empty past the end of the row.
  std::string_view cell(std::size_t row, std::size_t column) const;

  /// The line on which the row that has not ended yet starts, and the memory that it holds.
  int open_line() const { return open_.line; }
  std::size_t open_bytes() const;

 private:
  struct Row {
    std::size_t first = 0;
    std::size_t end = 0;
    int line = 1;
  };

  void add_cell(std::string_view text);
  void end_row(int terminator);

  csv_parser parser_{};
  std::string text_;
  /// Cell i is `text_` from `starts_[i]` up to `starts_[i + 1]`.
  std::vector<std::size_t> starts_ = {0};
  std::vector<Row> rows_;
  Row open_;
  std::size_t line_ = 1;
  bool after_return_ = false;
};

}  // namespace flitsim
