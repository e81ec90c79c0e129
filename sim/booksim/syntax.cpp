#include "sim/booksim/syntax.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/config/number.h"

namespace flitsim::booksim {
namespace {

constexpr std::size_t kMostNesting = 64;

bool is_space(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }

void require_balance(const Value& value) {
  std::string closers;
  for (const char letter : value.text()) {
    if (letter == '{' || letter == '(') closers.push_back(letter == '{' ? '}' : ')');
    if (closers.size() > kMostNesting) value.reject("at most 64 levels of nesting");
    if (letter != '}' && letter != ')') continue;
    if (!closers.ends_with(letter)) value.reject("brackets that match");
    closers.pop_back();
  }
  if (!closers.empty()) value.reject("brackets that match");
}

/// `statement` has no comments, and its white space is all blanks.
Value parse_statement(std::string_view statement, Place place) {
  if (statement.starts_with('#')) throw InputError(place, "a comment starts with //, not with #");
  const std::size_t equals = statement.find('=');
  const std::string_view name = trimmed(statement.substr(0, equals));
  if (equals == std::string_view::npos || name.empty()) {
    Value::scalar(std::string(trimmed(statement)), place).reject("'name = value;'");
  }
  place.key = name;
  std::string text(trimmed(statement.substr(equals + 1)));
  if (text.find('=') != std::string::npos) {
    Value::scalar(text, place).reject("one value and then ';'");
  }
  if (text.empty()) throw InputError(place, "expected a value after '='");
  // A path may have spaces and brackets of its own.
  if (name.ends_with("_file") || name.ends_with("_out")) return Value::scalar(text, place);
  if (text.find_first_of("{(") != std::string::npos) std::erase(text, ' ');
  Value value = Value::scalar(text, place);
  require_balance(value);
  return value;
}

}  // namespace

std::vector<Value> parse_statements(const std::string& text, Place place) {
  std::vector<Value> values;
  std::string statement;
  const bool counts_lines = place.line > 0;
  int line = place.line;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    if (text.compare(at, 2, "//") == 0) at = std::min(text.find('\n', at), text.size());
    const char letter = at == text.size() ? ';' : text[at];
    if (letter == ';') {
      if (!trimmed(statement).empty()) values.push_back(parse_statement(statement, place));
      statement.clear();
    } else if (!is_space(letter)) {
      if (statement.empty()) place.line = line;
      statement.push_back(letter);
    } else if (!statement.empty()) {
      statement.push_back(' ');
    }
    if (letter == '\n' && counts_lines) ++line;
  }
  return values;
}

std::vector<Value> split_vector(const Value& value) {
  const std::string& text = value.text();
  if (!text.starts_with('{')) return {value};
  std::vector<Value> items;
  std::size_t start = 1;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' || text[at] == '(') ++depth;
    if (text[at] == '}' || text[at] == ')') --depth;
    if (depth > 1 || (depth == 1 && text[at] != ',')) continue;
    if (at == start || (depth == 0 && at + 1 < text.size())) value.reject("a vector such as {1,4}");
    items.push_back(Value::scalar(text.substr(start, at - start), value.place()));
    start = at + 1;
  }
  return items;
}

Call split_call(const Value& value) {
  const std::string& text = value.text();
  const std::size_t open = text.find('(');
  Call call{Value::scalar(text.substr(0, open), value.place())};
  if (open == std::string::npos) return call;
  const std::string inside = text.substr(open + 1, text.size() - open - 2);
  if (!text.ends_with(')') || (!inside.starts_with('{') && inside.find(',') != inside.npos)) {
    value.reject("name(argument) or name({first,second})");
  }
  if (!inside.empty()) call.arguments = split_vector(Value::scalar(inside, value.place()));
  return call;
}

}  // namespace flitsim::booksim
