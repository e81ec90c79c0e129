#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"

namespace flitsim {

/// A tree of settings, whatever format it came from. A scalar stays the text that the user typed
/// until a function of core/read.h gives it a type.
class Value {
 public:
  enum class Shape : std::uint8_t { null, scalar, list, map };
  struct Entry;

  Value() = default;
  static Value null(Place place = {});
  static Value scalar(std::string text, Place place = {});
  // Not a default argument: Clang would instantiate the vector while `Entry` is incomplete.
  static Value list();
  static Value list(std::vector<Value> items, Place place = {});
  static Value map(Place place = {});

  Shape shape() const { return shape_; }
  bool is_null() const { return shape_ == Shape::null; }
  bool is_scalar() const { return shape_ == Shape::scalar; }
  bool is_list() const { return shape_ == Shape::list; }
  bool is_map() const { return shape_ == Shape::map; }
  const Place& place() const { return place_; }

  /// Each of these is empty unless the value has the matching shape.
  const std::string& text() const { return text_; }
  const std::vector<Value>& items() const { return items_; }
  std::vector<Value>& items() { return items_; }
  const std::vector<Entry>& entries() const { return entries_; }

  /// Keys match by `canonical_name`. Null if there is no such key.
  const Value* find(std::string_view key) const;
  Value* find(std::string_view key);
  /// Replaces the key's value, or appends the key.
  void set(std::string_view key, Value value);
  /// Appends in constant time. The caller knows that the key is new.
  void append(std::string key, Value value);
  void erase(std::string_view key);
  /// Becomes the scalar `text`, or null if that is empty, on another line of the same place. It
  /// keeps its memory, so a table's rows stream through one value per column.
  void refill(std::string_view text, int line);

  /// The value on one line and cut short if long, for messages.
  std::string show() const;
  /// Throws an InputError with this value's place: "expected <allowed>, but found <value>".
  [[noreturn]] void reject(std::string_view allowed) const;

 private:
  Shape shape_ = Shape::null;
  Place place_;
  std::string text_;
  std::vector<Value> items_;
  std::vector<Entry> entries_;
};

struct Value::Entry {
  std::string key;
  Value value;
};

inline Value Value::list() { return list({}); }

}  // namespace flitsim
