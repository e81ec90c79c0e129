#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "core/config/value.h"

namespace flitsim {

/// A result as a tree of typed fields, in the shape of JSON. An object keeps its keys in order.
class Field {
 public:
  enum class Type : std::uint8_t { null, flag, integer, real, text, list, object };
  struct Member;

  // Implicit, so that a tree can be written as a literal.
  Field();
  Field(bool flag);
  template <std::integral Integer>
  Field(Integer integer);
  /// Null unless it is finite.
  Field(double real);
  Field(std::string text);
  Field(std::string_view text);
  Field(const char* text);
  template <class Inner>
  Field(const std::optional<Inner>& maybe);

  static Field list();
  static Field list(std::vector<Field> items);
  static Field object(std::initializer_list<Member> members);
  static Field object();
  /// A time in the clock's unit: an integer if it is whole.
  static Field time(Tick time, const Clock& clock);
  /// Settings, with plain numbers and flags given their types.
  static Field settings(const Value& value);

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::null; }
  bool is_number() const { return type_ == Type::integer || type_ == Type::real; }
  /// These throw std::logic_error if the field has another type. An integer is a number too.
  bool flag() const;
  std::int64_t integer() const;
  double number() const;
  const std::string& text() const;
  /// Empty unless the field has the matching type.
  const std::vector<Field>& items() const { return items_; }
  const std::vector<Member>& members() const { return members_; }

  /// The field at a dotted path such as "latency.mean" or "deadlock.cycle.0". Null if absent.
  const Field& operator[](std::string_view path) const;
  /// Replaces or appends an object's member.
  void set(std::string_view key, Field value);
  /// Appends to a list.
  void push(Field item);

  friend bool operator==(const Field& a, const Field& b);

 private:
  void require(Type type) const;

  Type type_ = Type::null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Field> items_;
  std::vector<Member> members_;
};

struct Field::Member {
  std::string key;
  Field value;

  friend bool operator==(const Member&, const Member&) = default;
};

// Clang needs `Member` to be complete wherever a field may be destroyed, constructors included.
inline Field::Field() = default;
inline Field::Field(bool flag) : type_(Type::flag), integer_(flag ? 1 : 0) {}
template <std::integral Integer>
Field::Field(Integer integer)
    : type_(Type::integer), integer_(static_cast<std::int64_t>(integer)) {}
inline Field::Field(std::string text) : type_(Type::text), text_(std::move(text)) {}
inline Field::Field(std::string_view text) : Field(std::string(text)) {}
inline Field::Field(const char* text) : Field(std::string(text)) {}
template <class Inner>
Field::Field(const std::optional<Inner>& maybe) : Field(maybe ? Field(*maybe) : Field()) {}

/// A line of CSV. Lists, objects and nulls leave their cells empty.
std::string csv_row(const std::vector<Field>& cells);
/// With an `indent` of -1 it is one line. There is no final newline.
std::string to_json(const Field& field, int indent = 2);
/// Throws an InputError that names `source` if the text is not JSON.
Field parse_json(std::string_view text, std::string_view source);

}  // namespace flitsim
