#include "traffic/goal/tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/text_file.h"

namespace flitsim {
namespace {

bool same_word(std::string_view typed, std::string_view keyword) {
  return std::ranges::equal(typed, keyword,
                            [](unsigned char a, unsigned char b) { return std::tolower(a) == b; });
}

}  // namespace

GoalTokens::GoalTokens(const std::filesystem::path& file)
    : source_(std::make_shared<const std::string>(file.string())),
      text_(read_text_file(file, {source_})),
      rest_(text_) {
  advance();
}

void GoalTokens::skip_blanks() {
  for (std::size_t length = 1; length > 0 && !rest_.empty(); rest_.remove_prefix(length)) {
    if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) throw InputError(place(), "this comment never ends");
      length += 2;
    } else {
      length = rest_.starts_with("//") ? rest_.find_first_of("\r\n")
                                       : rest_.find_first_not_of(" \t\r\n");
      length = std::min(length, rest_.size());
    }
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
  }
}

void GoalTokens::advance() {
  skip_blanks();
  token_ = rest_.substr(0, std::max<std::size_t>(1, rest_.find_first_of(" \t\r\n:{}/")));
  rest_.remove_prefix(token_.size());
}

std::string_view GoalTokens::take(std::string_view wanted) {
  const std::string_view taken = token_;
  if (taken.empty()) reject(wanted);
  advance();
  return taken;
}

bool GoalTokens::accept(std::string_view keyword) {
  if (!same_word(token_, keyword)) return false;
  advance();
  return true;
}

void GoalTokens::expect(std::string_view keyword) {
  if (!accept(keyword)) reject(fmt::format("'{}'", keyword));
}

std::int64_t GoalTokens::number(std::string_view what, std::int64_t least, std::int64_t most,
                                std::string_view unit) {
  std::int64_t value = 0;
  const char* last = std::to_address(token_.end());
  const auto [end, error] = std::from_chars(std::to_address(token_.begin()), last, value);
  const std::string_view suffix(end, last);
  if (error != std::errc() || value < least || value > most ||
      !(suffix.empty() || same_word(suffix, unit))) {
    reject(fmt::format("{}, a whole number from {} to {}", what, least, most));
  }
  advance();
  return value;
}

void GoalTokens::reject(std::string_view wanted) const {
  if (token_.empty()) {
    throw InputError(place(),
                     fmt::format("expected {}, but the file ends; is it truncated?", wanted));
  }
  Value::scalar(std::string(token_), place()).reject(wanted);
}

}  // namespace flitsim
