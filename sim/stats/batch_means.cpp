#include "sim/stats/batch_means.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace flitsim {
namespace {

constexpr int kFewestFilled = 5;
constexpr int kLongerBatchings = 2;
constexpr double kMostCorrelation = 0.9;

double t_quantile_95(int degrees) {
  // Long doubles differ between processors, and results must not.
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return quantile(boost::math::students_t_distribution<double, Policy>(degrees), 0.975);
}

}  // namespace

void BatchMeans::merge_neighbours() {
  for (std::size_t i = 0; i < kFewestBatches; ++i) {
    batches_[i] = {batches_[2 * i].sum + batches_[2 * i + 1].sum,
                   batches_[2 * i].count + batches_[2 * i + 1].count};
  }
  std::fill(batches_.begin() + kFewestBatches, batches_.end(), Batch{});
  width_ += width_;
}

void BatchMeans::take_over(BatchMeans& other) {
  while (width_ < other.width_) merge_neighbours();
  while (other.width_ < width_) other.merge_neighbours();
  for (std::size_t i = 0; i < kMostBatches; ++i) {
    batches_[i].sum += other.batches_[i].sum;
    batches_[i].count += other.batches_[i].count;
  }
  other.batches_ = {};
}

Tick BatchMeans::next_boundary(Tick offset) {
  cover(offset);
  return width_ * (offset / width_ + 1);
}

std::optional<BatchMeans::Estimate> BatchMeans::estimate() const {
  std::optional<Estimate> fine = estimate_as_batched();
  // Queues have a long memory, which neighbours understate and longer batches show.
  BatchMeans longer = *this;
  for (int i = 0; fine && i < kLongerBatchings; ++i) {
    longer.merge_neighbours();
    if (const auto coarse = longer.estimate_as_batched()) {
      fine->half_width = std::max(fine->half_width, coarse->half_width);
    }
  }
  return fine;
}

std::optional<BatchMeans::Estimate> BatchMeans::estimate_as_batched() const {
  Batch total;
  int filled = 0;
  for (const Batch& batch : batches_) {
    total.sum += batch.sum;
    total.count += batch.count;
    filled += batch.count > 0 ? 1 : 0;
  }
  if (filled < kFewestFilled) return std::nullopt;

  // Batches hold unequal counts, so the mean is a ratio and its error comes from the residuals.
  const auto count = static_cast<double>(total.count);
  const double mean = static_cast<double>(total.sum) / count;
  double squares = 0;
  double cubes = 0;
  double products = 0;
  double previous = 0;
  for (const Batch& batch : batches_) {
    if (batch.count == 0) continue;
    const double residual =
        static_cast<double>(batch.sum) - mean * static_cast<double>(batch.count);
    squares += residual * residual;
    cubes += residual * residual * residual;
    products += residual * previous;
    previous = residual;
  }
  const double correlation = squares > 0 ? products / squares : 0;
  const double kept = std::clamp(correlation, 0.0, kMostCorrelation);
  const double variance = squares * filled / (filled - 1) * (1 + kept) / (1 - kept);
  // Skew lengthens one side of the interval, here by the first Cornish-Fisher term.
  const double t = t_quantile_95(filled - 1);
  const double skew = squares > 0 ? std::abs(cubes) / (squares * std::sqrt(squares)) : 0;
  const double quantile = t + (skew * ((2 * t * t) + 1) / 6);
  return Estimate{mean, quantile * std::sqrt(variance) / count, correlation, filled};
}

}  // namespace flitsim
