#pragma once

#include <fmt/format.h>

#include <concepts>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>

#include "sim/fields/field.h"

namespace flitsim {

/// A JSON object that is written as it is built. A `Field` would take a hundred bytes for each
/// number of its long columns. Keys need no escapes.
class Columns {
 public:
  void set(std::string_view key, const Field& value) { set_json(key, to_json(value, -1)); }
  void set_json(std::string_view key, std::string_view json) {
    members_.append(members_.empty() ? "\"" : ",\"").append(key).append("\":").append(json);
  }
  /// A list of `cell(row)` for each row, which is a number or is JSON already.
  template <class Rows, class Cell = std::identity>
  void add(std::string_view key, const Rows& rows, const Cell& cell = {}) {
    set_json(key, "[");
    for (const auto& row : rows) {
      append(std::invoke(cell, row));
      members_ += ',';
    }
    if (members_.back() == ',') members_.pop_back();
    members_ += ']';
  }

  std::string json() const { return '{' + members_ + '}'; }

 private:
  /// Nearly all cells are whole numbers, for which a format string takes several times as long.
  template <class Cell>
  void append(const Cell& cell) {
    if constexpr (std::integral<Cell>) {
      const fmt::format_int digits(cell);
      members_.append(digits.data(), digits.size());
    } else {
      fmt::format_to(std::back_inserter(members_), "{}", cell);
    }
  }

  std::string members_;
};

}  // namespace flitsim
