#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// Names a piece of the data that a schedule moves.
using Block = std::int64_t;

/// The sizes of the blocks 0 to `count() - 1`. A block may be empty. Cheap to copy.
class BlockSizes {
 public:
  BlockSizes() = default;
  static BlockSizes equal(std::int64_t count, Words each) { return {count, each, 0}; }
  /// `total` cut as evenly as can be, the longer pieces first.
  static BlockSizes split(std::int64_t count, Words total) {
    return {count, Words{total.count / count}, total.count % count};
  }
  /// For sizes that depend on data.
  static BlockSizes listed(const std::vector<Words>& sizes);

  std::int64_t count() const { return count_; }
  bool all_equal() const { return longer_ == 0 && !starts_; }
  Words of(Block block) const { return of(block, 1); }
  /// The total of `count` blocks from `first` on, wrapping round at the end. Constant time.
  Words of(Block first, std::int64_t count) const {
    if (all_equal()) return each_ * count;
    const Block end = first + count;
    if (end <= count_) return start(end) - start(first);
    return start(count_) - start(first) + start(end - count_);
  }

 private:
  BlockSizes(std::int64_t count, Words each, std::int64_t longer)
      : count_(count), each_(each), longer_(longer) {}

  Words start(Block block) const {
    if (starts_) return (*starts_)[static_cast<std::size_t>(block)];
    return (each_ * block) + Words{std::min(block, longer_)};
  }

  std::int64_t count_ = 1;
  Words each_{1};
  std::int64_t longer_ = 0;
  std::shared_ptr<const std::vector<Words>> starts_;
};

inline BlockSizes BlockSizes::listed(const std::vector<Words>& sizes) {
  std::vector<Words> starts(1);
  for (const Words size : sizes) starts.push_back(starts.back() + size);
  BlockSizes blocks(static_cast<std::int64_t>(sizes.size()), Words{0}, 0);
  blocks.starts_ = std::make_shared<const std::vector<Words>>(std::move(starts));
  return blocks;
}

}  // namespace flitsim
