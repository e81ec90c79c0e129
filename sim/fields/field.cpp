#include "sim/fields/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "core/config/csv.h"

namespace flitsim {
namespace {

/// A double keeps every decimal of this many digits.
constexpr std::size_t kExactDigits = 15;

/// A number only where printing it gives the same number and, were it a name, the same name.
Field typed_scalar(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  const char* end = text.data() + text.size();
  std::int64_t integer = 0;
  if (std::from_chars(text.data(), end, integer).ptr == end && std::to_string(integer) == text) {
    return integer;
  }
  const std::size_t point = text.find('.');
  const bool plain = point != std::string::npos && point > 0 && text.size() <= kExactDigits &&
                     text.find_first_not_of("0123456789.") == std::string::npos &&
                     (text[0] != '0' || point == 1) && text.back() != '.' &&
                     (text.back() != '0' || point + 2 == text.size());
  double real = 0;
  if (plain && std::from_chars(text.data(), end, real).ptr == end) return real;
  return text;
}

const Field& step_into(const Field& field, std::string_view step) {
  static const Field absent;
  const auto member = std::ranges::find(field.members(), step, &Field::Member::key);
  if (member != field.members().end()) return member->value;
  std::size_t index = field.items().size();
  std::from_chars(step.data(), step.data() + step.size(), index);
  return index < field.items().size() ? field.items()[index] : absent;
}

}  // namespace

Field::Field(double real) {
  if (!std::isfinite(real)) return;
  type_ = Type::real;
  real_ = real;
}

Field Field::list() { return list({}); }

Field Field::list(std::vector<Field> items) {
  Field field;
  field.type_ = Type::list;
  field.items_ = std::move(items);
  return field;
}

Field Field::object() {
  Field field;
  field.type_ = Type::object;
  return field;
}

Field Field::object(std::initializer_list<Member> members) {
  Field field = object();
  field.members_ = members;
  return field;
}

Field Field::time(Tick time, const Clock& clock) {
  if (time.count % clock.ticks_per_unit() == 0) return time.count / clock.ticks_per_unit();
  return clock.units(time);
}

Field Field::settings(const Value& value) {
  if (value.is_null()) return {};
  if (value.is_scalar()) return typed_scalar(value.text());
  Field field = value.is_list() ? list() : object();
  for (const Value& item : value.items()) field.items_.push_back(settings(item));
  for (const auto& [key, inner] : value.entries()) field.members_.push_back({key, settings(inner)});
  return field;
}

void Field::require(Type type) const {
  if (type_ != type) throw std::logic_error("a field has another type: " + to_json(*this, -1));
}

bool Field::flag() const {
  require(Type::flag);
  return integer_ != 0;
}

std::int64_t Field::integer() const {
  require(Type::integer);
  return integer_;
}

double Field::number() const {
  return type_ == Type::real ? real_ : static_cast<double>(integer());
}

const std::string& Field::text() const {
  require(Type::text);
  return text_;
}

const Field& Field::operator[](std::string_view path) const {
  const auto member = std::ranges::find(members_, path, &Member::key);
  if (member != members_.end()) return member->value;
  const std::size_t dot = path.find('.');
  const Field& first = step_into(*this, path.substr(0, dot));
  return dot == std::string_view::npos ? first : first[path.substr(dot + 1)];
}

void Field::set(std::string_view key, Field value) {
  require(Type::object);
  const auto member = std::ranges::find(members_, key, &Member::key);
  if (member != members_.end()) {
    member->value = std::move(value);
  } else {
    members_.push_back({std::string(key), std::move(value)});
  }
}

void Field::push(Field item) {
  require(Type::list);
  items_.push_back(std::move(item));
}

std::string csv_row(const std::vector<Field>& cells) {
  std::string row;
  for (const Field& cell : cells) {
    if (cell.type() == Field::Type::text) {
      row += csv_text(cell.text());
    } else if (cell.type() == Field::Type::integer) {
      row += std::to_string(cell.integer());
    } else if (cell.type() == Field::Type::real) {
      row += fmt::format("{}", cell.number());
    } else if (cell.type() == Field::Type::flag) {
      row += cell.flag() ? "true" : "false";
    }
    row += ',';
  }
  row.back() = '\n';
  return row;
}

bool operator==(const Field& a, const Field& b) {
  // As in JSON, 2 and 2.0 are one number.
  const auto mixed = [](const Field& x, const Field& y) {
    return x.type_ == Field::Type::integer && y.type_ == Field::Type::real;
  };
  if (mixed(a, b) || mixed(b, a)) return a.number() == b.number();
  return a.type_ == b.type_ && a.integer_ == b.integer_ && a.real_ == b.real_ &&
         a.text_ == b.text_ && a.items_ == b.items_ && a.members_ == b.members_;
}

}  // namespace flitsim
