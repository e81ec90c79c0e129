// Mirror descent on a high norm of the links' utilisation: each round raises every link's toll by
// its share of that norm's gradient.

#include "routing/tables/balance.h"

#include <algorithm>
#include <cmath>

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

void Balancer::add_background(std::span<const double> words, double scale) {
  for (std::size_t arc = 0; arc < background_.size(); ++arc) {
    background_[arc] += scale * words[routers_.arcs[arc].channel.index];
  }
}

std::vector<double> Balancer::busy_under(std::span<const float> tolls) const {
  std::vector<double> busy = background_;
  busy.push_back(0);
  PathWeights weights(tolls);
  for (const auto& [paths, sources] : traffic_) {
    weights.find(paths);
    weights.spread(paths, sources, busy);
  }
  busy.pop_back();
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
  if (traffic_.empty() || tolls.empty()) return tolls;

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
