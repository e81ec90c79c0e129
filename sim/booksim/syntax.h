#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/config/text_file.h"
#include "core/config/value.h"

// The syntax of BookSim 2's files. A value stays text, placed at its file, line and key.

namespace flitsim::booksim {

/// The values of the `name = value;` statements, in order. The last semicolon may be left out.
std::vector<Value> parse_statements(const std::string& text, Place place);

/// The items of `{a,b}`, which may be vectors themselves. Anything else is a vector of one.
std::vector<Value> split_vector(const Value& value);

/// `name`, or `name(argument)`, or `name({first,second})`.
struct Call {
  Value name;
  std::vector<Value> arguments;
};
Call split_call(const Value& value);

}  // namespace flitsim::booksim
