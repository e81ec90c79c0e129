#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/csv.h"
#include "core/config/options.h"

namespace flitsim {

struct Setting;

inline constexpr Option kTableFile{"file", Option::Type::file, Option::kOptional,
                                   "instead of a list: a CSV file with its keys as columns"};

/// The rows of a CSV file or of a list of maps in the config, read alike.
class Table {
 public:
  /// Opens `list` or `kTableFile`, whichever `options` has. `options` outlives the table.
  Table(Options& options, const Option& list, std::vector<CsvColumn> columns,
        const Setting& setting);
  Table(const std::filesystem::path& file, std::vector<CsvColumn> columns);

  /// Moves to the next row. False at the end.
  bool next();
  /// Null if the row has nothing there.
  const Value& operator[](std::size_t column) const;
  Place place() const;
  /// Empty for a list.
  const std::filesystem::path& file() const { return file_; }

 private:
  std::filesystem::path file_;
  std::unique_ptr<CsvReader> csv_;
  const Value* list_ = nullptr;
  std::vector<Option> keys_;
  std::size_t rows_read_ = 0;
  std::optional<Options> row_;
};

/// The columns that every table of messages or flows starts with: src, dst and size.
std::vector<CsvColumn> endpoint_columns(std::vector<CsvColumn> others);
inline constexpr std::size_t kSourceColumn = 0;
inline constexpr std::size_t kDestinationColumn = 1;
inline constexpr std::size_t kSizeColumn = 2;

}  // namespace flitsim
