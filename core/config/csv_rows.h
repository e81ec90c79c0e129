#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "core/error.h"

namespace flitsim {

/// Streams a file as rows of trimmed cells, quoted as in RFC 4180. Blank rows are dropped.
class CsvRows {
 public:
  /// As a delimiter: any run of spaces and tabs.
  static constexpr char kBlanks = ' ';

  CsvRows(const std::filesystem::path& file, char delimiter);

  /// False at the end.
  bool next();
  const std::vector<std::string>& cells() const { return cells_; }
  /// The file, and the line on which the row starts.
  const Place& place() const { return place_; }
  /// The bytes of the file up to the end of the row.
  std::size_t offset() const { return dropped_ + used_; }

 private:
  bool split_row();
  void read_more();

  std::ifstream file_;
  char delimiter_;
  Place place_;
  std::size_t next_line_ = 1;
  std::string text_;
  std::size_t used_ = 0;
  std::size_t dropped_ = 0;
  std::vector<std::string> cells_;
};

}  // namespace flitsim
