#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace flitsim {

/// Percentiles of any number of values from 0 up, in under a megabyte. A percentile is always a
/// value that occurred: the exact one below 2,048, and otherwise at most 0.1% above it.
class Histogram {
 public:
  void add(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const std::uint64_t dropped = std::bit_width(bits >> (kPrecisionBits + 1));
    const std::uint64_t index = (dropped << kPrecisionBits) + (bits >> dropped);
    if (index >= buckets_.size()) buckets_.resize(index + 1);
    ++buckets_[index].count;
    buckets_[index].largest = std::max(buckets_[index].largest, value);
  }

  /// Moves the other's values here.
  void take_over(Histogram& other);

  /// By nearest rank. There is at least one value.
  std::int64_t percentile(int percent) const;

 private:
  static constexpr unsigned kPrecisionBits = 10;
  struct Bucket {
    std::int64_t count = 0;
    std::int64_t largest = 0;
  };

  std::vector<Bucket> buckets_;
};

}  // namespace flitsim
