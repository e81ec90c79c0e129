// Mirror descent on a high norm of the links' utilisation: each round raises every link's toll by
// its share of that norm's gradient.

#include "routing/tables/balance.h"

#include <algorithm>
#include <cmath>

#include "routing/tables/path_weights.h"

namespace flitsim {
namespace {

constexpr double kNorm = 8;
constexpr int kMostRounds = 60;
/// A round that gains less than this share is the last.
constexpr double kLeastGain = 2e-4;

double norm_of(const std::vector<double>& busy) {
  const double peak = std::ranges::max(busy);
  double sum = 0;
  for (const double each : busy) sum += each > 0 ? std::pow(each / peak, kNorm) : 0;
  return peak * std::pow(sum, 1 / kNorm);
}

}  // namespace

std::size_t Balancer::add(const PathGraph& paths, std::vector<float> injected) {
  std::vector<std::uint32_t> steps_from(paths.states.size());
  for (const PathGraph::Step& step : paths.steps) ++steps_from[step.from];
  // By state: whether it is kept, and later its number among those that are.
  std::vector<std::uint32_t> numbers(paths.states.size());
  std::size_t taken = 0;
  std::size_t varying = 0;
  for (std::size_t at = paths.steps.size(); at-- > 0;) {
    const auto [from, to, arc] = paths.steps[at];
    const std::uint32_t sends = injected[from] > 0 ? 1 : 0;
    const std::uint32_t varies = numbers[from] | (sends & (steps_from[from] > 1 ? 1U : 0U));
    const float forced = injected[from] * static_cast<float>(1 - varies);
    fixed_[arc.index] += forced;
    injected[to] += forced;
    numbers[from] = varies;
    numbers[to] |= varies;
    taken += sends | varies;
    varying += varies;
  }

  // Each of these loops writes one place too far, and so needs no branch.
  LoadedPaths& kept = traffic_.emplace_back();
  numbers[PathGraph::kArrived] = 1;
  const auto states = static_cast<std::size_t>(std::ranges::count(numbers, 1U));
  kept.paths.states.resize(states + 1);
  kept.injected.resize(states + 1);
  for (std::uint32_t at = 0, count = 0; at < numbers.size(); ++at) {
    kept.paths.states[count] = paths.states[at];
    kept.injected[count] = injected[at];
    const std::uint32_t varies = numbers[at];
    numbers[at] = count * varies;
    count += varies;
  }
  kept.paths.steps.resize(varying + 1);
  for (std::size_t count = 0; const auto& [from, to, arc] : paths.steps) {
    kept.paths.steps[count] = {numbers[from], numbers[to], arc};
    count += numbers[from] != PathGraph::kArrived ? 1 : 0;
  }
  kept.paths.states.pop_back();
  kept.injected.pop_back();
  kept.paths.steps.pop_back();
  return taken;
}

void Balancer::add_background(std::span<const double> words, double scale) {
  for (std::size_t arc = 0; arc < fixed_.size(); ++arc) {
    fixed_[arc] += scale * words[routers_.arcs[arc].channel.index];
  }
}

std::vector<double> Balancer::busy_under(std::span<const float> tolls) const {
  std::vector<double> busy = fixed_;
  PathWeights weights(tolls);
  for (const auto& [paths, injected] : traffic_) {
    weights.find(paths);
    weights.spread(paths, injected, busy);
  }
  std::vector<double> media(whole_.media());
  for (std::size_t arc = 0; arc < busy.size(); ++arc) {
    const Medium medium = whole_.medium(routers_.arcs[arc].channel);
    busy[arc] *= tw(arc);
    if (medium != kNoMedium) media[medium.index] += busy[arc];
  }
  for (std::size_t arc = 0; arc < busy.size(); ++arc) {
    const Medium medium = whole_.medium(routers_.arcs[arc].channel);
    if (medium != kNoMedium) busy[arc] = media[medium.index];
  }
  return busy;
}

std::vector<float> Balancer::find_tolls(double most_rounds) const {
  std::vector<float> tolls(routers_.arcs.size());
  const auto is_forced = [](const LoadedPaths& each) { return each.paths.steps.empty(); };
  if (std::ranges::all_of(traffic_, is_forced)) return tolls;

  std::vector<double> busy = busy_under(tolls);
  double norm = norm_of(busy);
  double stride = 1;
  const double rounds = std::min<double>(kMostRounds, most_rounds);
  for (int round = 0; round < rounds && norm > 0; ++round) {
    std::vector<double> slopes(tolls.size());
    for (std::size_t arc = 0; arc < tolls.size(); ++arc) {
      slopes[arc] = tw(arc) * std::pow(busy[arc] / norm, kNorm - 1);
    }
    const double scale = stride / std::ranges::max(slopes);
    std::vector<float> tried = tolls;
    for (std::size_t arc = 0; arc < tolls.size(); ++arc) {
      tried[arc] += static_cast<float>(scale * slopes[arc]);
    }
    std::vector<double> result = busy_under(tried);
    const double gain = 1 - norm_of(result) / norm;
    if (std::abs(gain) < kLeastGain) break;
    stride *= gain > 0 ? 1.3 : 0.4;
    if (gain < 0) continue;
    tolls = std::move(tried);
    busy = std::move(result);
    norm = norm_of(busy);
  }
  return tolls;
}

}  // namespace flitsim
