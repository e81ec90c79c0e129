#include "core/config/value.h"

#include <algorithm>
#include <utility>

namespace flitsim {
namespace {

constexpr std::size_t kLongestShown = 60;

template <class Entries>
auto position_of(Entries& entries, std::string_view key) {
  const std::string wanted = canonical_name(key);
  return std::ranges::find_if(
      entries, [&](const Value::Entry& entry) { return canonical_name(entry.key) == wanted; });
}

/// Control characters would let a file's text drive the terminal that shows the message.
void show_text(std::string_view text, std::string& out) {
  for (const char letter : text.substr(0, kLongestShown + 1)) {
    out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
}

void show_value(const Value& value, std::string& out) {
  if (value.is_null()) {
    out += "null";
    return;
  }
  if (value.is_scalar()) {
    show_text(value.text(), out);
    return;
  }
  out += value.is_list() ? '[' : '{';
  const std::size_t count = value.items().size() + value.entries().size();
  for (std::size_t i = 0; i < count && out.size() <= kLongestShown; ++i) {
    if (i > 0) out += ", ";
    if (value.is_map()) show_text(value.entries()[i].key + ": ", out);
    show_value(value.is_map() ? value.entries()[i].value : value.items()[i], out);
  }
  out += value.is_list() ? ']' : '}';
}

}  // namespace

Value Value::null(Place place) {
  Value value;
  value.place_ = std::move(place);
  return value;
}

Value Value::scalar(std::string text, Place place) {
  Value value = null(std::move(place));
  value.shape_ = Shape::scalar;
  value.text_ = std::move(text);
  return value;
}

Value Value::list(std::vector<Value> items, Place place) {
  Value value = null(std::move(place));
  value.shape_ = Shape::list;
  value.items_ = std::move(items);
  return value;
}

Value Value::map(Place place) {
  Value value = null(std::move(place));
  value.shape_ = Shape::map;
  return value;
}

const Value* Value::find(std::string_view key) const {
  const auto found = position_of(entries_, key);
  return found == entries_.end() ? nullptr : &found->value;
}

Value* Value::find(std::string_view key) {
  const auto found = position_of(entries_, key);
  return found == entries_.end() ? nullptr : &found->value;
}

void Value::set(std::string_view key, Value value) {
  if (Value* old = find(key)) {
    *old = std::move(value);
  } else {
    append(std::string(key), std::move(value));
  }
}

void Value::append(std::string key, Value value) {
  if (!is_map()) *this = map(place_);
  entries_.push_back({std::move(key), std::move(value)});
}

void Value::erase(std::string_view key) {
  const auto found = position_of(entries_, key);
  if (found != entries_.end()) entries_.erase(found);
}

void Value::refill(std::string_view text, int line) {
  shape_ = text.empty() ? Shape::null : Shape::scalar;
  text_ = text;
  items_.clear();
  entries_.clear();
  place_.line = line;
}

std::string Value::show() const {
  std::string text;
  show_value(*this, text);
  if (text.size() <= kLongestShown) return text;
  std::size_t end = kLongestShown;
  const auto inside_utf8_letter = [&] {
    return (static_cast<unsigned char>(text[end]) >> 6U) == 2;
  };
  while (end > 0 && inside_utf8_letter()) --end;
  return text.substr(0, end) + "...";
}

void Value::reject(std::string_view allowed) const {
  std::string found = "nothing";
  if (!is_null()) found = is_scalar() ? "'" + show() + "'" : show();
  throw InputError(place_, "expected " + std::string(allowed) + ", but found " + found);
}

}  // namespace flitsim
