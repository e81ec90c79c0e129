#include "routing/tables/path_weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace flitsim {
namespace {

/// Weights and digits stay within about this factor of 1, so no product of them leaves a double.
constexpr double kRange = 1e100;

bool is_in_range(double weight) { return weight >= 1 / kRange && weight <= kRange; }

template <class Number>
void sum_paths(const PathGraph& paths, std::span<const double> arcs, std::vector<Number>& weights) {
  weights.assign(paths.states.size(), Number(0));
  weights[PathGraph::kArrived] = Number(1);
  for (const auto& [from, to, arc] : paths.steps) {
    weights[from] += weights[to] * Number(arcs[arc.index]);
  }
}

template <class Number>
void share_out(const PathGraph& paths, std::span<const double> arcs,
               const std::vector<Number>& weights, std::span<const float> injected,
               std::span<double> words) {
  // By state: its flow, over its weight.
  std::vector<Number> flows(weights.size());
  for (std::size_t at = 0; at < flows.size(); ++at) flows[at] = Number(injected[at]) / weights[at];
  for (std::size_t at = paths.steps.size(); at-- > 0;) {
    const auto [from, to, arc] = paths.steps[at];
    const Number flow = flows[from] * Number(arcs[arc.index]);
    flows[to] += flow;
    words[arc.index] += static_cast<double>(flow * weights[to]);
  }
}

}  // namespace

PathWeights::Wide::Wide(double value, int scale) : digits(value), exponent(scale) {
  if (is_in_range(value) || value == 0) return;
  const int shift = std::ilogb(value);
  digits = std::ldexp(value, -shift);
  exponent += shift;
}

PathWeights::Wide PathWeights::Wide::operator*(Wide other) const {
  return Wide(digits * other.digits, exponent + other.exponent);
}

PathWeights::Wide PathWeights::Wide::operator/(Wide other) const {
  return Wide(digits / other.digits, exponent - other.exponent);
}

void PathWeights::Wide::operator+=(Wide more) {
  if (digits == 0 || (more.digits != 0 && more.exponent > exponent)) std::swap(*this, more);
  if (more.digits == 0) return;
  more.exponent -= exponent;
  digits += static_cast<double>(more);
}

PathWeights::Wide::operator double() const {
  return exponent == 0 ? digits : std::ldexp(digits, exponent);
}

PathWeights::PathWeights(std::span<const float> tolls) {
  arcs_.reserve(tolls.size());
  for (const double toll : tolls) arcs_.push_back(std::max(std::exp(-toll), 1 / kRange));
}

[[gnu::flatten]] void PathWeights::find(const PathGraph& paths) {
  wide_.clear();
  sum_paths(paths, arcs_, plain_);
  if (!std::ranges::all_of(plain_, [](double weight) { return is_in_range(weight); })) {
    sum_paths(paths, arcs_, wide_);
  }
}

float PathWeights::worth(std::size_t state) const {
  if (wide_.empty()) return static_cast<float>(std::log(plain_[state]));
  const auto [digits, exponent] = wide_[state];
  return static_cast<float>(std::log(digits) + exponent * std::numbers::ln2);
}

[[gnu::flatten]] void PathWeights::spread(const PathGraph& paths, std::span<const float> injected,
                                          std::span<double> words) const {
  if (wide_.empty()) {
    share_out(paths, arcs_, plain_, injected, words);
  } else {
    share_out(paths, arcs_, wide_, injected, words);
  }
}

}  // namespace flitsim
