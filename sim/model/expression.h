#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/config/value.h"

namespace flitsim {

using Variables = std::map<std::string, double, std::less<>>;

/// A formula given as text. It has the usual operators and functions, `^` for powers, `ceil` and
/// `floor`, and a `log` that is base 2. One thread may use it at a time.
class Expression {
 public:
  /// Throws an InputError unless `text` is one formula in these variables.
  Expression(const Value& text, const std::vector<std::string>& names);
  Expression(const Expression&) = delete;
  Expression& operator=(const Expression&) = delete;
  ~Expression();

  /// `variables` has every name. Throws an InputError if the result is not a finite number.
  double operator()(const Variables& variables);
  const std::string& text() const { return text_.text(); }

 private:
  struct Parser;
  Value text_;
  std::unique_ptr<Parser> parser_;
};

/// "l = 3, m = 16".
std::string describe(const Variables& variables);

}  // namespace flitsim
