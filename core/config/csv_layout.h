#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/config/columns.h"

namespace flitsim {

/// How a table is written, as far as the start of its file shows.
struct CsvLayout {
  char delimiter = ',';
  /// The header's line and cells. 0 and empty if there is none.
  int line = 0;
  std::vector<std::string> headings;
  /// By wanted column.
  std::vector<ColumnMatch> matches;
  /// The headings that are no column's.
  std::vector<std::string> unused;
  /// The marks, of '.' and ',', that some number shows to start decimals.
  std::string decimal_marks;
};

/// Finds the delimiter and the header. Throws an InputError if a required column is missing. With
/// `header_optional`, a file that names no column has the required ones, in their order.
CsvLayout find_layout(const std::filesystem::path& file, std::span<const CsvColumn> columns,
                      bool header_optional);

}  // namespace flitsim
