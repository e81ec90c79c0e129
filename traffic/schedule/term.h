#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace flitsim {

/// An arithmetic expression that carries its value, its text in symbols and its text in numbers.
/// A formula is written once, so what is shown is always what was computed.
class Term {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): formulas mix terms with plain numbers.
  Term(std::int64_t number) : Term(std::to_string(number), number) {}
  Term(std::string symbol, std::int64_t number);
  /// For a time, whose value is in ticks and whose `number` is in the user's unit.
  Term(std::string symbol, std::string number, long double value);

  const std::string& symbols() const { return symbols_; }
  const std::string& numbers() const { return numbers_; }
  long double value() const { return value_; }

  friend Term operator+(const Term& a, const Term& b);
  friend Term operator-(const Term& a, const Term& b);
  friend Term operator*(const Term& a, const Term& b);
  friend Term operator/(const Term& a, const Term& b);
  friend Term log2(const Term& term);
  friend Term sqrt(const Term& term);
  friend Term ceil(const Term& term);
  friend Term floor(const Term& term);
  friend Term min(const Term& a, const Term& b);

 private:
  enum class Binding : std::uint8_t { sum, product, atom };

  /// In brackets, unless it binds at least as tightly as `needed`.
  Term operand(Binding needed) const;
  Term call(std::string_view function, long double value) const;
  Term join(std::string_view sign, const Term& right, Binding binding, long double value) const;

  std::string symbols_;
  std::string numbers_;
  long double value_;
  Binding binding_ = Binding::atom;
};

/// The times that a formula may use.
struct TimeTerms {
  Term ts;
  Term th;
  Term tw;
  Term tc;
};

using Formula = std::function<Term(const TimeTerms&)>;

/// A schedule's exact time if links are alike, messages take shortest paths and carry no headers,
/// and a node has one port.
struct ClosedForm {
  Formula formula;
  /// Whether some messages cross several links. It then needs routers that cut through.
  bool multi_hop = false;
};

}  // namespace flitsim
