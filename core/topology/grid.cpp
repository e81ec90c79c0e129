#include "core/topology/grid.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace flitsim {

// With at most 2^22 nodes a point takes at most 29 bits (extents of 5 waste the most), and a vertex
// has at most 28 ports (extents of 3 give the most).
Grid::Grid(std::vector<std::uint32_t> extents, Wrap wrap)
    : wrap_(wrap), extents_(std::move(extents)) {
  std::uint8_t shift = 0;
  std::uint8_t port = 0;
  for (std::uint32_t dimension = 0; dimension < dimensions(); ++dimension) {
    const std::uint32_t extent = extents_[dimension];
    const auto bits = static_cast<std::uint8_t>(std::bit_width(extent - 1));
    const std::uint8_t down_port = extent > 2 && wrap != Wrap::one_way ? 1 : 0;
    axes_[dimension] = {
        extent, nodes_,   ((1U << bits) - 1) << shift, shift, static_cast<std::uint8_t>(dimension),
        port,   down_port};
    if (extent == 1) continue;
    std::fill_n(axis_of_bit_.begin() + shift, bits, axes_[dimension]);
    lowest_bits_ |= 1U << shift;
    nodes_ *= extent;
    shift += bits;
    port += 1 + down_port;
  }

  full_ports_ = port;

  if (!std::has_single_bit(nodes_)) points_.resize(nodes_);
  for (const Axis& axis : std::span(axes_).first(dimensions())) {
    for (std::uint32_t node = 0; node < points_.size(); ++node) {
      points_[node] |= node / axis.stride % axis.extent << axis.shift;
    }
  }
  if (wrap == Wrap::none && std::ranges::any_of(extents_, [](auto size) { return size > 2; })) {
    number_ports();
  }
}

void Grid::number_ports() {
  ports_.reserve(std::size_t{nodes_} * full_ports_);
  for (Vertex vertex; vertex.index < nodes_; ++vertex.index) {
    std::uint8_t port = 0;
    for (std::uint32_t dimension = 0; dimension < dimensions(); ++dimension) {
      const std::uint32_t at = coordinate(vertex, dimension);
      if (extent(dimension) == 2) ports_.push_back(port++);
      if (extent(dimension) <= 2) continue;
      ports_.push_back(at + 1 < extent(dimension) ? port++ : port);
      ports_.push_back(at > 0 ? port++ : port);
    }
  }
}

}  // namespace flitsim
