#include "sim/stats/transient.h"

#include <limits>

namespace flitsim {
namespace {

constexpr std::size_t kFewestMeans = 100;
constexpr std::size_t kMostMeans = 256;
/// The last few means can agree by chance, which would make dropping all the rest look best.
constexpr std::size_t kFewestKept = 10;

}  // namespace

void TransientDetector::close_batch() {
  means_.push_back(static_cast<double>(sum_) / static_cast<double>(batch_size_));
  sum_ = 0;
  in_batch_ = 0;
  if (means_.size() < kMostMeans) return;
  for (std::size_t i = 0; i < kMostMeans / 2; ++i) {
    means_[i] = (means_[2 * i] + means_[2 * i + 1]) / 2;
  }
  means_.resize(kMostMeans / 2);
  batch_size_ *= 2;
}

bool TransientDetector::has_ended() const {
  if (means_.size() < kFewestMeans) return false;
  double sum = 0;
  double squares = 0;
  double least_error = std::numeric_limits<double>::infinity();
  std::size_t best_kept = 0;
  for (std::size_t kept = 1; kept <= means_.size(); ++kept) {
    // Shifted, so that large and nearly equal values lose no digits.
    const double value = means_[means_.size() - kept] - means_.back();
    sum += value;
    squares += value * value;
    const auto count = static_cast<double>(kept);
    const double error = (squares - sum * sum / count) / (count * count);
    if (kept >= kFewestKept && error <= least_error) {
      least_error = error;
      best_kept = kept;
    }
  }
  return 2 * best_kept > means_.size();
}

}  // namespace flitsim
