#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "routing/tables/fastest_paths.h"
#include "routing/tables/path_weights.h"

namespace flitsim {

/// A logarithm in fixed point. Only differences between neighbours matter, so it may wrap round.
using Worth = std::uint16_t;
inline constexpr float kWorthPerUnit = 64;

inline Worth to_worth(float logarithm) {
  const double scaled = logarithm * kWorthPerUnit;
  return static_cast<Worth>(static_cast<std::int64_t>(scaled + (scaled < 0 ? -0.5 : 0.5)));
}

/// The paths to one target over the links of up to one speed. A table outgrows the cache, so all
/// that is known of a router lies together: its ample phase, and then for each phase its worth and
/// a bit for each of its arcs.
class PackedPaths {
 public:
  PackedPaths() = default;
  /// Every worth is 0. `graph` is that of the routers here and below.
  PackedPaths(const Graph& graph, const PathGraph& paths);

  /// Of the paths that use so many phases.
  static std::size_t size(const Graph& graph, std::size_t phases) {
    return graph.vertices() + phases * (kPerRouter * graph.vertices() + graph.channels() / 8);
  }

  /// Sets the worth of these states, which are some of its own.
  void weigh(const Graph& graph, const PathGraph& paths, PathWeights& weights);

  bool empty() const { return bytes_.empty(); }
  /// The phase that stands for all higher ones.
  int ample_phase(const Graph& graph, Vertex at) const { return bytes_[record(graph, at)]; }
  Worth worth(const Graph& graph, Vertex at, int phase) const {
    Worth value = 0;
    std::memcpy(&value, &bytes_[entry(graph, at, phase)], sizeof value);
    return value;
  }
  /// Visits the arcs that are on a path, in order.
  template <class Visitor>
  void for_each_arc(const Graph& graph, Vertex at, int phase, Visitor visit) const {
    const std::uint8_t* byte = &bytes_[entry(graph, at, phase) + sizeof(Worth)];
    const std::uint32_t first = graph.channel(at, Port{0}).index;
    for (std::uint32_t arc = first, end = first + graph.degree(at); arc < end; arc += 8) {
      for (unsigned bits = *byte++; bits != 0; bits &= bits - 1) {
        visit(Channel{arc + static_cast<std::uint32_t>(std::countr_zero(bits))});
      }
    }
  }

 private:
  /// For each phase. With a byte for every 8 arcs of the graph, that leaves room for any degrees.
  static constexpr std::size_t kPerRouter = sizeof(Worth) + 1;

  std::size_t record(const Graph& graph, Vertex at) const {
    return at.index + phases_ * (kPerRouter * at.index + graph.channel(at, Port{0}).index / 8);
  }
  std::size_t entry(const Graph& graph, Vertex at, int phase) const {
    const std::size_t first = record(graph, at);
    const auto stored = static_cast<std::size_t>(std::min<int>(phase, bytes_[first]));
    return first + 1 + stored * (kPerRouter + graph.degree(at) / 8);
  }

  std::size_t phases_ = 0;
  std::vector<std::uint8_t> bytes_;
};

/// What a computed table knows of one target.
struct TargetRow {
  TargetRow() = default;
  /// `use` is given each speed that a source may pick, with its paths, once they are packed.
  TargetRow(const RouterGraph& routers, const FastestPaths& fastest,
            const std::function<void(std::uint8_t, const PathGraph&, PackedPaths&)>& use);

  /// Empty for a speed that no source picks.
  std::vector<PackedPaths> by_speed;
  /// By router, then by the speed of the link to it: the speed picked. Empty if that is always the
  /// slowest.
  std::vector<std::uint8_t> speeds;
};

}  // namespace flitsim
