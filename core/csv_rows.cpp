#include "core/csv_rows.h"

#include <algorithm>
#include <limits>

#include "core/number.h"

namespace flitsim {

CsvRows::CsvRows(char delimiter) {
  constexpr std::size_t kGrowth = 1U << 16U;
  csv_init(&parser_, CSV_REPALL_NL);
  csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  csv_set_blk_size(&parser_, kGrowth);
}

CsvRows::~CsvRows() { csv_free(&parser_); }

bool CsvRows::parse(std::string_view block, bool last) {
  const std::size_t used = starts_[open_.first];
  text_.erase(0, used);
  starts_.erase(starts_.begin(), starts_.begin() + static_cast<std::ptrdiff_t>(open_.first));
  for (std::size_t& start : starts_) start -= used;
  open_.first = 0;
  rows_.clear();

  const auto on_cell = [](void* text, std::size_t size, void* self) {
    static_cast<CsvRows*>(self)->add_cell({static_cast<const char*>(text), size});
  };
  const auto on_row = [](int terminator, void* self) {
    static_cast<CsvRows*>(self)->end_row(terminator);
  };
  csv_parse(&parser_, block.data(), block.size(), on_cell, on_row, this);
  if (!last) return true;
  // Strict only now: a stray quote inside a cell is harmless, but an open one hides rows.
  csv_set_opts(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  return csv_fini(&parser_, on_cell, on_row, this) == 0;
}

std::string_view CsvRows::cell(std::size_t row, std::size_t column) const {
  if (column >= width(row)) return {};
  const std::size_t at = rows_[row].first + column;
  return std::string_view(text_).substr(starts_[at], starts_[at + 1] - starts_[at]);
}

std::size_t CsvRows::open_bytes() const {
  return parser_.entry_pos + text_.size() - starts_[open_.first] + starts_.size() - open_.first;
}

void CsvRows::add_cell(std::string_view text) {
  line_ += std::ranges::count(text, '\n');
  text_ += trimmed(text);
  starts_.push_back(text_.size());
  after_return_ = false;
}

void CsvRows::end_row(int terminator) {
  if (text_.size() == starts_[open_.first]) starts_.resize(open_.first + 1);
  open_.end = starts_.size() - 1;
  if (open_.end > open_.first) rows_.push_back(open_);
  if (terminator != '\n' || !after_return_) ++line_;
  after_return_ = terminator == '\r';
  open_.first = open_.end;
  open_.line = static_cast<int>(std::min<std::size_t>(line_, std::numeric_limits<int>::max()));
}

}  // namespace flitsim
