#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/units.h"
#include "routing/tables/lanes.h"

namespace flitsim {

/// The paths to the targets of some lanes, as one graph without cycles.
struct PathGraph {
  /// The first state.
  static constexpr std::uint32_t kArrived = 0;

  struct State {
    Vertex router;
    std::uint8_t phase = 0;
    /// Those that pass through it.
    LaneMask lanes = 0;
    /// Whether the packets that start at the router do so in this state.
    bool is_start = false;
  };
  /// A step with the number after the last arc's takes no arc, and only drops a phase.
  struct Step {
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t arc;
    LaneMask lanes;
  };
  /// The traffic that starts in a state.
  struct Source {
    std::uint32_t state = kArrived;
    std::array<float, kLanes> amounts{};
  };

  std::vector<State> states;
  /// All the steps to a state come before any that leads from it.
  std::vector<Step> steps;
};

/// A logarithm in fixed point. Only differences between neighbours matter, so it may wrap round.
using Worth = std::uint16_t;
inline constexpr float kWorthPerUnit = 64;

inline Worth to_worth(float logarithm) {
  const double scaled = logarithm * kWorthPerUnit;
  return static_cast<Worth>(static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5)));
}

/// Shares out packets so that each path is taken in proportion to exp(-its tolls). A state's weight
/// is the sum of that over its paths.
class PathWeights {
 public:
  /// The tolls are by arc.
  explicit PathWeights(std::span<const float> tolls);

  /// Weighs the states. The other calls are about these paths until it is called again.
  void find(const PathGraph& paths);
  /// The natural logarithms of the state's weights, in lanes that pass through it.
  std::array<Worth, kLanes> worths(std::size_t state, LaneMask lanes) const;
  /// Adds to each arc the words that cross it. `words` has one more place than there are arcs.
  void spread(const PathGraph& paths, std::span<const PathGraph::Source> sources,
              std::span<double> words);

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

  void find_wide(const PathGraph& paths, std::size_t lane);
  void spread_wide(const PathGraph& paths, std::span<const PathGraph::Source> sources,
                   std::span<double> words, std::size_t lane) const;

  std::vector<double> arcs_;
  /// These are by state. `wide_` is empty unless some weight is too large or too small for
  /// `plain_`.
  std::vector<Doubles> plain_;
  std::array<std::vector<Wide>, kLanes> wide_;
  /// Its flow, over its weight.
  std::vector<Doubles> flows_;
};

}  // namespace flitsim
