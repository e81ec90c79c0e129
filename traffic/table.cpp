#include "traffic/table.h"

#include <utility>

#include "core/setting.h"

namespace flitsim {

Table::Table(Options& options, const Option& list, std::vector<CsvColumn> columns,
             const Setting& setting) {
  if (options.has(list) == options.has(kTableFile)) {
    throw InputError(options.place(), "give either 'list' or 'file' (CSV), and not both");
  }
  if (options.has(kTableFile)) {
    file_ = setting.file(options, kTableFile);
    csv_ = std::make_unique<CsvReader>(file_, std::move(columns));
    csv_->note_ignored_columns(setting.findings.notes);
    return;
  }
  list_ = &options[list];
  if (!list_->is_list()) list_->reject("a list such as [{src: 0, dst: 1, ...}]");
  for (const CsvColumn& column : columns) {
    keys_.push_back({column.name, Option::Type::any,
                     column.required ? Option::kRequired : Option::kOptional, column.name});
  }
}

Table::Table(const std::filesystem::path& file, std::vector<CsvColumn> columns)
    : file_(file), csv_(std::make_unique<CsvReader>(file, std::move(columns))) {}

bool Table::next() {
  if (csv_) return csv_->next();
  if (rows_read_ == list_->items().size()) return false;
  const Value& item = list_->items()[rows_read_++];
  if (!item.is_map()) item.reject("an entry such as {src: 0, dst: 1, ...}");
  row_.emplace(item, keys_, "an entry of the list");
  return true;
}

const Value& Table::operator[](std::size_t column) const {
  return row_ ? (*row_)[keys_[column]] : (*csv_)[column];
}

Place Table::place() const { return row_ ? row_->place() : csv_->place(); }

std::vector<CsvColumn> endpoint_columns(std::vector<CsvColumn> others) {
  others.insert(others.begin(), {{"src", true, {"source", "from"}},
                                 {"dst", true, {"destination", "dest", "to", "target"}},
                                 {"size", false, {"words", "bytes"}, Measure::size}});
  return others;
}

}  // namespace flitsim
