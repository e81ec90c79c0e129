#include "sim/stats/histogram.h"

#include "core/units.h"

namespace flitsim {

void Histogram::take_over(Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (std::size_t i = 0; i < other.buckets_.size(); ++i) {
    buckets_[i].count += other.buckets_[i].count;
    buckets_[i].largest = std::max(buckets_[i].largest, other.buckets_[i].largest);
  }
  other.buckets_.clear();
}

std::int64_t Histogram::percentile(int percent) const {
  std::int64_t total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.count;
  std::int64_t to_go = std::max<std::int64_t>(1, divide_up(total * percent, 100));
  for (const Bucket& bucket : buckets_) {
    to_go -= bucket.count;
    if (to_go <= 0) return bucket.largest;
  }
  return 0;
}

}  // namespace flitsim
