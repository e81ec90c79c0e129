#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "routing/tables/fastest_paths.h"

namespace flitsim {

/// Shares out packets so that each path is taken in proportion to exp(-its tolls). A state's weight
/// is the sum of that over its paths.
class PathWeights {
 public:
  /// The tolls are by arc.
  explicit PathWeights(std::span<const float> tolls);

  /// Weighs the states. The other calls are about these paths until it is called again.
  void find(const PathGraph& paths);
  /// The natural logarithm of the state's weight.
  float worth(std::size_t state) const;
  /// Adds to each arc the words that cross it, if `injected` start in the states.
  void spread(const PathGraph& paths, std::span<const float> injected,
              std::span<double> words) const;

 private:
  /// `digits` times 2 to the power `exponent`, since a sum over paths can outgrow a double.
  struct Wide {
    explicit Wide(double value = 0, int scale = 0);
    Wide operator*(Wide other) const;
    Wide operator/(Wide other) const;
    void operator+=(Wide more);
    explicit operator double() const;

    double digits;
    int exponent;
  };

  std::vector<double> arcs_;
  /// By state. `wide_` is empty unless some weight is too large or too small for `plain_`.
  std::vector<double> plain_;
  std::vector<Wide> wide_;
};

}  // namespace flitsim
