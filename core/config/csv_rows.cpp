#include "core/config/csv_rows.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>
#include <limits>
#include <utility>

#include "core/config/number.h"
#include "core/config/text_file.h"

namespace flitsim {
namespace {

namespace x3 = boost::spirit::x3;

constexpr std::size_t kBlock = 1U << 16U;
constexpr std::size_t kLongestRow = 1U << 24U;
constexpr std::size_t kMostCells = 1U << 16U;

/// Takes a cell from the text. False if a quote is still open where the text ends.
/// As in a spreadsheet, a quote inside an unquoted cell is text, and so is what follows a closing
/// one.
bool take_cell(const char*& at, const char* end, char delimiter, std::string& cell) {
  const char other_delimiter = delimiter == CsvRows::kBlanks ? '\t' : delimiter;
  const char* start = at;
  if (x3::parse(at, end, *x3::lit(' ') >> '"')) {
    start = at;
    if (!x3::parse(at, end, *(~x3::char_('"') | "\"\"") >> '"')) return false;
    cell = trimmed({start, at - 1});
    boost::replace_all(cell, "\"\"", "\"");
    start = at;
  }
  x3::parse(at, end, *(~x3::char_(delimiter) - other_delimiter - '\n' - '\r'));
  cell += trimmed({start, at});
  return true;
}

}  // namespace

CsvRows::CsvRows(const std::filesystem::path& file, char delimiter)
    : file_(file, std::ios::binary),
      delimiter_(delimiter),
      place_{std::make_shared<const std::string>(file.string())} {
  read_more();
  begin_text(text_, place_);
}

bool CsvRows::next() {
  do {
    if (used_ == text_.size() && file_.eof()) return false;
    place_.line =
        static_cast<int>(std::min<std::size_t>(next_line_, std::numeric_limits<int>::max()));
    while (!split_row()) {
      if (file_.eof()) throw InputError(place_, "a quote is never closed");
      if (text_.size() - used_ > kLongestRow) {
        throw InputError(place_, "a row is longer than the limit of 16 MiB. Is a quote open?");
      }
      read_more();
    }
  } while (std::ranges::all_of(cells_, &std::string::empty));
  return true;
}

/// False if the row may go on past the text that has been read.
bool CsvRows::split_row() {
  const char* at = text_.data() + used_;
  const char* end = text_.data() + text_.size();
  std::size_t lines = 1;
  cells_.clear();
  do {
    if (delimiter_ == kBlanks) x3::parse(at, end, *(x3::lit(' ') | '\t'));
    if (cells_.size() == kMostCells) {
      throw InputError(place_, "a row has more cells than the limit of 65536");
    }
    const char* start = at;
    if (!take_cell(at, end, delimiter_, cells_.emplace_back())) return false;
    lines += std::count(start, at, '\n');
  } while (x3::parse(at, end, x3::char_ - x3::eol));
  x3::parse(at, end, x3::eol);
  if (at == end && !file_.eof()) return false;
  used_ = at - text_.data();
  next_line_ += lines;
  return true;
}

/// A long row doubles what is read, so that splitting it again and again takes linear time.
void CsvRows::read_more() {
  text_.erase(0, used_);
  dropped_ += std::exchange(used_, 0);
  const std::size_t kept = text_.size();
  text_.resize(kept + std::max(kept, kBlock));
  file_.read(text_.data() + kept, std::ssize(text_) - static_cast<std::streamsize>(kept));
  text_.resize(kept + static_cast<std::size_t>(file_.gcount()));
  if (!file_ && !file_.eof()) throw InputError({place_.source}, "cannot read the file");
}

}  // namespace flitsim
