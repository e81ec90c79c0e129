#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/units.h"

namespace flitsim {

/// The interval of a mean over correlated samples, by the method of batch means. A batch is a span
/// of time. When the batches run out, neighbours merge, so memory is constant.
class BatchMeans {
 public:
  static constexpr int kFewestBatches = 32;

  struct Estimate {
    double mean = 0;
    /// Of the 95% interval, widened for what correlation and skew remain.
    double half_width = 0;
    /// Between neighbouring batches. Near 0 once they are long enough.
    double correlation = 0;
    int batches = 0;
  };

  explicit BatchMeans(Tick width = Tick{1}) : width_(width) {}

  /// `offset` is the sample's time since the first batch began.
  void add(Tick offset, std::int64_t value) {
    cover(offset);
    Batch& batch = batches_[offset / width_];
    batch.sum += value;
    ++batch.count;
  }

  /// Moves the other's samples here. Both began with the same width.
  void take_over(BatchMeans& other);

  /// The end of the batch that holds `offset`.
  Tick next_boundary(Tick offset);
  /// Whether `span` holds at least `kFewestBatches`.
  bool has_enough_batches(Tick span) const { return span / width_ >= kFewestBatches; }
  /// Empty while too few batches have samples.
  std::optional<Estimate> estimate() const;

 private:
  static constexpr int kMostBatches = 2 * kFewestBatches;
  struct Batch {
    __int128_t sum = 0;
    std::int64_t count = 0;
  };

  void cover(Tick offset) {
    while (offset.count / kMostBatches >= width_.count) merge_neighbours();
  }
  void merge_neighbours();
  std::optional<Estimate> estimate_as_batched() const;

  Tick width_;
  std::array<Batch, kMostBatches> batches_{};
};

}  // namespace flitsim
