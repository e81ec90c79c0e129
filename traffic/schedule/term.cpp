#include "traffic/schedule/term.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace flitsim {

Term::Term(std::string symbol, std::int64_t number)
    : Term(std::move(symbol), std::to_string(number), static_cast<long double>(number)) {}

Term::Term(std::string symbol, std::string number, long double value)
    : symbols_(std::move(symbol)), numbers_(std::move(number)), value_(value) {}

Term Term::operand(Binding needed) const { return binding_ < needed ? call("", value_) : *this; }

Term Term::call(std::string_view function, long double value) const {
  const std::string opening = std::string(function) + "(";
  return {opening + symbols_ + ")", opening + numbers_ + ")", value};
}

Term Term::join(std::string_view sign, const Term& right, Binding binding,
                long double value) const {
  Term joined = operand(binding);
  joined.symbols_.append(sign).append(right.symbols_);
  joined.numbers_.append(sign).append(right.numbers_);
  joined.value_ = value;
  joined.binding_ = binding;
  return joined;
}

Term operator+(const Term& a, const Term& b) {
  if (a.symbols_ == "0") return b;
  if (b.symbols_ == "0") return a;
  return a.join(" + ", b, Term::Binding::sum, a.value_ + b.value_);
}

Term operator-(const Term& a, const Term& b) {
  if (b.symbols_ == "0") return a;
  return a.join(" - ", b.operand(Term::Binding::product), Term::Binding::sum, a.value_ - b.value_);
}

Term operator*(const Term& a, const Term& b) {
  if (a.symbols_ == "1" || b.symbols_ == "0") return b;
  if (b.symbols_ == "1" || a.symbols_ == "0") return a;
  constexpr auto kProduct = Term::Binding::product;
  return a.join("*", b.operand(kProduct), kProduct, a.value_ * b.value_);
}

Term operator/(const Term& a, const Term& b) {
  return a.join("/", b.operand(Term::Binding::atom), Term::Binding::product, a.value_ / b.value_);
}

Term log2(const Term& term) { return term.call("log2", std::log2(term.value_)); }
Term sqrt(const Term& term) { return term.call("sqrt", std::sqrt(term.value_)); }
Term ceil(const Term& term) { return term.call("ceil", std::ceil(term.value_)); }
Term floor(const Term& term) { return term.call("floor", std::floor(term.value_)); }

Term min(const Term& a, const Term& b) {
  return a.join(", ", b, Term::Binding::sum, 0).call("min", std::min(a.value_, b.value_));
}

}  // namespace flitsim
