#include "sim/model/expression.h"

#include <fmt/core.h>
#include <muParser.h>

#include <cmath>

#include "core/read.h"

namespace flitsim {

namespace {

/// The library takes a lone `=` for an assignment, which no formula means.
void refuse_assignment(const Value& text) {
  const std::string& formula = read_text(text);
  for (std::size_t at = 0; at < formula.size(); ++at) {
    if (std::string_view("=<>!").find(formula[at]) == std::string_view::npos) continue;
    if (formula[at + 1] == '=') {
      ++at;
    } else if (formula[at] == '=') {
      throw InputError(text.place(),
                       fmt::format("the formula '{}' has a single '='; to compare, write '==', "
                                   "'<=' or '>=', and give only the right side of an equation",
                                   text.show()));
    }
  }
}

}  // namespace

struct Expression::Parser {
  mu::Parser parser;
  /// The parser reads them through their addresses.
  Variables values;
};

Expression::Expression(const Value& text, const std::vector<std::string>& names)
    : text_(text), parser_(std::make_unique<Parser>()) {
  refuse_assignment(text);
  mu::Parser& parser = parser_->parser;
  try {
    parser.DefineFun("ceil", +[](double x) { return std::ceil(x); });
    parser.DefineFun("floor", +[](double x) { return std::floor(x); });
    parser.DefineFun("log", +[](double x) { return std::log2(x); });
    // The library's own divides two natural logarithms, and misses whole results.
    parser.DefineFun("log2", +[](double x) { return std::log2(x); });
    for (const std::string& name : names) parser.DefineVar(name, &parser_->values[name]);
    parser.SetExpr(read_text(text));
    for (const auto& [name, address] : parser.GetUsedVar()) {
      if (parser_->values.contains(name)) continue;
      throw InputError(text.place(), fmt::format("unknown name '{}' in the formula; {}",
                                                 Value::scalar(name).show(), suggest(name, names)));
    }
    parser.Eval();
  } catch (const mu::ParserError& error) {
    throw InputError(text.place(), fmt::format("cannot read the formula '{}': {}", text.show(),
                                               error.GetMsg().substr(0, 200)));
  }
  if (parser.GetNumResults() != 1) text.reject("one formula, with a point in its decimals");
}

Expression::~Expression() = default;

double Expression::operator()(const Variables& variables) {
  for (auto& [name, value] : parser_->values) value = variables.at(name);
  const double result = parser_->parser.Eval();
  if (!std::isfinite(result)) {
    throw InputError(text_.place(), fmt::format("the formula '{}' has no finite value at {}",
                                                text_.show(), describe(variables)));
  }
  return result;
}

std::string describe(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, value);
  }
  return text;
}

}  // namespace flitsim
