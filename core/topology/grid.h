#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/units.h"

namespace flitsim {

/// A way out of a vertex: along a dimension, towards higher coordinates unless `down`. On a 2-D
/// grid, east and north are up.
struct Direction {
  std::uint32_t dimension = 0;
  bool down = false;
};

/// The view of a line, ring, mesh, torus or hypercube. The first coordinate varies fastest.
///
/// A vertex's ports go by dimension, up before down, and leave out the links that it lacks. A
/// dimension of size 2 has one link, and one of size 1 has none. Nothing here divides or loops.
class Grid {
 public:
  enum class Wrap : std::uint8_t { none, both_ways, one_way };
  /// All of a vertex's coordinates, in bit fields.
  using Point = std::uint32_t;
  struct Offset {
    int x = 0;
    int y = 0;

    Direction along_x() const { return {0, x < 0}; }
    Direction along_y() const { return {1, y < 0}; }
  };
  /// A dimension's field in a point, and its ports.
  struct Axis {
    std::uint32_t extent = 1;
    std::uint32_t stride = 1;
    Point mask = 0;
    std::uint8_t shift = 0;
    std::uint8_t dimension = 0;
    /// At a vertex that lacks no link. `down_port` counts from `first_port`, and is 0 or 1.
    std::uint8_t first_port = 0;
    std::uint8_t down_port = 0;

    std::uint32_t of(Point point) const { return (point & mask) >> shift; }
    /// Whether the way without wrapping leads down.
    bool descends(Point from, Point to) const { return (to & mask) < (from & mask); }
    Port full_port(bool down) const { return Port{first_port + (down_port & std::uint32_t{down})}; }
  };
  static constexpr std::size_t kMostDimensions = 32;

  /// The extents multiply to at most `kMostNodes`.
  Grid(std::vector<std::uint32_t> extents, Wrap wrap);

  std::span<const std::uint32_t> extents() const { return extents_; }
  std::uint32_t dimensions() const { return static_cast<std::uint32_t>(extents_.size()); }
  std::uint32_t nodes() const { return nodes_; }
  std::uint32_t extent(std::uint32_t dimension) const { return axes_[dimension].extent; }
  /// How far apart the numbers of neighbours along the dimension are.
  std::uint32_t stride(std::uint32_t dimension) const { return axes_[dimension].stride; }
  Wrap wrap() const { return wrap_; }
  /// Whether the dimension has a wrap-around link of its own.
  bool is_ring(std::uint32_t dimension) const {
    return wrap_ != Wrap::none && extent(dimension) > 2;
  }

  Point point(Vertex vertex) const {
    return points_.empty() ? vertex.index : points_[vertex.index];
  }
  std::uint32_t coordinate(Point point, std::uint32_t dimension) const {
    return axes_[dimension].of(point);
  }
  std::uint32_t coordinate(Vertex vertex, std::uint32_t dimension) const {
    return coordinate(point(vertex), dimension);
  }
  /// The lowest, or highest, dimension in which two different points differ.
  const Axis& first_difference(Point a, Point b) const {
    return axis_of_bit_[static_cast<unsigned>(__builtin_ctz(a ^ b))];
  }
  const Axis& last_difference(Point a, Point b) const {
    return axis_of_bit_[31U ^ static_cast<unsigned>(__builtin_clz(a ^ b))];
  }
  /// Whether the sum of all the coordinates of both points is odd.
  bool odd_sum(Point a, Point b) const { return __builtin_parity((a ^ b) & lowest_bits_) != 0; }
  /// The way from one vertex to another in the first two dimensions, without wrapping.
  Offset offset(Vertex from, Vertex to) const {
    return {static_cast<int>(coordinate(to, 0)) - static_cast<int>(coordinate(from, 0)),
            static_cast<int>(coordinate(to, 1)) - static_cast<int>(coordinate(from, 1))};
  }

  /// The vertex must have that link.
  Port port(Vertex at, Direction direction) const {
    return port(at, axes_[direction.dimension], direction.down);
  }
  Port port(Vertex at, const Axis& axis, bool down) const {
    const Port full = axis.full_port(down);
    return ports_.empty() ? full : Port{ports_[std::size_t{at.index} * full_ports_ + full.index]};
  }

 private:
  void number_ports();

  /// Empty if every extent is a power of 2, since a vertex's number is then its point.
  std::vector<Point> points_;
  /// By vertex, then by the port's number at a vertex that lacks no link. Empty if none lacks any.
  std::vector<std::uint8_t> ports_;
  std::uint32_t full_ports_ = 0;
  Point lowest_bits_ = 0;
  Wrap wrap_;
  std::array<Axis, 32> axis_of_bit_{};
  std::array<Axis, kMostDimensions> axes_{};
  std::vector<std::uint32_t> extents_;
  std::uint32_t nodes_ = 1;
};

}  // namespace flitsim
