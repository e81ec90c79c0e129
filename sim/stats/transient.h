#pragma once

#include <cstdint>
#include <vector>

namespace flitsim {

/// Finds the end of a series' initial transient by MSER-5: of all the ways to drop a prefix of the
/// means of five, it takes the one that leaves the least standard error. Batches grow past five to
/// keep memory constant.
class TransientDetector {
 public:
  void add(std::int64_t value) {
    sum_ += value;
    if (++in_batch_ == batch_size_) close_batch();
  }

  /// Whether there are enough samples, and the best prefix to drop is less than half of them.
  bool has_ended() const;

 private:
  void close_batch();

  std::vector<double> means_;
  std::int64_t batch_size_ = 5;
  std::int64_t in_batch_ = 0;
  __int128_t sum_ = 0;
};

}  // namespace flitsim
