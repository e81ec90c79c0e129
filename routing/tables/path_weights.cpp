#include "routing/tables/path_weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <utility>

namespace flitsim {
namespace {

/// Weights and digits stay within about this factor of 1, so no product of them leaves a double.
constexpr double kRange = 1e100;

bool is_in_range(double weight) { return weight >= 1 / kRange && weight <= kRange; }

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
  arcs_.reserve(tolls.size() + 1);
  for (const double toll : tolls) arcs_.push_back(std::max(std::exp(-toll), 1 / kRange));
  arcs_.push_back(1);
}

[[gnu::flatten]] void PathWeights::find(const PathGraph& paths) {
  plain_.assign(paths.states.size(), Doubles());
  plain_[PathGraph::kArrived] = Doubles(1);
  const std::span<Doubles> weights = plain_;
  const std::span<const double> arcs = arcs_;
  for (const auto& [from, to, arc, lanes] : std::views::reverse(paths.steps)) {
    weights[from] = weights[from] + weights[to] * (Doubles::ones(lanes) * Doubles(arcs[arc]));
  }
  Doubles low(1);
  Doubles high(1);
  for (std::size_t at = 0; at < weights.size(); ++at) {
    // The other lanes get a weight that can be divided by.
    weights[at] = weights[at] + Doubles::ones(~paths.states[at].lanes);
    low = least(weights[at], low);
    high = most(weights[at], high);
  }
  const bool fits =
      (at_most(Doubles(1 / kRange), low) & at_most(high, Doubles(kRange))) == kAllLanes;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    wide_[lane].clear();
    if (!fits) find_wide(paths, lane);
  }
}

void PathWeights::find_wide(const PathGraph& paths, std::size_t lane) {
  std::vector<Wide>& weights = wide_[lane];
  weights.resize(paths.states.size());
  weights[PathGraph::kArrived] = Wide(1);
  for (const auto& [from, to, arc, lanes] : std::views::reverse(paths.steps)) {
    if (has_lane(lanes, lane)) weights[from] += weights[to] * Wide(arcs_[arc]);
  }
}

std::array<Worth, kLanes> PathWeights::worths(std::size_t state, LaneMask lanes) const {
  std::array<Worth, kLanes> all{};
  const Doubles::Array plain = plain_[state].array();
  for (unsigned left = lanes; left != 0; left &= left - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(left));
    if (wide_[0].empty()) {
      all[lane] = to_worth(static_cast<float>(std::log(plain[lane])));
    } else {
      const auto [digits, exponent] = wide_[lane][state];
      all[lane] = to_worth(static_cast<float>(std::log(digits) + exponent * std::numbers::ln2));
    }
  }
  return all;
}

[[gnu::flatten]] void PathWeights::spread(const PathGraph& paths,
                                          std::span<const PathGraph::Source> sources,
                                          std::span<double> words) {
  if (!wide_[0].empty()) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) spread_wide(paths, sources, words, lane);
    return;
  }
  flows_.assign(plain_.size(), Doubles());
  const std::span<Doubles> flows = flows_;
  const std::span<const Doubles> weights = plain_;
  const std::span<const double> arcs = arcs_;
  for (const auto& [state, amounts] : sources) flows[state] = Doubles(amounts) / weights[state];
  for (const auto& [from, to, arc, lanes] : paths.steps) {
    const Doubles flow = flows[from] * (Doubles::ones(lanes) * Doubles(arcs[arc]));
    flows[to] = flows[to] + flow;
    words[arc] += (flow * weights[to]).sum();
  }
}

void PathWeights::spread_wide(const PathGraph& paths, std::span<const PathGraph::Source> sources,
                              std::span<double> words, std::size_t lane) const {
  const std::vector<Wide>& weights = wide_[lane];
  std::vector<Wide> flows(weights.size());
  for (const auto& [state, amounts] : sources) {
    if (has_lane(paths.states[state].lanes, lane))
      flows[state] = Wide(amounts[lane]) / weights[state];
  }
  for (const auto& [from, to, arc, lanes] : paths.steps) {
    if (!has_lane(lanes, lane)) continue;
    const Wide flow = flows[from] * Wide(arcs_[arc]);
    flows[to] += flow;
    words[arc] += static_cast<double>(flow * weights[to]);
  }
}

}  // namespace flitsim
